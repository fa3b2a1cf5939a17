// Package warehouse stores raw rows, state and metadata in any warehouse that has a Kind.
//
// A batch's rows and its checkpoint commit together or not at all, and only if no other run has written the
// object since its state was read.
// Raw tables only grow, except through Retention and RemoveDoubled. Errors name the warehouse and, if known, a remedy.
package warehouse

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// runTimeLayout starts a run's id, so that the age of its staged files can be told.
const runTimeLayout = "20060102t150405"

// ErrBusy means that another process holds the database or the object.
var ErrBusy = errors.New("in use by another process")

// A Place is one org's schema and stage.
type Place struct{ Schema, Stage string }

// A Database is an open warehouse, which the Stores of all orgs share.
type Database struct {
	driver      Driver
	workDir     string
	earlyCopies *semaphore.Weighted
}

// NewDatabase returns a Database that writes staged files in workDir.
func NewDatabase(driver Driver, workDir string) *Database {
	return &Database{driver, workDir, semaphore.NewWeighted(int64(driver.Traits().EarlyCopies))}
}

// Close lets other processes have the database.
func (d *Database) Close() error { return d.driver.Close() }

// A Store is one run's view of one org's schema. It and its parts are safe for concurrent use.
type Store struct {
	SQL    SQL
	Traits Traits
	Place  Place
	// RunID names this run in leases, jobs and staged files.
	RunID string

	DB        DB
	Raw       Raw
	Retention Retention
	States    States
	Leases    Leases
	Jobs      Jobs
	Owners    Owners
	Meta      Meta
	Memos     Memos
	Stage     *Stage
	Policies  *Policies

	*storeCore
}

// A storeCore is what a Store has in common with those that OneSession makes of it.
type storeCore struct {
	database  *Database
	started   time.Time
	copy      *stateCopy
	markers   *markers
	turn      *semaphore.Weighted // lets one of the run's transactions at a time wait for the lock table
	formatOne atomic.Bool         // the state table was last found to need migrating
	// countedAhead is what States.CountAhead found, until a read takes it.
	countedAhead atomic.Pointer[map[string]tally]

	mu sync.Mutex
	// tables has what Meter.Tables gave, or else empty texts, by folded name. It is nil until they are listed.
	tables map[string]string
}

// Store returns a Store with a new run id. It sends no statement.
func (d *Database) Store(place Place) *Store {
	core := &storeCore{database: d, started: time.Now(), turn: semaphore.NewWeighted(1)}
	s := &Store{
		SQL: d.driver.SQL(), Traits: d.driver.Traits(), Place: place, storeCore: core,
		RunID: core.started.UTC().Format(runTimeLayout) + "_" + strings.ToLower(rand.Text()[:8]),
	}
	core.copy, core.markers = &stateCopy{store: s}, &markers{store: s}
	s.Stage = &Stage{store: s, files: d.driver.Stage(place), uploaded: map[string]bool{}}
	s.Policies = &Policies{store: s, found: map[string][]Protection{}}
	s.bind(d.driver.DB())
	return s
}

// bind has the parts of a Store send their statements to one executor.
func (s *Store) bind(on Executor) {
	s.DB = DB{Runner{store: s, on: on}}
	s.Raw, s.Retention, s.States, s.Leases = Raw{s}, Retention{s}, States{s}, Leases{s}
	s.Jobs, s.Owners, s.Meta, s.Memos = Jobs{s}, Owners{s}, Meta{s}, Memos{s}
}

// asleep reports whether the warehouse has a Meter, and this run has not yet woken it.
func (s *Store) asleep() bool { return s.Traits.Meter != nil && !s.copy.awake.Load() }

// At returns a Store for another place in the same database.
func (s *Store) At(place Place) *Store { return s.database.Store(place) }

// explain adds the warehouse's name and a remedy to an error of the driver.
func (s *Store) explain(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, ErrBusy), errors.As(err, new(explained)):
		return err
	}
	return explained{fmt.Errorf("%s: %w", s.SQL.Name(), s.database.driver.Explain(err))}
}

// An explained error has its warehouse's name and remedy already.
type explained struct{ error }

func (e explained) Unwrap() error { return e.error }
