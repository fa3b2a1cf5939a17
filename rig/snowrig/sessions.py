"""Sessions and their transactions.

DuckDB fails the second writer of a row, where Snowflake makes it wait. So one session writes at a time.
"""

import math
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from fakesnow.conn import FakeSnowflakeConnection

from snowrig.patching import duckdb_text, server

# Snowflake aborts a transaction that blocks another after 5 idle minutes.
IDLE_ABORT_SECONDS = 5

turn = threading.Condition()
writer: "Session | None" = None


@dataclass(eq=False)
class Session:
    connection: FakeSnowflakeConnection
    context: dict[str, str | None]  # the values of CURRENT_ROLE() and its kin
    abort_on_error: bool = False
    temporary_names: set[str] = field(default_factory=set)
    idle_since: float = math.inf
    # The open transaction's writes, to be replayed; None outside a transaction.
    journal: list[Callable[[], object]] | None = None
    aborted: bool = False

    def set_parameter(self, name: str, value: object) -> None:
        match name.upper():
            case "TIMEZONE":
                self.connection._duck_conn.execute(f"SET SESSION TimeZone = {duckdb_text(str(value))}")
            case "TRANSACTION_ABORT_ON_ERROR":
                self.abort_on_error = str(value).lower() == "true"

    def take_turn(self) -> None:
        global writer
        with turn:
            while writer is not None and writer is not self:
                logged_out = writer.connection not in list(server.sessions.values())
                if logged_out or time.monotonic() - writer.idle_since > IDLE_ABORT_SECONDS:
                    writer.connection.close()
                    break
                turn.wait(0.05)
            writer = self

    def finish_statement(self) -> None:
        global writer
        self.idle_since = time.monotonic()
        with turn:
            if writer is self and self.journal is None:
                writer = None
                turn.notify_all()

    def begin(self) -> None:
        if self.journal is None:
            self.connection._duck_conn.begin()
            self.journal = []

    def end(self, *, commit: bool) -> None:
        if self.journal is not None:
            commit = commit and not self.aborted
            self.journal, self.aborted = None, False
            self.connection._duck_conn.execute("COMMIT" if commit else "ROLLBACK")

    def undo_failed_statement(self) -> None:
        """Snowflake undoes only the failed statement. DuckDB has no savepoints, so redo the others."""
        if self.journal is None or self.connection.is_closed():
            return
        if self.abort_on_error:
            self.aborted = True
            return
        self.connection._duck_conn.execute("ROLLBACK; BEGIN")
        for write in self.journal:
            write()


def start(connection: FakeSnowflakeConnection, query: Mapping[str, str], login: dict[str, Any]) -> None:
    names = {
        "ROLE": query.get("roleName") or "PUBLIC",
        "WAREHOUSE": query.get("warehouse"),
        "USER": login.get("LOGIN_NAME"),
        "ACCOUNT": login.get("ACCOUNT_NAME"),
    }
    session = Session(connection, {f"CURRENT_{kind}": name.upper() if name else None for kind, name in names.items()})
    # A new account's time zone, so that SQL which counts on UTC gives wrong answers here too.
    for name, value in {"TIMEZONE": "America/Los_Angeles", **login["SESSION_PARAMETERS"]}.items():
        session.set_parameter(name, value)
    connection.rig_session = session


def of(cursor: Any) -> Session:
    return cursor._conn.rig_session
