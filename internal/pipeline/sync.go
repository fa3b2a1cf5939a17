package pipeline

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sf2dbt/ingest"
	"sf2dbt/internal/config"
	"sf2dbt/internal/dbt"
	"sf2dbt/internal/lockfile"
	"sf2dbt/internal/warehouse"
)

// SyncOptions say how to sync.
type SyncOptions struct {
	// Generate makes the lock file and the models follow the org. It is what sets run apart from ingest.
	Generate bool
	// Force overwrites generated files that were edited.
	Force bool
	// Full reads every record again. Reconcile looks now for what Salesforce changes without a signal.
	Full, Reconcile bool
	// ConfirmDeletes lets any number of records vanish.
	ConfirmDeletes bool
	// ConfirmOrg is the id of an org that may replace the one in the schema.
	ConfirmOrg string
	// ConfirmConfig lets this config take over another's tables.
	ConfirmConfig bool
	// Wait, if set, is how long to wait for another process to close a database file.
	Wait time.Duration
	// BeforeReading, if set, is given the signals of each org's objects, by name. Orgs call it side by side.
	BeforeReading func(*config.Source, map[string][]Signal)
}

// A Report is what Sync did.
type Report struct {
	// Objects are sorted by org and name.
	Objects []ObjectReport
	// Files is nil if the dbt files were not looked at.
	Files *Files
	// Changed means that the warehouse or the lock file changed.
	Changed bool
	// Selector selects, for dbt, the models that this sync has made stale.
	Selector string
}

// An ObjectReport is what Sync did for one object.
type ObjectReport struct {
	Org string `json:"org,omitempty"`
	warehouse.Job
	ingest.Downloads
	Required     bool      `json:"required"`
	Steps        []string  `json:"steps,omitempty"`
	SyncedAt     time.Time `json:"synced_at,omitzero"`
	ReconciledAt time.Time `json:"reconciled_at,omitzero"`
	CheckedAt    time.Time `json:"checked_at,omitzero"`

	notes   []string
	changed bool
}

// Sync lands what changed in the orgs and, with o.Generate, updates the dbt files and the lock file.
func (p *Project) Sync(ctx context.Context, o SyncOptions, events Observer) (report Report, err error) {
	s := p.begin(events, readWrite)
	defer s.end(&err)
	s.db.wait = cmp.Or(o.Wait, s.db.wait)
	defer func() { report.Selector = s.selector(report) }()
	lock, err := s.startSync(ctx, o)
	if err != nil {
		return report, err
	}
	stopPublishing := s.publishStatus(ctx)
	orgs, objects, err := eachOrg(ctx, s, lock, o.forOrgs(), func(org *orgRun) ([]ObjectReport, error) {
		if o.BeforeReading != nil {
			o.BeforeReading(org.source, signalsOf(ctx, org))
		}
		return ingestOrg(ctx, org, o)
	})
	stopPublishing()
	slices.SortFunc(objects, func(x, y ObjectReport) int {
		return cmp.Or(cmp.Compare(x.Org, y.Org), cmp.Compare(x.Object, y.Object))
	})
	report.Objects = objects
	report.Changed = slices.ContainsFunc(objects, func(o ObjectReport) bool { return o.changed })
	err = errors.Join(err, requiredFaults(objects))

	s.reportDrift(orgs)
	s.noteObjects(objects)
	events.Ingested(objects, p.APICalls())
	if !o.Generate || len(orgs) == 0 || errors.Is(context.Cause(ctx), ErrSignal) {
		return report, err
	}
	if writeErr := s.writeProject(lock, orgs, o.Force, &report); writeErr != nil {
		err = errors.Join(outcomeError{OutcomeOf(writeErr), writeErr}, err)
	}
	return report, err
}

// startSync reads the lock file, and makes the checks that need no org.
func (s *session) startSync(ctx context.Context, o SyncOptions) (*lockfile.Lock, error) {
	lock, err := readLock(s.project.Config)
	if err != nil || !o.Generate {
		return lock, err
	}
	return lock, errors.Join(s.tenant().CheckSourceNames(), s.checkDBTReadsWarehouse(ctx))
}

// checkDBTReadsWarehouse fails when dbt's target is another database that holds a copy of a raw schema, since
// dbt would build on those old rows and pass. Where it holds none, dbt fails by itself.
func (s *session) checkDBTReadsWarehouse(ctx context.Context) error {
	p := s.project
	target, err := dbt.BuildTarget(p.Config)
	kind, known := p.options.Warehouses.named(target.Type)
	if err != nil || !known {
		return nil // dbt may run elsewhere, or be told its profile on the command line
	}
	where, err := kind.OlderCopy(ctx, warehouse.CopySearch{
		Config: p.Config, Target: target, Sources: p.Sources, Wait: s.db.wait, Open: s.db.store,
	})
	if where == "" {
		return err
	}
	return Invalidf("dbt's target %s in %s reads %s, which holds an older copy of what this run would land\n"+
		"Point the profile and warehouse: in %s at one database, or set DBT_TARGET to the target that dbt will use",
		target.Name, target.File, where, filepath.Base(p.Config.Path))
}

func (o SyncOptions) forOrgs() orgOptions {
	return orgOptions{
		updatesLock: o.Generate, usesWarehouse: true, ingests: true,
		confirmOrg: o.ConfirmOrg, confirmConfig: o.ConfirmConfig,
	}
}

func (o SyncOptions) forIngest(org *orgRun) ingest.Options {
	options := org.ingestOptions()
	options.Full, options.Reconcile, options.ConfirmDeletes = o.Full, o.Reconcile, o.ConfirmDeletes
	return options
}

// writeProject writes the dbt files before the lock file: they can be refused, and it must not then be ahead of them.
func (s *session) writeProject(lock *lockfile.Lock, orgs []*orgRun, force bool, report *Report) (err error) {
	s.updateLock(lock, orgs)
	if report.Files, err = s.writeFiles(lock, force); err != nil {
		return err
	}
	changed, err := lock.Write(lockfile.Path(s.project.Config))
	report.Changed = report.Changed || changed
	return err
}

// noteObjects tells why objects were not read as usual, where that is no error of the command.
func (s *session) noteObjects(objects []ObjectReport) {
	for _, o := range objects {
		name := Qualified(o.Org, o.Object)
		for _, text := range o.notes {
			s.note("%s: %s", name, text)
		}
		if o.Status != warehouse.Done && !o.failsCommand() {
			s.note("%s %s: %s", name, o.Status, o.Error)
		}
	}
}

func (o ObjectReport) failsCommand() bool {
	return o.Required && o.Status != warehouse.Done && o.Status != warehouse.Skipped
}

// requiredFaults returns the faults of required objects. Those with one cause are named together.
func requiredFaults(objects []ObjectReport) error {
	var causes []string
	names := map[string][]string{}
	for _, o := range objects {
		if !o.failsCommand() {
			continue
		}
		if names[o.Error] == nil {
			causes = append(causes, o.Error)
		}
		names[o.Error] = append(names[o.Error], Qualified(o.Org, o.Object))
	}
	var errs []error
	for _, cause := range causes {
		errs = append(errs, incomplete(errors.New(strings.Join(names[cause], ", ")+": "+cause)))
	}
	return errors.Join(errs...)
}
