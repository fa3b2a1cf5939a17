"""Run dbt's own command line, with less garbage collection: start-up is mostly imports that free nothing."""

import gc

gc.set_threshold(1_000_000, 100, 100)

from dbt.cli.main import cli  # noqa: E402

try:
    cli(prog_name="dbt")
finally:
    gc.freeze()
