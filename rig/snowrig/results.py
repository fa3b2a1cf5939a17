"""Put results on the wire as Snowflake does."""

import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from fakesnow import arrow

from snowrig import variant
from snowrig.patching import Original, server, wrap


def install() -> None:
    wrap(arrow, "timestamp_to_sf_struct", timestamps)
    wrap(server, "to_sf", unmark_numbers)
    wrap(server, "JSONResponse", error_response)


def error_response(original: Original, body: dict[str, Any], status_code: int = 200) -> Any:
    if message := body.get("message"):  # The driver adds the code itself.
        body["message"] = re.sub(r"^\d{6} \(\w{5}\): ", "", message)
    # Drivers retry a 500 for minutes. Snowflake reports SQL errors with a 200.
    return original(body, 200 if status_code == 500 else status_code)


def timestamps(original: Original, column: pa.ChunkedArray) -> pa.StructArray:
    """fakesnow knows only UTC, and sends NULL as 1970."""
    if column.type.tz:
        column = column.cast(pa.timestamp(column.type.unit, "UTC"))
    encoded = original(column)
    nulls = column.is_null().combine_chunks()
    return pa.StructArray.from_arrays(encoded.flatten(), fields=list(encoded.type), mask=nulls)


def unmark_numbers(original: Original, table: pa.Table, columns: list[dict[str, Any]]) -> pa.Table:
    for i, column in enumerate(columns):
        if column["type"] == "variant":
            text = pc.replace_substring_regex(table.column(i), variant.MARKED_NUMBER, r"\1")
            table = table.set_column(i, column["name"], text)
    return original(table, columns)
