package pipeline

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"sf2dbt/describe"
	"sf2dbt/ingest"
	"sf2dbt/internal/config"
	"sf2dbt/internal/lockfile"
	"sf2dbt/internal/salesforce"
	"sf2dbt/internal/schema"
	"sf2dbt/internal/warehouse"
)

// An orgRun is one org in one command: its schema as it is now, held against the lock file.
type orgRun struct {
	session *session
	options orgOptions
	source  *config.Source
	client  *salesforce.Client
	store   *warehouse.Store
	catalog *describe.Catalog
	locked  *schema.Source // nil before the first describe
	// resolved is what the lock file should hold.
	resolved schema.Source
	// failed means that the command could not do its work for this org.
	failed  bool
	hashKey []byte
}

type orgOptions struct {
	// from is a folder of saved describes, to read in place of the org.
	from      string
	renameAll bool
	// accepted are the names and globs of new fields to let in.
	accepted []string
	// updatesLock says that the command writes the lock file, or shows what it would write.
	updatesLock   bool
	usesWarehouse bool
	// ingests says that the command writes no raw table before it has read the states.
	ingests bool
	// confirmOrg and confirmConfig are the user's consent to take a schema or its tables over.
	confirmOrg    string
	confirmConfig bool
}

// eachOrg describes the picked orgs and calls work with each.
// It returns the orgs whose work succeeded, and the rows of all.
func eachOrg[T any](
	ctx context.Context, s *session, lock *lockfile.Lock, o orgOptions, work func(*orgRun) ([]T, error),
) ([]*orgRun, []T, error) {
	p := s.project
	if o.usesWarehouse && s.db.mode == readWrite {
		s.hideFromGit(o.updatesLock)
	}
	var orgs []*orgRun
	bySource := map[*config.Source]*orgRun{}
	for i := range p.Sources {
		source := &p.Sources[i]
		org := &orgRun{session: s, options: o, source: source, locked: lock.Source(source.Name)}
		orgs, bySource[source] = append(orgs, org), org
	}
	rows, err := eachSource(p.Sources, func(source *config.Source) (rows []T, err error) {
		org := bySource[source]
		err = org.describe(ctx)
		if err == nil {
			rows, err = work(org)
		}
		org.failed = err != nil
		return rows, err
	})
	if err == nil {
		var catalogs []*describe.Catalog
		for _, org := range orgs {
			catalogs = append(catalogs, org.catalog)
		}
		err = p.selection.checkCatalogs(objectNames(lock.Sources...), catalogs...)
	}
	return slices.DeleteFunc(orgs, func(org *orgRun) bool { return org.failed }), rows, err
}

func (org *orgRun) describe(ctx context.Context) error {
	read := org.describeLive
	if org.options.from != "" {
		read = org.describeSaved
	}
	if err := read(ctx); err != nil {
		return err
	}
	org.noteCatalog()
	if !org.options.usesWarehouse {
		return nil
	}
	return org.checkUnlockedFields(ctx)
}

func (org *orgRun) describeSaved(context.Context) (err error) {
	org.catalog, err = describe.FromDir(org.options.from, org.source, org.session.project.selection.Selector,
		describe.Admit(org.locked, org.options.accepted...))
	if err != nil {
		return err
	}
	return org.resolve()
}

// describeLive opens the warehouse while Salesforce answers.
// A database file that is not there yet waits, so that a refused sign-in leaves no empty one behind.
func (org *orgRun) describeLive(ctx context.Context) (err error) {
	if org.client, err = org.session.project.Client(org.source); err != nil {
		return err
	}
	if !org.options.usesWarehouse {
		return org.fetch(ctx)
	}
	if org.hashKey, err = org.source.Key(); err != nil {
		return err
	}
	db := org.session.db
	db.expect(orEmpty(org.locked).Objects)
	opened := make(chan error, 1)
	go func() {
		var err error
		if !db.isNewFile() {
			org.store, err = db.store(ctx, org.source)
		}
		if org.store != nil && org.options.ingests {
			org.store.States.CountAhead(ctx, org.session.project.selection.picked(org.source, orEmpty(org.locked)))
		}
		opened <- err
	}()
	err = errors.Join(org.fetch(ctx), <-opened)
	if err != nil || org.store != nil {
		return err
	}
	db.expect(org.catalog.Objects)
	org.store, err = db.store(ctx, org.source)
	return err
}

// fetch asks the org for its schema.
func (org *orgRun) fetch(ctx context.Context) (err error) {
	p := org.session.project
	if _, err := org.client.Login(ctx); err != nil {
		return err
	}
	catalog, err := describe.Fetch(ctx, org.client, org.source, p.selection.Selector, org.locked, org.options.accepted...)
	if err != nil {
		return err // the catalog of an earlier fetch still describes what was read
	}
	org.catalog = catalog
	if len(p.Sources) == 1 { // among several orgs, a term may be meant for another
		if err := p.selection.checkCatalogs(objectNames(*orEmpty(org.locked)), org.catalog); err != nil {
			return err
		}
	}
	if org.options.updatesLock {
		org.skipUnreadable(ctx)
	}
	return org.resolve()
}

func (org *orgRun) resolve() (err error) {
	cfg := org.session.project.Config
	naming := describe.ResolveOptions{Naming: cfg.DBT.Naming, RenameAll: org.options.renameAll, Project: cfg}
	org.resolved, err = describe.Resolve(org.locked, org.catalog, org.source, naming)
	return err
}

// noteCatalog tells of the objects that were added or skipped without the config naming them.
func (org *orgRun) noteCatalog() {
	s := org.session
	for _, text := range org.catalog.Notes {
		s.events.Note(text)
	}
	for _, object := range org.catalog.Objects {
		if object.Reason != "" && org.locked == nil { // with a lock file, the drift report says it
			s.note("added %s, as a %s", Qualified(org.source.Org, object.Name), object.Reason)
		}
	}
	byReason := map[string][]string{}
	for _, skip := range org.catalog.Skipped {
		byReason[skip.Reason] = append(byReason[skip.Reason], Qualified(org.source.Org, skip.Object))
	}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		s.note("skipped %s: %s", strings.Join(byReason[reason], ", "), reason)
	}
}

func everyObject(string) bool { return true }

// document reads from the Tooling API what admins wrote about the wanted objects. It reports whether it had to ask.
func (org *orgRun) document(ctx context.Context, wanted func(object string) bool) (asked bool, err error) {
	objects := slices.DeleteFunc(org.schemas(), func(o *schema.Object) bool { return !wanted(o.Name) || o.Documented })
	if len(objects) == 0 {
		return false, nil
	}
	note, err := describe.Document(ctx, org.client, objects)
	if err != nil {
		return false, err
	}
	if note != "" {
		org.session.events.Note(note)
	}
	return true, nil
}

// schemas returns the selected objects that the org has, as pointers into org.resolved.
func (org *orgRun) schemas() []*schema.Object {
	byName := map[string]*schema.Object{}
	for i := range org.resolved.Objects {
		byName[org.resolved.Objects[i].Name] = &org.resolved.Objects[i]
	}
	schemas := make([]*schema.Object, len(org.catalog.Objects))
	for i, o := range org.catalog.Objects {
		schemas[i] = byName[o.Name]
	}
	return schemas
}

// objects returns the selected objects that the org has, with their settings.
func (org *orgRun) objects() (objects []ingest.Object) {
	modelled := org.modelled()
	for _, o := range org.schemas() {
		settings, _ := org.source.Settings(o.Name)
		needed := org.asksFor(o.Name) || modelled[o.Name]
		objects = append(objects, ingest.Object{Schema: o, Settings: settings, Named: needed, HashKey: org.hashKey})
	}
	return objects
}

func (org *orgRun) ingestOptions() ingest.Options {
	return ingest.Options{
		Client: org.client, Warehouse: org.store, Lookup: org.catalog.Lookup,
		Observe: func(p ingest.Progress) { org.session.progress(org.source, p) },
	}
}
