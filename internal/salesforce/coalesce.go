package salesforce

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxParts    = 25 // Salesforce's limits for one composite
	maxQueries  = 5
	maxInFlight = 12

	// Waits are counted in ticks, not by the clock, so that they stretch on a machine too busy to run the callers.
	tick          = time.Millisecond
	loneTicks     = 4   // idle ticks before a request with no company leaves, or a call with no room for a query
	crowdTicks    = 15  // before a few leave
	followupTicks = 60  // before a few leave while answers are due, which will bring more requests
	maxTicks      = 200 // before they leave even though more keep trickling in
)

// A part is one GET that waits for its answer.
type part struct {
	ctx   context.Context
	path  string
	query bool
	done  chan struct{}
	body  jsontext.Value
	err   error
}

func (p *part) finish(body jsontext.Value, err error) {
	p.body, p.err = body, err
	close(p.done)
}

// A coalescer gathers GETs made at about the same time into composite calls.
type coalescer struct {
	api      *sender
	endpoint string
	slots    chan struct{} // one per call in flight

	mu              sync.Mutex
	queries, others []*part
	arrivals        int
	dispatching     bool
}

// getAlone is get for a request that a composite call cannot carry.
func (q *coalescer) getAlone(ctx context.Context, path string, query bool) (jsontext.Value, error) {
	p := &part{ctx: ctx, path: path, query: query, done: make(chan struct{})}
	q.send([]*part{p})
	if p.err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return p.body, p.err
}

func (q *coalescer) get(ctx context.Context, path string, query bool) (jsontext.Value, error) {
	if err := q.api.wire.budget.check(); err != nil {
		return nil, err
	}
	p := &part{ctx: ctx, path: path, query: query, done: make(chan struct{})}
	q.mu.Lock()
	if query {
		q.queries = append(q.queries, p)
	} else {
		q.others = append(q.others, p)
	}
	q.arrivals++
	if !q.dispatching {
		q.dispatching = true
		go q.dispatch()
	}
	q.mu.Unlock()
	select {
	case <-p.done:
		return p.body, p.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// dispatch sends batches until nothing waits.
func (q *coalescer) dispatch() {
	for more := true; more; {
		q.gather()
		q.slots <- struct{}{}
		var batch []*part
		batch, more = q.take()
		go func() {
			defer func() { <-q.slots }()
			q.send(batch)
		}()
	}
}

// gather waits until a batch is full or no more requests seem to be coming.
func (q *coalescer) gather() {
	for ticks, idle, seen := 0, 0, 0; ticks < maxTicks; ticks++ {
		q.mu.Lock()
		queries, others, arrivals := len(q.queries), len(q.others), q.arrivals
		q.mu.Unlock()
		idle++
		if arrivals != seen {
			idle, seen = 0, arrivals
		}
		patience := crowdTicks
		switch {
		case queries > maxQueries || queries+others >= maxParts:
			return
		case queries == maxQueries: // only other parts could still join
			patience = loneTicks
		case len(q.slots) > 0:
			patience = followupTicks
		case queries+others == 1:
			patience = loneTicks
		}
		if idle >= patience {
			return
		}
		time.Sleep(tick)
		runtime.Gosched()
	}
}

// take removes one batch from the queues, and reports whether more wait.
func (q *coalescer) take() (batch []*part, more bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	queries := min(len(q.queries), maxQueries)
	others := min(len(q.others), maxParts-queries)
	batch = slices.Concat(q.queries[:queries], q.others[:others])
	// Deleting clears the slots, which would otherwise keep the answers alive.
	q.queries, q.others = slices.Delete(q.queries, 0, queries), slices.Delete(q.others, 0, others)
	q.dispatching = len(q.queries)+len(q.others) > 0
	return slices.DeleteFunc(batch, func(p *part) bool { return p.ctx.Err() != nil }), q.dispatching
}
