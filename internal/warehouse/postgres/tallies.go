package postgres

import (
	"time"

	"sf2dbt/internal/warehouse"
)

// PostgreSQL counts a table by reading it, and every run asks for the count of every raw table. So talliesTable keeps
// the figures: each commit adds its rows, and after any other change a trigger voids them until a run has counted.
const (
	talliesTable = "sf_tallies"
	voidTally    = "sf_void_tally" // the trigger and its function
	// ownTransaction is a setting that tells the trigger of sf2dbt's own inserts.
	ownTransaction = "sf2dbt.keeps_tallies"
)

// tallyHolds tests a row of the tallies, s, against the table that it is about. A table that was put in another's
// place has another oid, and tallies from a backup have another last load.
const tallyHolds = `s.table_oid = {oid}
  and s.load_id = (select coalesce(max(_load_id), 0) from {table})
  and exists (select from pg_catalog.pg_trigger
    where tgrelid = s.table_oid and tgname = '` + voidTally + `' and tgenabled = 'A')`

// The second branch runs only if the first has no row.
const tallyQuery = `select * from (
  select row_count, load_id, newest from {tallies} as s where {holds}
  union all {count}
) as tally limit 1`

func tally(_, schema, name string) string {
	table := d.Quote(schema, name)
	holds := warehouse.Fill(tallyHolds, blanks{"oid": d.Literal(table) + "::regclass", "table": table})
	return warehouse.Fill(tallyQuery, blanks{
		"tallies": d.Quote(schema, talliesTable), "holds": holds, "count": warehouse.CountingTally(table),
	})
}

// A tally that was not of the load before is wrong already, and must stay out of date.
const addRows = `update {tallies}
set row_count = row_count + {rows}, load_id = {load}, newest = greatest(newest, {newest})
where table_oid = {table}::regclass and load_id = {before}`

func addToTally(schema, table string, a warehouse.Addition) string {
	newest, _ := time.Parse(time.RFC3339, a.NewestStamp) // rows without a stamp give NULL
	return warehouse.Fill(addRows, blanks{
		"tallies": d.Quote(schema, talliesTable), "table": d.Literal(d.Quote(schema, table)),
		"rows": a.Rows, "load": a.LoadID, "before": a.AfterLoad, "newest": warehouse.SQL{Dialect: d}.Timestamp(newest),
	})
}

const voidTallyBody = `begin
  if (tg_op <> 'INSERT' or current_setting('` + ownTransaction + `', true) is distinct from 'on')
    and to_regclass({tallies name}) is not null then
    update {tallies} set table_oid = null where table_oid = tg_relid;
  end if;
  return null;
end`

const createTallies = `begin
  if to_regclass({tallies name}) is null or to_regproc({function name}) is null then
    {take turns}
    create table if not exists {tallies} (
      table_name varchar primary key, table_oid oid, row_count bigint, load_id bigint, newest timestamp);
    create or replace function {function}() returns trigger language plpgsql as {body};
  end if;
end`

// countAnew gives each raw table whose tally does not hold its indexes, its trigger and its figures. It passes over
// one that is in use or is another role's, which is then counted at every run.
const countAnew = `declare
  t record;
  holds boolean;
begin
  for t in
    select c.oid, c.oid::regclass as name, c.relname from pg_catalog.pg_class as c
    where c.relnamespace = {schema name}::regnamespace and c.relkind = 'r' and ({chosen})
  loop begin
    execute format({holds}, t.oid, t.name, {tallies name}) into holds;
    continue when holds;
    execute format('lock table %s in share row exclusive mode nowait', t.name);
    if not exists (select from pg_catalog.pg_index where indrelid = t.oid) then
      execute format('alter table %1$s alter _id type varchar collate "C";
        create index on %1$s (_id, _load_id desc); create index on %1$s (_load_id)', t.name);
    end if;
    if not exists (select from pg_catalog.pg_trigger
      where tgrelid = t.oid and tgfoid = {function name}::regproc and tgname = '{trigger}' and tgenabled = 'A') then
      execute format('create or replace trigger {trigger} after insert or update or delete or truncate on %1$s
          execute function %2$s();
        alter table %1$s enable always trigger {trigger}', t.name, {function name});
    end if;
    delete from {tallies} where table_name = t.relname or table_oid = t.oid;
    execute format({insert}, t.oid, t.name, t.relname, {tallies name});
  exception when lock_not_available or insufficient_privilege or undefined_table or undefined_column then null;
  end; end loop;
end`

// restoreTallies returns the statements that put right the tallies of a schema's raw tables.
func restoreTallies(schema string) string {
	return upkeep(schema, "c.relname in (select table_name from "+d.Quote(schema, talliesTable)+") or c.oid in "+
		"(select tgrelid from pg_catalog.pg_trigger where tgname = '"+voidTally+"')")
}

// adoptRawTable is restoreTallies for one new table.
func adoptRawTable(schema, name string) string {
	return upkeep(schema, "c.relname = "+d.Literal(d.Fold(name)))
}

// upkeep takes a condition on pg_class, as c, that chooses the tables.
func upkeep(schema, chosen string) string {
	tallies, function := d.Quote(schema, talliesTable), d.Quote(schema, voidTally)
	holds := warehouse.Fill(tallyHolds, blanks{"oid": "%1$s::oid", "table": "%2$s"})
	names := blanks{
		"tallies": tallies, "tallies name": d.Literal(tallies), "function": function, "function name": d.Literal(function),
		"schema name": d.Literal(d.Quote(schema)), "take turns": takeTurns, "chosen": chosen, "trigger": voidTally,
		"holds":  d.Literal("select exists (select from %3$s as s where " + holds + ")"),
		"insert": d.Literal("insert into %4$s select %3$L, %1$s, * from (" + warehouse.CountingTally("%2$s") + ") as a"),
	}
	names["body"] = d.Literal(warehouse.Fill(voidTallyBody, names))
	return anonymous(warehouse.Fill(createTallies, names)) + ";\n" + anonymous(warehouse.Fill(countAnew, names))
}

// blanks are the arguments of warehouse.Fill.
type blanks = map[string]any
