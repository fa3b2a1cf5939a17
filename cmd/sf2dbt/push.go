package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sf2dbt/describe"
	"sf2dbt/ingest"
	"sf2dbt/internal/config"
	"sf2dbt/internal/manifest"
	"sf2dbt/internal/salesforce"
	"sf2dbt/internal/suggest"
	"sf2dbt/internal/warehouse"
	"sf2dbt/internal/warehouse/duckdb"
	"sf2dbt/push"
)

// A pushing is one invocation of push: its flags, and the orgs that it has signed in to.
type pushing struct {
	full, dryRun, singer bool
	assume               string
	orgs                 map[string]*destination
}

type destination struct {
	source  *config.Source
	client  *salesforce.Client
	orgID   string
	catalog *describe.Catalog
}

func (a *app) pushCommand() *cobra.Command {
	p := &pushing{orgs: map[string]*destination{}}
	c := &cobra.Command{
		Use:   "push [NAME...]",
		Short: "Write the changed rows of a dbt model or a file to Salesforce",
		Args:  cobra.ArbitraryArgs,
		Example: `  sf2dbt push --dry-run                      # show what every push would send
  sf2dbt push lead_scores
  tap-postgres | sf2dbt push leads --singer`,
	}
	c.Flags().BoolVar(&p.full, "full", false, "send unchanged rows too; an inserted key is still never inserted again")
	c.Flags().BoolVar(&p.dryRun, "dry-run", false, "show counts and sample changes, and write nothing")
	c.Flags().BoolVar(&p.singer, "singer", false, "read the rows of one push as a Singer stream from standard input")
	c.Flags().StringVar(&p.assume, "assume", "", "the `outcome` of an insert job that Salesforce can no longer tell: inserted or not-inserted")
	a.skipFlag(c)
	return a.configured(c, func(ctx context.Context, names []string) error {
		picked, err := a.pickPushes(p, names)
		if err != nil {
			return err
		}
		a.hooked = !p.dryRun
		return a.runPushes(ctx, p, picked)
	})
}

func (a *app) pickPushes(p *pushing, names []string) (picked []config.Push, err error) {
	switch {
	case len(a.selector.Select)+len(a.selector.Exclude) > 0:
		return nil, usageError("--select and --exclude pick objects, not pushes\nName the pushes, as in sf2dbt push lead_scores")
	case p.assume != "" && p.assume != push.AssumeInserted && p.assume != push.AssumeNotInserted:
		return nil, usageError("--assume %s is not an outcome\nUse %s or %s", p.assume, push.AssumeInserted, push.AssumeNotInserted)
	case (p.singer || p.assume != "") && len(names) != 1:
		return nil, usageError("--singer and --assume are for one push\nName it, as in sf2dbt push lead_scores")
	}
	all := slices.DeleteFunc(slices.Clone(a.config.Push), func(s config.Push) bool { return a.sourceOf(s) == nil })
	var known []string
	for _, s := range all {
		if known = append(known, s.Name); len(names) == 0 && hasRows(s) {
			picked = append(picked, s)
		} else if len(names) == 0 {
			a.note("%s has no model, relation or file, so it runs only with --singer", s.Name)
		}
	}
	for _, name := range names {
		at := slices.IndexFunc(all, func(s config.Push) bool { return strings.EqualFold(s.Name, name) })
		if at < 0 {
			return nil, usageError("there is no push %s\n%s", name, cmp.Or(suggest.Hint(name, known), "Add it under push: in sf2dbt.yml"))
		}
		picked = append(picked, all[at])
	}
	if picked == nil {
		return nil, usageError("there is nothing to push\nAdd an entry with a model, relation or file under push: in sf2dbt.yml (docs/push.md)")
	}
	return picked, nil
}

func hasRows(s config.Push) bool { return s.Model != "" || s.Relation.IsSet() || s.File.IsSet() }

func (a *app) sourceOf(s config.Push) *config.Source {
	if at := slices.IndexFunc(a.sources, func(source config.Source) bool { return source.Org == s.Org }); at >= 0 {
		return &a.sources[at]
	}
	return nil
}

// runPushes checks the org of every push, and then runs them until one fails, since a later one may build on it.
func (a *app) runPushes(ctx context.Context, p *pushing, picked []config.Push) (err error) {
	all := make([]push.Options, len(picked))
	for i, s := range picked {
		if all[i], err = a.preparePush(ctx, p, s); err != nil {
			return fmt.Errorf("push %s: %w", s.Name, err)
		}
	}
	if p.singer { // standard output is for STATE
		stdout := a.stdout
		a.stdout = a.stderr
		defer func() { a.stdout = stdout }()
	}
	var results []push.Result
	defer func() { a.showPushes(p, results) }()
	for i, options := range all {
		result, err := a.runPush(ctx, p, options)
		if result.Name != "" {
			results = append(results, result)
		}
		if errors.Is(err, push.ErrIncomplete) {
			err = exitError{exitIncomplete, err}
		}
		if err != nil {
			for _, later := range picked[i+1:] {
				a.note("%s did not run", later.Name)
			}
			return fmt.Errorf("push %s: %w", options.Settings.Name, err)
		}
	}
	return nil
}

// preparePush writes nothing anywhere.
func (a *app) preparePush(ctx context.Context, p *pushing, s config.Push) (o push.Options, err error) {
	o = push.Options{Settings: s, Full: p.full, DryRun: p.dryRun, Assume: p.assume, Note: a.note}
	wanted, err := s.OrgID.Expand()
	if err != nil {
		return o, err
	}
	to, err := a.destination(ctx, p, a.sourceOf(s))
	if err != nil {
		return o, err
	}
	if !salesforce.SameID(wanted, to.orgID) {
		return o, s.OrgID.Errorf("is %s, but the credentials lead to the org %s, so nothing was written\nSign in to the org that this push is meant for, or correct org_id", wanted, to.orgID)
	}
	o.Client, o.OrgID, o.Lookup = to.client, to.orgID, to.catalog.Lookup
	o.Observe = func(job warehouse.Job, expected int64) {
		a.progress(s.Name, ingest.Progress{Job: job, Step: s.Action, Expected: expected})
	}
	if o.ColumnOf, err = a.columnNamer(to.source, s); err != nil {
		return o, err
	}
	switch {
	case p.singer:
		o.Singer, o.States = a.stdin, a.stdout
	case s.Model != "":
		o.Relation, err = a.relationOf(s.Model)
	case s.Relation.IsSet():
		o.Relation, err = s.Relation.Expand()
	case s.File.IsSet():
		o.File, err = s.File.Expand()
		o.File = a.config.Resolve(o.File)
	default:
		err = usageError("it has no model, relation or file\nAdd one, or give the rows with --singer")
	}
	return o, err
}

func (a *app) destination(ctx context.Context, p *pushing, source *config.Source) (*destination, error) {
	if to := p.orgs[source.Org]; to != nil {
		return to, nil
	}
	client, err := a.client(source)
	if err != nil {
		return nil, err
	}
	identity, err := client.Login(ctx)
	if err != nil {
		return nil, err
	}
	full, _ := salesforce.FullID(identity.OrgID)
	to := &destination{source: source, client: client, orgID: cmp.Or(full, identity.OrgID)}
	to.catalog, err = describe.Browse(ctx, client, source)
	p.orgs[source.Org] = to
	return to, err
}

func (a *app) relationOf(name string) (string, error) {
	project, err := manifest.Load(a.config.DBT.ProjectDir)
	if err != nil {
		return "", usageError("%v", err)
	}
	model, err := project.Model(name)
	if err != nil {
		return "", usageError("%v", err)
	}
	if model.RelationName == "" {
		return "", usageError("the model %s is ephemeral\nMaterialize it as a view or a table", name)
	}
	return model.RelationName, nil
}

// columnNamer names a field's column as its staging model does or, for an object that has none, would.
func (a *app) columnNamer(source *config.Source, s config.Push) (func(field string) string, error) {
	if !s.AutoFields {
		return nil, nil
	}
	lock, err := a.readLock()
	if err != nil {
		return nil, err
	}
	names, taken := map[string]string{}, map[string]bool{}
	if locked := lock.Source(source.Name); locked != nil && locked.Object(s.Object) != nil {
		settings, _ := source.Settings(s.Object)
		columns, err := locked.Object(s.Object).Columns(settings)
		if err != nil {
			return nil, err
		}
		for _, c := range columns {
			names[c.Name], taken[c.Alias] = c.Alias, true
		}
	}
	return func(field string) string {
		if wish := describe.ColumnName(a.config.DBT.Naming, field); names[field] == "" && !taken[wish] {
			return wish
		}
		return names[field]
	}, nil
}

func (a *app) runPush(ctx context.Context, p *pushing, o push.Options) (push.Result, error) {
	w, err := a.warehouse(ctx, p.orgs[o.Settings.Org].source, access(p.dryRun))
	if err != nil {
		return push.Result{}, err
	}
	o.Warehouse, o.WorkDir = w, a.workDir.Path
	if pushed, err := w.HasPushed(ctx); err != nil {
		return push.Result{}, err
	} else if !pushed && p.dryRun && o.Relation == "" && !w.Driver.Exclusive() {
		// There may be no stage to hold the rows yet, and there is nothing to compare them with.
		memory, err := duckdb.OpenMemory(ctx, o.WorkDir)
		if err != nil {
			return push.Result{}, err
		}
		defer func() { _ = memory.Close() }()
		o.Warehouse = warehouse.New(memory, w.Place, o.WorkDir)
	}
	return push.Run(ctx, o)
}

func (a *app) showPushes(p *pushing, results []push.Result) {
	if results == nil {
		return
	}
	a.summary.Result = results
	header := "PUSH,OBJECT,ACTION,STATUS,CHANGED,UNCHANGED,ERASED"
	if !p.dryRun {
		header += ",SENT,SUCCEEDED,REJECTED,UNPROCESSED"
	}
	var rows [][]string
	for _, r := range results {
		a.summary.Changed = a.summary.Changed || r.Succeeded+r.Recovered > 0
		row := []string{r.Name, r.Object, r.Action, r.Status, count(r.Changed), count(r.Unchanged), count(r.Erased)}
		if !p.dryRun {
			row = append(row, count(r.Sent), count(r.Succeeded), count(r.Rejected), count(r.Unprocessed))
		}
		if rows = append(rows, row); r.Status == warehouse.Done && r.Rejected > 0 {
			a.note("%s: %s rejected, which sf_push_errors lists and the next run tries again:\n%s", r.Name, counted(r.Rejected, "row"), strings.Join(r.Reasons, "\n"))
		}
	}
	a.table(header, rows)
	for _, r := range results {
		if r.Sample == nil {
			continue
		}
		rows = nil
		for _, row := range r.Sample[1:] {
			cells := make([]string, len(row))
			for i, cell := range row {
				cells[i] = fmt.Sprintf("%.80s", cmp.Or(cell, "(cleared)"))
			}
			rows = append(rows, cells)
		}
		a.say("\n%s would send:\n", r.Name)
		a.table(strings.Join(r.Sample[0], ","), rows)
	}
	if p.dryRun {
		a.say("\nA dry run: nothing was written.\n")
	}
}
