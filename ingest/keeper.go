package ingest

import (
	"context"
	"errors"
	"slices"
	"sync"

	"sf2dbt/internal/warehouse"
)

// A keeper writes for all objects at once, so that a quiet run's statements do not grow with their number:
// it renews leases, records jobs, and releases finished objects with their last state.
type keeper struct {
	warehouse *warehouse.Warehouse
	syncers   []*syncer
	leased    []string
	saved     map[string]warehouse.Job
	stop      func()

	mu     sync.Mutex
	states []warehouse.State // of finished objects, not yet released
}

func newKeeper(w *warehouse.Warehouse, objects []string) *keeper {
	return &keeper{warehouse: w, leased: objects, saved: map[string]warehouse.Job{}, stop: func() {}}
}

func (k *keeper) start(ctx context.Context, syncers []*syncer) {
	k.syncers = syncers
	k.stop = warehouse.Heartbeat(ctx, k.warehouse.Renew, func(ctx context.Context) error { return k.flush(ctx, false) })
}

func (k *keeper) finished(state *warehouse.State) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.states = append(k.states, *state)
}

// flush releases the finished objects, or all, and saves the jobs that have moved.
func (k *keeper) flush(ctx context.Context, all bool) error {
	k.mu.Lock()
	states := slices.Clone(k.states)
	k.mu.Unlock()
	objects := k.leased
	if !all {
		objects = nil
		for _, state := range states {
			objects = append(objects, state.Object)
		}
	}
	releaseErr := k.warehouse.Release(ctx, objects, states)
	if releaseErr == nil {
		k.mu.Lock()
		k.states = k.states[len(states):]
		k.mu.Unlock()
	}
	var jobs []warehouse.Job
	for _, s := range k.syncers {
		if job := s.snapshotJob(); job.Status != "" && job != k.saved[job.Object] {
			jobs = append(jobs, job)
		}
	}
	if err := k.warehouse.SaveJobs(ctx, jobs); err != nil {
		return errors.Join(releaseErr, err)
	}
	for _, job := range jobs {
		k.saved[job.Object] = job
	}
	return releaseErr
}

// finish releases everything, also when ctx is cancelled.
func (k *keeper) finish(ctx context.Context) error {
	k.stop()
	last, cancel := warehouse.WindDown(ctx)
	defer cancel()
	return k.flush(last, true)
}
