// Package postgres is all that sf2dbt knows of PostgreSQL 16 and later: a server that many runs share.
//
// It connects as libpq would, and no error holds the password. A session does not depend on the server's defaults
// for time zone, date style or isolation. It needs no extension, and no privilege beyond its own schema.
package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"sf2dbt/internal/config"
	"sf2dbt/internal/warehouse"
)

const (
	d = Dialect
	// oldestVersion is the first that has pg_input_is_valid.
	oldestVersion = 16
	// mostSessions leaves others most of a server's usual 100. It is well above those that a run holds for long.
	mostSessions = 24
	// connectTime stands where libpq would wait for ever.
	connectTime = 30 * time.Second
)

// Settings say how to connect. What they leave out comes from libpq's variables and files.
type Settings struct {
	// Keys are libpq's, such as host and sslmode. The password is not among them, since errors may quote them.
	Keys     map[string]string
	Password string
	// Role is taken on after signing in.
	Role string
	// Command labels the sessions in pg_stat_activity.
	Command string
}

var keyValueEscaper = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

// config reads what libpq would, and connects to nothing.
func (s Settings) config() (*pgx.ConnConfig, error) {
	pairs := warehouse.Map(slices.Sorted(maps.Keys(s.Keys)), func(key string) string {
		return key + "='" + keyValueEscaper.Replace(s.Keys[key]) + "'"
	})
	c, err := pgx.ParseConfig(strings.Join(pairs, " "))
	if err != nil {
		return nil, config.Errorf("", 0, "the PostgreSQL connection: %v\n"+
			"Correct it under warehouse:, in the dbt profile or in the PG variables (docs/postgres.md)", err)
	}
	if c.Database == "" {
		return nil, config.Errorf("", 0, "warehouse.database is not set\n"+
			"Set it under warehouse:, or name a dbt_target that has it (docs/postgres.md)")
	}
	if s.Password != "" {
		c.Password = s.Password
	}
	if c.ConnectTimeout == 0 {
		c.ConnectTimeout = connectTime
	}
	if c.RuntimeParams["application_name"] == "" {
		c.RuntimeParams["application_name"] = strings.TrimSpace("sf2dbt " + s.Command)
	}
	c.RuntimeParams["client_encoding"] = "UTF8"
	c.DefaultQueryExecMode = pgx.QueryExecModeExec // no statement is sent twice, so none is worth preparing
	return c, nil
}

// readySession uses SET, since a pooler refuses most settings at sign-in.
//   - A commit must outlive a crash of the server, or a push would insert its rows again.
//   - The server must notice a client that is gone, so that its locks go too.
//   - Compiling the expressions of a wide object takes longer than running them.
const readySession = `set timezone = 'UTC'; set datestyle = 'ISO, YMD'; set extra_float_digits = 1;
set standard_conforming_strings = on; set default_transaction_isolation = 'read committed';
set tcp_keepalives_idle = 30; set tcp_keepalives_interval = 10; set tcp_keepalives_count = 3; set jit = off;
select set_config('synchronous_commit', 'on', false) where current_setting('synchronous_commit') = 'off';
do $$ begin set idle_session_timeout = 0; set client_connection_check_interval = '1s';
  exception when invalid_parameter_value or undefined_object then null; end $$;
do $$ begin set default_toast_compression = lz4;
  exception when invalid_parameter_value or undefined_object then null; end $$`

// A Driver is a pool of sessions in one database.
type Driver struct {
	db       *sql.DB
	database string
	witness
}

var _ warehouse.Witness = (*Driver)(nil)

// Open signs in, and refuses a server that could not hold the records exactly.
func Open(ctx context.Context, s Settings) (*Driver, error) {
	c, err := s.config()
	if err != nil {
		return nil, err
	}
	ready := readySession
	if s.Role != "" { // dbt does not quote it either
		ready += "; select set_config('role', (parse_ident(" + d.Literal(s.Role) + "))[1], false)"
	}
	v := &Driver{db: stdlib.OpenDB(*c, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, ready)
		if err != nil {
			_ = conn.Close(ctx)
		}
		return err
	}))}
	v.db.SetMaxOpenConns(mostSessions)
	v.db.SetMaxIdleConns(mostSessions)
	v.pool, v.sessions = v.db, map[string]*sql.Conn{}
	if err := v.checkServer(ctx); err != nil {
		_ = v.Close()
		return nil, fmt.Errorf("%s: %w", d.Name(), err)
	}
	return v, nil
}

func (v *Driver) checkServer(ctx context.Context) error {
	const query = "select current_database(), current_setting('server_version_num')::int / 10000, " +
		"current_setting('server_encoding')"
	var version int
	var encoding string
	switch err := v.db.QueryRowContext(ctx, query).Scan(&v.database, &version, &encoding); {
	case err != nil:
		return v.Explain(err)
	case version < oldestVersion:
		return fmt.Errorf("the server is PostgreSQL %d, and the models' casts need %d\nUpgrade it", version, oldestVersion)
	case encoding != "UTF8":
		return fmt.Errorf("the database %s has the encoding %s, which cannot hold all of Salesforce's text\n"+
			"Use one that was made with: CREATE DATABASE <name> ENCODING 'UTF8' TEMPLATE template0;", v.database, encoding)
	}
	return v.checkSessions(ctx)
}

// checkSessions refuses a pooler that lends a session for one transaction at a time, since a run would then read the
// temporary tables of another. Such a pooler gives two clients one session, or one client two.
func (v *Driver) checkSessions(ctx context.Context) error {
	first, err := v.db.Conn(ctx)
	if err != nil {
		return v.Explain(err)
	}
	defer func() { _ = first.Close() }()
	const query = "select pg_backend_pid()"
	var announced, own, other, again uint32
	err = errors.Join(first.QueryRowContext(ctx, query).Scan(&own), withPgConn(first, func(conn *pgconn.PgConn) error {
		announced = conn.PID()
		return nil
	}))
	if err == nil && announced == own {
		return nil // there is no pooler
	}
	err = cmp.Or(err, v.db.QueryRowContext(ctx, query).Scan(&other), first.QueryRowContext(ctx, query).Scan(&again))
	switch {
	case err != nil:
		return v.Explain(err)
	case own == other || own != again:
		return errors.New("a pooler shares its sessions among clients, and sf2dbt needs its own for temporary tables\n" +
			"Set warehouse.host and warehouse.port to the server itself, or to a pool in session mode")
	}
	return nil
}

// withPgConn lends the library's own connection, which has what database/sql lacks.
func withPgConn(session *sql.Conn, work func(*pgconn.PgConn) error) error {
	return session.Raw(func(conn any) error { return work(conn.(*stdlib.Conn).Conn().PgConn()) })
}

// DB implements warehouse.Driver.
func (v *Driver) DB() *sql.DB { return v.db }

// Traits implements warehouse.Driver. A commit costs little, so batches are small and the server starts early.
func (v *Driver) Traits() warehouse.Traits {
	return warehouse.Traits{
		Database: v.database, Writers: 4, PagesAhead: 8, EarlyCopies: 4,
		BatchBytes: func(int64) int64 { return 32 << 20 },
	}
}

// deadlockTries is how often work is run that the server keeps choosing as the loser of a deadlock.
const deadlockTries = 3

// WithRoom implements warehouse.Driver. The server finds its own room, but may roll work back to end a deadlock.
func (*Driver) WithRoom(_ context.Context, _ warehouse.Size, work func() error) error {
	for try := 1; ; try++ {
		if err := work(); code(err) != deadlock || try == deadlockTries {
			return err
		}
	}
}

// Close implements warehouse.Driver.
func (v *Driver) Close() error {
	v.endAll()
	return v.db.Close()
}
