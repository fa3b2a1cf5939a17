"""Usage: read_with_simple_salesforce.py URL SESSION OBJECT. Prints the rows as read by REST and by Bulk 2.0."""

import csv
import io
import json
import sys
import tempfile
from decimal import Decimal
from pathlib import Path
from typing import Any

from simple_salesforce import Salesforce


def canonical(value: Any, field_type: str) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if field_type in ("currency", "double", "percent", "int"):
        return format(Decimal(value).normalize(), "f")
    if field_type == "datetime":
        return str(value).removesuffix("Z").removesuffix("+0000") + "+00:00"
    if field_type == "time":
        return str(value).removesuffix("Z")
    return str(value)


def main(url: str, session: str, name: str) -> None:
    org = Salesforce(instance_url=url, session_id=session, parse_float=Decimal)
    types = {f["name"]: f["type"] for f in getattr(org, name).describe()["fields"] if f["type"] != "address"}
    soql = f"SELECT {', '.join(types)} FROM {name}"

    def rows(records: list[Any]) -> list[dict[str, str]]:
        return [{f: canonical(r[f], types[f]) for f in types if r[f] not in (None, "")} for r in records]

    bulk: list[Any] = []
    with tempfile.TemporaryDirectory() as folder:
        for page in getattr(org.bulk2, name).download(soql, folder, max_records=150, wait=0.01):
            bulk += csv.DictReader(io.StringIO(Path(page["file"]).read_bytes().decode(), newline=""))
    json.dump({"REST": rows(org.query_all(soql)["records"]), "Bulk": rows(bulk)}, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
