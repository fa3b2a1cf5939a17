"""What every patch of fakesnow needs."""

import importlib
from collections.abc import Callable
from typing import Any

from snowflake.connector.errors import ProgrammingError
from sqlglot import exp

# The package has a function of the same name, which a plain import would give.
server: Any = importlib.import_module("fakesnow.server")

Original = Callable[..., Any]


def wrap(owner: Any, name: str, replacement: Callable[..., Any]) -> None:
    """Send calls of owner.name to replacement, with the original as the first argument."""
    original = getattr(owner, name)
    setattr(owner, name, lambda *args, **kwargs: replacement(original, *args, **kwargs))


def sql_error(message: str, number: int = 2, state: str = "0A000") -> ProgrammingError:
    return ProgrammingError(msg=message, errno=number, sqlstate=state)


def duckdb_text(text: str) -> str:
    """Quote text as a DuckDB literal."""
    return exp.Literal.string(text).sql("duckdb")
