"""Snakemake, without its default limit on jobs a second: `python -m breeding_sim.study.scheduler ARGUMENTS`.

Under such a limit, which no option lifts, every job that ends leaves a timer behind that reviews all waiting
jobs each second. Some hundreds of those take a whole core.
"""

import sys

from snakemake.cli import args_to_api, parse_args

if __name__ == "__main__":
    parser, options = parse_args(sys.argv[1:])
    limit = options.max_jobs_per_timespan
    if f"{limit.max_jobs}/{limit.timespan:g}s" == parser.get_default("max_jobs_per_timespan"):
        options.max_jobs_per_timespan = None
    sys.exit(0 if args_to_api(options, parser) else 1)
