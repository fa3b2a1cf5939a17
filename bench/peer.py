"""The peers that sf2dbt is timed beside. Each fills a table per object in a DuckDB file.

Usage: peer.py script DATABASE URL SESSION OBJECT...
       peer.py read_csv DATABASE OBJECT FIELDS_JSON PAGE...
"""

import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import duckdb

OBJECTS_AT_ONCE = 8
TYPES = {"boolean": "boolean", "int": "bigint", "date": "date", "datetime": "timestamp"}

Field = dict[str, Any]


def column_type(field: Field) -> str:
    if field["type"] in ("currency", "double", "percent"):
        return f"decimal({field['precision']}, {field['scale']})"
    return TYPES.get(field["type"], "varchar")


def load(database: duckdb.DuckDBPyConnection, name: str, fields: list[Field], pages: list[str]) -> None:
    database.cursor().execute(
        f"""create or replace table "{name}" as from read_csv(
            $pages, columns = $columns, header = true, auto_detect = false, quote = '"', escape = '"')""",
        {"pages": pages, "columns": {field["name"]: column_type(field) for field in fields}},
    )


def script(database: duckdb.DuckDBPyConnection, url: str, session: str, *names: str) -> None:
    """Reload every object through Bulk API 2.0."""
    from simple_salesforce import Salesforce  # read_csv must not pay for this import

    org = Salesforce(instance_url=url, session_id=session)

    def reload(name: str) -> None:
        fields = getattr(org, name).describe()["fields"]
        soql = f"SELECT {', '.join(field['name'] for field in fields)} FROM {name}"
        with tempfile.TemporaryDirectory() as folder:
            pages = getattr(org.bulk2, name).download(soql, folder, wait=0.1)
            load(database, name, fields, [page["file"] for page in pages])

    with ThreadPoolExecutor(OBJECTS_AT_ONCE) as pool:
        list(pool.map(reload, names))


def main(peer: str, path: str, *args: str) -> None:
    with duckdb.connect(path, config={"autoinstall_known_extensions": False}) as database:
        if peer == "script":
            script(database, *args)
        else:
            name, fields, *pages = args
            load(database, name, json.loads(fields), pages)


if __name__ == "__main__":
    main(*sys.argv[1:])
