package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sf2dbt/internal/config"
	"sf2dbt/internal/fakeorg"
	"sf2dbt/internal/scaffold"
)

func (a *app) demoCommand() *cobra.Command {
	return a.command(&cobra.Command{
		Use:     "demo [DIR]",
		Short:   "Run the main job against a built-in stand-in org; needs no account",
		Example: "  sf2dbt demo\n  sf2dbt demo tour && cd tour && dbt build",
		Args:    cobra.MaximumNArgs(1),
	}, func(ctx context.Context, args []string) error {
		dir := "sf2dbt-demo"
		for n := 2; len(args) == 0 && occupied(dir); n++ {
			dir = fmt.Sprintf("sf2dbt-demo-%d", n)
		}
		if dir = append(args, dir)[0]; occupied(dir) {
			return usageError("%s is not an empty folder, and the demo writes a new project\nName another folder", dir)
		}
		return a.demo(ctx, dir)
	})
}

func occupied(dir string) bool {
	entries, err := os.ReadDir(dir)
	return len(entries) > 0 || err != nil && !os.IsNotExist(err)
}

func (a *app) demo(ctx context.Context, dir string) (err error) {
	if _, err := scaffold.Write(dir, scaffold.Options{Demo: true}); err != nil {
		return err
	}
	a.configPath = filepath.Join(dir, "sf2dbt.yml")
	if err := a.loadConfig(); err != nil {
		return err
	}
	if !a.verbose {
		a.log = slog.New(slog.DiscardHandler) // the tables say it all
	}
	org := fakeorg.NewDemo(1)
	defer org.Close()
	connection := &a.sources[0].Salesforce
	connection.URL = config.Value{Raw: org.Start()}
	connection.ClientID, connection.ClientSecret = config.Value{Raw: fakeorg.ClientID}, config.Value{Raw: fakeorg.ClientSecret}
	run := func() error {
		a.started, a.clients, a.summary.Objects = time.Now(), nil, nil
		return a.runPipeline(ctx, &landing{generates: true})
	}

	a.say("1. sf2dbt run, against a stand-in org with made-up data:\n\n")
	if err := run(); err != nil {
		return err
	}
	a.say("\n2. Meanwhile, in the org:\n\n  - %s\n", strings.Join(workInOrg(org), "\n  - "))
	a.say("\n3. sf2dbt run again. It finds all of that, and stores only the records that differ:\n\n")
	if err := run(); err != nil {
		return err
	}
	a.summary.Result = map[string]string{"dir": dir}
	a.say(`
4. The demo has left a dbt project in %s:

  warehouse.duckdb              the raw rows, in the schema raw_data
  models/staging/salesforce/    a typed model and its YAML for each object
  sf2dbt.yml                    the config, ready for the sign-in of a real org

Build the models (pip install dbt-duckdb, if you have no dbt):

  cd %s && dbt build
`, dir, shellWord(dir))
	return nil
}

// workInOrg makes the changes that connectors tend to miss, and tells of each.
func workInOrg(org *fakeorg.Org) []string {
	account := org.Row("Contact", org.IDs("Contact")[0])["AccountId"]
	if account == "" {
		account = org.IDs("Account")[0]
	}
	name := org.Row("Account", account)["Name"]
	org.Update("Account", account, fakeorg.Row{"Name": name + " Group"})
	org.Delete("Case", org.IDs("Case")[0])
	org.HardDelete("Lead", org.IDs("Lead")[0])
	org.AddField("Opportunity", fakeorg.Field{
		Name: "Renewal_Risk__c", Label: "Renewal Risk", Type: "picklist", Picklist: []string{"Low", "High"}, Help: "Set by the account team each quarter.",
	}, "Low", "", "", "High", "")
	return []string{
		"The Account " + name + " is renamed. That changes a formula on its Contacts, but not their timestamps.",
		"A Case goes to the recycle bin, and a Lead is deleted for good.",
		"Opportunity gets the field Renewal_Risk__c, with values on old records.",
	}
}
