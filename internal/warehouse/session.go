package warehouse

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"sync"
)

// OneSession returns a Store whose statements each see what its earlier ones committed, and a function to end it.
// On a warehouse with a Meter, a session may for a moment miss the commit of another, so all take the same one.
func (s *Store) OneSession() (*Store, func()) {
	if s.Traits.Meter == nil {
		return s, func() {}
	}
	one, pinned := *s, &pinnedSession{pool: s.database.driver.DB()}
	one.bind(pinned)
	return &one, pinned.close
}

// A pinnedSession is taken from the pool at its first statement, and again if it has been lost.
type pinnedSession struct {
	pool *sql.DB
	mu   sync.Mutex
	conn *sql.Conn
}

func (p *pinnedSession) get(ctx context.Context) (_ *sql.Conn, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.conn == nil || p.conn.Raw(func(any) error { return nil }) != nil {
		p.conn, err = p.pool.Conn(ctx)
	}
	return p.conn, err
}

func (p *pinnedSession) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.conn != nil {
		_ = p.conn.Close()
	}
}

func (p *pinnedSession) ExecContext(ctx context.Context, statement string, args ...any) (sql.Result, error) {
	conn, err := p.get(ctx)
	if err != nil {
		return nil, err
	}
	return conn.ExecContext(ctx, statement, args...)
}

func (p *pinnedSession) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	conn, err := p.get(ctx)
	if err != nil {
		return nil, err
	}
	return conn.QueryContext(ctx, query, args...)
}

// A DB is the pool of sessions, or the one that OneSession has pinned.
type DB struct{ Runner }

// Conn takes a session until it is closed.
func (db DB) Conn(ctx context.Context) (*Conn, error) {
	take := db.store.database.driver.DB().Conn
	session, pinned := db.on.(*pinnedSession)
	if pinned {
		take = session.get
	}
	conn, err := take(ctx)
	if err != nil {
		return nil, db.store.explain(ctx, err)
	}
	return &Conn{Runner: Runner{store: db.store, on: conn}, conn: conn, pinned: pinned}, nil
}

// WithConn lends one session to work.
func (db DB) WithConn(ctx context.Context, work func(*Conn) error) error {
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return work(conn)
}

// A Conn is one session, which has its own temporary tables. One goroutine uses it.
type Conn struct {
	Runner
	conn   *sql.Conn
	pinned bool
	begun  bool // by an EarlyCopy, whose transaction the next Transact takes over
}

// Close returns the session to the pool.
func (c *Conn) Close() {
	if c.begun {
		c.abandon()
	}
	if !c.pinned {
		_ = c.conn.Close()
	}
}

// abandon closes a session whose transaction may still be open, so that no later commit keeps half of some work.
func (c *Conn) abandon() { _ = c.conn.Raw(func(any) error { return driver.ErrBadConn }) }

// dropTemporary ignores a failure, since the table goes with the session at the latest.
func (c *Conn) dropTemporary(ctx context.Context, table string) {
	_ = c.ExecAll(ctx, "drop table if exists "+table)
}
