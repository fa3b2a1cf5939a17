"""Usage: measure.py REPORT COMMAND... Runs the command and writes what it cost to REPORT, as JSON.

On Linux a process's peak memory starts at its parent's, so the parent has to be small.
"""

import os
import signal
import sys
import time

MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


def main(report: str, *command: str) -> int:
    started = time.perf_counter()
    child = os.posix_spawn(command[0], command, os.environ)
    signal.signal(signal.SIGTERM, lambda number, _: os.kill(child, number))
    _, status, usage = os.wait4(child, 0)
    wall = time.perf_counter() - started
    cpu, peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * MAXRSS_BYTES / 1e6
    with open(report, "w") as file:
        file.write(f'{{"Wall": {wall}, "CPU": {cpu}, "PeakMB": {peak}}}')
    return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
