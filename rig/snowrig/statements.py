"""Run one statement: in its turn, in its transaction, and by hand where fakesnow has no way."""

import math
import re
from typing import Any

import sqlglot
from fakesnow import variables
from fakesnow.cursor import FakeSnowflakeCursor as Cursor
from snowflake.connector.errors import ProgrammingError

from snowrig import catalog, sessions, stages
from snowrig.patching import Original, sql_error, wrap

LEADING_COMMENTS = re.compile(r"\A(?:\s+|/\*.*?\*/|--[^\n]*)*", re.DOTALL)
READS = {"SELECT", "WITH", "SHOW", "DESCRIBE", "DESC", "PUT", "LIST", "LS", "REMOVE", "RM"}
DDL = {"CREATE", "ALTER", "DROP", "COMMENT", "GRANT", "REVOKE"}
IGNORED = re.compile(r'GRANT\b|REVOKE\b|USE\s+(ROLE|WAREHOUSE)\b|ALTER\s+\w+\s+\S+\s+ALTER\s+"[^"]+"\s+COMMENT\b', re.I)
ALTER_SESSION = re.compile(r"ALTER\s+SESSION\b", re.IGNORECASE)
SETTING = re.compile(r"(\w+)\s*=\s*(?:'([^']*)'|(\w+))")
DROP_COLUMNS = re.compile(r"(ALTER\s+TABLE\s+\S+\s+DROP\s+COLUMN)\s([^;/]+)", re.IGNORECASE)
SUCCESS = "SELECT 'Statement executed successfully.' AS status"


def install() -> None:
    wrap(Cursor, "execute", execute)
    # fakesnow takes '$name' for a session variable even inside a literal or a comment.
    variables.Variables.inline_variables = lambda _, sql: sql


def execute(original: Original, cursor: Cursor, sql: str, *args: Any, **kwargs: Any) -> None:
    if not kwargs.get("server"):  # one of fakesnow's own statements
        original(cursor, sql, *args, **kwargs)
        return
    session = sessions.of(cursor)
    session.idle_since = math.inf
    try:
        dispatch(original, cursor, LEADING_COMMENTS.sub("", sql), kwargs["binding_params"])
    except Exception as error:
        session.undo_failed_statement()
        if isinstance(error, ProgrammingError):
            raise
        raise sql_error(f"{type(error).__name__}: {error}") from error
    finally:
        session.finish_statement()


def dispatch(original: Original, cursor: Cursor, sql: str, row: Any) -> None:
    session = sessions.of(cursor)
    verb = re.split(r"\W", sql.lstrip("( \n"), maxsplit=1)[0].upper()

    def run(statement: str = sql, on: Cursor = cursor) -> None:
        original(on, statement, binding_params=row, server=True)

    def answer(query: str = SUCCESS) -> None:
        cursor._execute(sqlglot.parse_one(query, read="duckdb"))

    if verb in ("COMMIT", "ROLLBACK"):
        session.end(commit=verb == "COMMIT")
        return answer()
    if session.aborted:
        raise sql_error("Your transaction was aborted by an earlier error.", 670, "57014")
    if ALTER_SESSION.match(sql):
        for name, text, word in SETTING.findall(sql):
            session.set_parameter(name, text or word)
        return answer()
    if listing := stages.list_or_remove(cursor, sql):
        return answer(listing)
    if verb in READS:
        return run()

    session.take_turn()
    if verb in ("BEGIN", "START"):
        session.begin()
        return answer()
    if verb in DDL:
        session.end(commit=True)
    if IGNORED.match(sql) or stages.drop(cursor, sql):
        return answer()
    if drop := DROP_COLUMNS.match(sql):  # DuckDB drops one column at a time.
        for column in drop[2].split(","):
            run(f"{drop[1]} {column}")
        return None

    run()
    if session.journal is not None:
        session.journal.append(lambda: run(on=session.connection.cursor()))
    if verb == "CREATE":
        catalog.note_new_tables(session)
    if verb == "MERGE":  # Drivers add up the counts, so one column will do.
        answer(f'SELECT {cursor._arrow_table[0][0]} AS "number of rows inserted"')
    return None
