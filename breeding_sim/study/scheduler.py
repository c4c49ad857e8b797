"""Snakemake, tied to the life of the launcher: `python -m breeding_sim.study.scheduler ARGUMENTS`.

The launcher starts this as the leader of a new process group, and holds its standard input open. However
the launcher ends, even by `kill -9`, the pipe closes and every job is stopped.
"""

import os
import signal
import sys
import threading
import time

GRACE_SECONDS = 20  # for a cluster executor to cancel its jobs


def _stop_group_when_input_closes() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.killpg(os.getpid(), signal.SIGINT)
    time.sleep(GRACE_SECONDS)
    os.killpg(os.getpid(), signal.SIGKILL)


def _run_snakemake(arguments: list[str]) -> bool:
    from snakemake.cli import args_to_api, parse_args

    parser, options = parse_args(arguments)
    # Under a limit on jobs a second, which no option lifts, every job that ends leaves a timer behind that
    # reviews all waiting jobs each second. Some hundreds of those take a whole core.
    limit = options.max_jobs_per_timespan
    if f"{limit.max_jobs}/{limit.timespan:g}s" == parser.get_default("max_jobs_per_timespan"):
        options.max_jobs_per_timespan = None
    return args_to_api(options, parser)


if __name__ == "__main__":
    # A shell starts background commands with SIGINT ignored, and the jobs would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_stop_group_when_input_closes, daemon=True).start()

    sys.exit(0 if _run_snakemake(sys.argv[1:]) else 1)
