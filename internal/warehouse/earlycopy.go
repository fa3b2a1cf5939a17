package warehouse

import (
	"context"
	"time"
)

// longestWait bounds how long an EarlyCopy keeps its transaction open for its turn. It holds a lock on the raw
// table meanwhile, and the server cannot see a deadlock that passes through the client.
const longestWait = 30 * time.Second

// An EarlyCopy sends a batch's files in an open transaction while the batches before it commit, so that a server
// reads several at once. Raw.Commit ends it. If it has failed, that sends the files again in the plain way.
type EarlyCopy struct {
	load   Load
	cancel context.CancelFunc
	turn   chan struct{}
	ended  chan struct{}
	conn   *Conn // once ended, the session whose transaction holds the rows, if any does
}

// EarlyCopies start the copies of one read, whose batches must then commit in the same order.
type EarlyCopies struct {
	raw      Raw
	object   string
	reason   string
	lastLoad int64
}

// EarlyCopies is for a read of records that the object's table does not hold.
func (r Raw) EarlyCopies(state *State, reason string) *EarlyCopies {
	return &EarlyCopies{raw: r, object: state.Object, reason: reason, lastLoad: state.LoadID}
}

// Start returns a copy of finished files, which the caller must close. It sends nothing if the run has enough under
// way, or if the files may hold an Id twice.
func (c *EarlyCopies) Start(ctx context.Context, files []*File) *EarlyCopy {
	s := c.raw.store
	if s.Traits.EarlyCopies == 0 {
		return nil
	}
	c.lastLoad = nextID(c.lastLoad)
	e := &EarlyCopy{
		load: Load{ID: c.lastLoad, Time: time.Now(), Reason: c.reason},
		turn: make(chan struct{}), ended: make(chan struct{}),
	}
	ctx, e.cancel = context.WithCancel(ctx)
	files = filled(files)
	if len(files) == 0 || mayRepeat(files) || !s.database.earlyCopies.TryAcquire(1) {
		close(e.ended)
		return e
	}
	go func() {
		defer close(e.ended)
		defer s.database.earlyCopies.Release(1)
		e.conn = e.send(ctx, s, s.Table(c.object), files)
	}()
	return e
}

// send returns nil after any error, which the plain way will meet again if it lasts.
func (e *EarlyCopy) send(ctx context.Context, s *Store, table string, files []*File) *Conn {
	conn, err := s.DB.Conn(ctx)
	if err != nil {
		return nil
	}
	conn.begun = true
	if _, err = conn.conn.ExecContext(ctx, s.begin()); err == nil {
		err = s.Stage.files.Copy(ctx, conn.conn, table, files, e.load)
	}
	if err == nil {
		select {
		case <-e.turn:
			return conn
		case <-ctx.Done():
		case <-time.After(longestWait):
		}
	}
	conn.Close()
	return nil
}

// finish waits for the copy, and returns its load and the session that holds its rows, or nil. Loads must rise in the
// order of their commits, or an incremental model would pass over one.
func (e *EarlyCopy) finish(state *State, plain Load) (*Conn, Load) {
	if e == nil || e.load.ID <= state.LoadID {
		e.Close()
		return nil, plain
	}
	close(e.turn)
	<-e.ended
	conn := e.conn
	e.conn = nil
	return conn, e.load
}

// Close drops the rows, unless a commit has taken them.
func (e *EarlyCopy) Close() {
	if e == nil {
		return
	}
	e.cancel()
	<-e.ended
	if e.conn != nil {
		e.conn.Close()
		e.conn = nil
	}
}
