"""ROW_COUNT and CREATED in information_schema.tables, where fakesnow has an estimate and 1970."""

from datetime import UTC, datetime

from sqlglot import Expr, exp

from snowrig.patching import duckdb_text
from snowrig.sessions import Session

TABLES = """
    SELECT table_oid, database_name, schema_name, table_name FROM duckdb_tables()
    WHERE NOT temporary AND schema_name != '_fs_information_schema'"""

created: dict[int, datetime] = {}


def note_new_tables(session: Session) -> None:
    for oid, *_ in session.connection._duck_conn.execute(TABLES).fetchall():
        created.setdefault(oid, datetime.now(UTC))


def fill_in(statement: Expr, session: Session) -> None:
    """Replace each use of fakesnow's view with one that has the true values."""
    for view in [table for table in statement.find_all(exp.Table) if table.name == "_FS_TABLES"]:
        alias = view.alias or "TABLES"
        view.set("alias", None)
        filled = exp.maybe_parse(
            f"""SELECT listed.* REPLACE (facts.row_count AS "ROW_COUNT", facts.created AS "CREATED")
            FROM {view.sql("duckdb")} AS listed JOIN (VALUES {facts(session)}) AS facts(path, row_count, created)
            ON facts.path = [listed.table_catalog, listed.table_schema, listed.table_name]""",
            dialect="duckdb",
        )
        view.replace(filled.subquery(alias))


def facts(session: Session) -> str:
    duck = session.connection._duck_conn
    rows = ["(NULL::VARCHAR[], NULL::BIGINT, NULL::TIMESTAMPTZ)"]
    for oid, *path in duck.execute(TABLES).fetchall():
        table = ".".join(exp.to_identifier(part, quoted=True).sql("duckdb") for part in path)
        (count,) = duck.execute(f"SELECT count(*) FROM {table}").fetchone()
        since = created.setdefault(oid, datetime.now(UTC))
        rows.append(f"([{', '.join(map(duckdb_text, path))}], {count}, '{since}'::TIMESTAMPTZ)")
    return ", ".join(rows)
