"""Snakemake, with two of its faults mended: `python -m breeding_sim.study.running.scheduler ARGUMENTS`."""

import sys
from argparse import ArgumentParser, Namespace
from typing import Any

import snakemake_executor_plugin_slurm as slurm_plugin
from snakemake.cli import args_to_api, parse_args


def _lift_default_rate_limit(options: Namespace, parser: ArgumentParser) -> None:
    """No option does this.

    Under a limit on jobs a second, every job that ends leaves a timer behind that reviews all waiting jobs
    each second. Some hundreds of those take a whole core.
    """
    limit = options.max_jobs_per_timespan
    if f"{limit.max_jobs}/{limit.timespan:g}s" == parser.get_default("max_jobs_per_timespan"):
        options.max_jobs_per_timespan = None


def _recognise_cancelled_jobs() -> None:
    """`sacct` says "CANCELLED by 1000", which the plugin takes for a running job, and awaits for ever."""
    query = slurm_plugin.query_job_status

    async def query_without_culprit(*arguments: Any) -> tuple[dict[str, str] | None, float | None]:
        states, seconds = await query(*arguments)
        return states and {job: state.partition(" ")[0] for job, state in states.items()}, seconds

    slurm_plugin.query_job_status = query_without_culprit


if __name__ == "__main__":
    parser, options = parse_args(sys.argv[1:])
    _lift_default_rate_limit(options, parser)
    _recognise_cancelled_jobs()
    sys.exit(0 if args_to_api(options, parser) else 1)
