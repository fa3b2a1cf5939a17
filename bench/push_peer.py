"""The peers of `sf2dbt push`. Each updates an object from a DuckDB table, with simple-salesforce's Bulk 2.0 client.

Usage: push_peer.py records|csv DATABASE TABLE URL SESSION OBJECT

`records` fetches the rows and hands them over, as most scripts do. `csv` has DuckDB write the file.
"""

import sys
import tempfile
from datetime import datetime
from pathlib import Path
from typing import Any

import duckdb
from simple_salesforce import Salesforce

DATETIME = "%Y-%m-%dT%H:%M:%SZ"
NULL = "#N/A"
BATCH = 100_000  # left to itself, the client cuts uploads that it then finds too large


def cell(value: Any) -> Any:
    if value is None:
        return NULL
    return value.isoformat() + "Z" if isinstance(value, datetime) else value


def main(way: str, path: str, table: str, url: str, session: str, name: str) -> None:
    bulk = getattr(Salesforce(instance_url=url, session_id=session).bulk2, name)
    with duckdb.connect(path, config={"autoinstall_known_extensions": False}) as database:
        if way == "records":
            rows = database.execute(f"select * from {table}")
            names = [column[0] for column in rows.description]
            records = [dict(zip(names, map(cell, row), strict=True)) for row in rows.fetchall()]
            jobs = bulk.update(records=records, batch_size=BATCH, wait=0.1)
        else:
            with tempfile.TemporaryDirectory() as folder:
                file = Path(folder, "rows.csv")
                database.execute(f"copy {table} to '{file}' (nullstr '{NULL}', timestampformat '{DATETIME}')")
                jobs = bulk.update(csv_file=str(file), batch_size=BATCH, wait=0.1)
    if any(job["numberRecordsFailed"] for job in jobs):
        sys.exit(f"rows were rejected: {jobs}")


if __name__ == "__main__":
    main(*sys.argv[1:])
