package enrich

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"sf2dbt/internal/fakeorg"
	"sf2dbt/internal/testrig"
	"sf2dbt/internal/testrig/project"
)

const (
	enriched = "objects: [{name: Opportunity, enrich: true}]\n"
	viewFile = "models/staging/salesforce/stg_salesforce_opportunity_enriched.sql"
)

func datedProject(t *testing.T, settings string) *project.Project {
	t.Parallel()
	org := salesOrg(3, [2]string{"EUR", "0.9"})
	fakeorg.Setup{Org: org}.EnableDatedRates()
	fakeorg.Setup{Org: org}.SetFiscalYear(time.April, true)
	return project.New(t, project.DuckDB, org, settings)
}

func expectSynced(t *testing.T, run project.Outcome, want string) {
	t.Helper()
	var names []string
	for _, o := range run.Summary.Objects {
		names = append(names, o.Object)
	}
	if got := strings.Join(names, " "); got != want {
		t.Errorf("synced %s, want %s", got, want)
	}
}

// expectView checks for texts in the enriched view. One that starts with ! must be missing.
func expectView(p *project.Project, texts ...string) {
	p.T.Helper()
	view := p.Read(viewFile)
	for _, text := range texts {
		if text, missing := strings.CutPrefix(text, "!"); strings.Contains(view, text) == missing {
			p.T.Errorf("%q is missing: %t, want %t\n%s", text, !missing, missing, view)
		}
	}
}

func TestSetupObjectsComeAndGoWithWhatReadsThem(t *testing.T) {
	p := datedProject(t, "dbt: {fiscal_calendar: true}\n"+
		"objects: [{name: Opportunity, enrich: true}, {name: Account, enrich: true}, DatedConversionRate]")
	expectSynced(t, p.Run("run", "--select", "Account").Says("there is no stg_salesforce_fiscal_calendar"),
		"Account CurrencyType")
	expectSynced(t, p.Run("run", "--select", "Opportunity", "--exclude", "DatedConversionRate"),
		"CurrencyType DatedConversionRate Opportunity RecordType")
	expectView(p, "dated_rates.conversion_rate")
	p.Read("models/staging/salesforce/stg_salesforce_dated_conversion_rate.sql")
	expectSynced(t, p.Run("run"),
		"Account CurrencyType DatedConversionRate FiscalYearSettings Opportunity Organization Period RecordType")
	expectSynced(t, p.Run("ingest", "--select", "Period"), "Period")
	p.Run("generate", "--check")

	p.Configure("objects: [Opportunity, Account]")
	expectSynced(t, p.Run("run").Says("the model stg_salesforce_opportunity_enriched goes",
		"the model stg_salesforce_fiscal_calendar goes"), "Account Opportunity")
	files, err := os.ReadDir(p.Path("models/staging/salesforce"))
	left := slices.DeleteFunc(files, func(f os.DirEntry) bool { return !strings.HasSuffix(f.Name(), ".sql") })
	if err != nil || len(left) != 3 {
		t.Errorf("want two staging models and the picklist values: %v, %v", left, err)
	}
}

func TestRatesThatGoOutOfSightFailTheRun(t *testing.T) {
	p := datedProject(t, enriched)
	p.Run("run")
	p.Org.HideObject("DatedConversionRate")
	p.Exits(3, "run").Says("DatedConversionRate", "exclude_objects")
	expectView(p, "dated_rates")
	p.Configure(enriched + "exclude_objects: [DatedConversionRate]")
	p.Run("run")
	expectView(p, "!dated_rates", "amount_corporate")
}

func TestRatesThatCannotBeQueriedFailTheFirstRun(t *testing.T) {
	p := datedProject(t, enriched)
	p.Org.ChangeObject("DatedConversionRate", func(o *fakeorg.Object) { o.RequiredFilter = []string{"IsoCode"} })
	p.Exits(3, "run").Says("DatedConversionRate")
}

func TestAViewLeavesOutWhatItCannotGetRight(t *testing.T) {
	p := datedProject(t, "")
	p.Org.HideObject("CurrencyType")
	p.Configure(enriched)
	p.Run("describe", "--lock-only")
	p.Run("generate").Says("has no amounts in the corporate currency, since the lock file lacks CurrencyType")
	p.Org.ShowObject("CurrencyType")
	p.Configure("objects: [Opportunity, CurrencyType]")
	p.Run("describe", "--lock-only")
	p.Configure("objects: [{name: Opportunity, enrich: true}, CurrencyType]")
	p.Run("generate").Says("does not say yet whether the org has dated rates")
	expectView(p, "!_corporate")
	for _, c := range []struct{ settings, note, missing string }{
		{enriched + "exclude_objects: [CurrencyType]", "exclude_objects names CurrencyType", "_corporate"},
		{enriched + "defaults: {exclude_fields: [CloseDate]}", "Opportunity.CloseDate is hashed or not", "_corporate"},
		{enriched + "defaults: {exclude_fields: [CurrencyIsoCode]}", "Opportunity.CurrencyIsoCode is", "_corporate"},
		{enriched + "defaults: {exclude_fields: [Name]}", "RecordType.Name is", "record_type_name"},
		{enriched + "defaults: {columns: {ConversionRate: {type: integer}}}", "has a type under columns", "_corporate"},
		{
			"objects: [{name: Opportunity, enrich: true}, {name: DatedConversionRate, where: \"IsoCode = 'EUR'\"}]",
			"DatedConversionRate has a where", "_corporate",
		},
	} {
		p.Configure(c.settings)
		p.Run("describe", "--lock-only")
		p.Run("generate").Says(c.note)
		expectView(p, "!"+c.missing, "stage_name_label")
	}
}

func TestANewFieldDoesNotTakeTheNameOfAnAddedColumn(t *testing.T) {
	p := datedProject(t, enriched)
	p.Org.AddField("Opportunity", fakeorg.Field{Name: "StageNameOrder"})
	p.Run("run")
	p.Org.AddField("Opportunity", fakeorg.Field{Name: "StageNameLabel"})
	p.Run("run")
	expectView(p, "records.stage_name_order,", "as stage_name_order_2,", "records.stage_name_label_2,",
		"as stage_name_label,")
}

func TestHashedFieldsAndAMissingRate(t *testing.T) {
	p := datedProject(t, `
hash_key: 0123456789abcdef0123456789abcdef0123456789abcdef
dbt: {types: {currency: "decimal(38, 2)"}}
objects:
  - {name: Opportunity, enrich: true, hash_fields: [Amount, StageName], columns: {Amount: {type: bigint}}}
  - {name: OpportunityLineItem, enrich: true, hash_fields: [CurrencyIsoCode]}
  - {name: Account, enrich: true}
  - {name: RecordType, hash_fields: [Name]}
`)
	p.Org.HideRows("CurrencyType", p.Org.IDs("CurrencyType")[1])
	p.Run("run").Says("RecordType.Name is hashed", "OpportunityLineItem.CurrencyIsoCode is hashed")
	expectView(p, "!amount_corporate", "!stage_name_label", "!record_type_name", "currency_iso_code_label")
	log, _ := testrig.TryDBT(t, p.Dir, "build", "--select", "+*_enriched")
	if !strings.Contains(log, "FAIL 1 not_null_stg_salesforce_account_enriched_corporate_rate") ||
		!strings.Contains(log, "ERROR=1 SKIP=0") {
		t.Errorf("want only the account with no rate to fail:\n%s", log)
	}
	p.Holds("60,44", "select count(*), min(length(amount)) from main.stg_salesforce_opportunity_enriched")
}
