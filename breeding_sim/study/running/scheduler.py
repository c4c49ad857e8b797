"""Snakemake as the launcher starts it: `python -m breeding_sim.study.running.scheduler ARGUMENTS`."""

import sys
from argparse import ArgumentParser, Namespace

from snakemake.cli import args_to_api, parse_args
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

from breeding_sim.study.running.slurm import executor
from breeding_sim.study.running.slurm.submission import EXECUTOR


def _lift_default_rate_limit(options: Namespace, parser: ArgumentParser) -> None:
    """Snakemake's API takes None for no limit, but its command line has no way to say so.

    Under a limit on jobs a second, every job that ends leaves a timer behind that reviews all waiting jobs
    each second. Some hundreds of those take a whole core.
    """
    limit = options.max_jobs_per_timespan
    if f"{limit.max_jobs}/{limit.timespan:g}s" == parser.get_default("max_jobs_per_timespan"):
        options.max_jobs_per_timespan = None


if __name__ == "__main__":
    ExecutorPluginRegistry().register_plugin(EXECUTOR, executor)
    parser, options = parse_args(sys.argv[1:])
    _lift_default_rate_limit(options, parser)
    sys.exit(0 if args_to_api(options, parser) else 1)
