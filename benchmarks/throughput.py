"""What `breeding-sim run wheat` really costs, on one core and on two. Run it on an idle machine.

    python benchmarks/throughput.py DIR [--replicates 100]

The study in DIR is started if need be, and then grown twice by that many replicates. Each growth is the
whole command: planning, starting jobs, simulating, fitting, writing, and the report.
"""

import argparse
from pathlib import Path

from machine import COMMAND, Usage, reference_scale, usage_of

from breeding_sim.study.score_files import load_scores


def run(out: Path, replicates: int, cores: int) -> Usage:
    options = ["--out", str(out), "--replicates", str(replicates), "--cores", str(cores)]
    return usage_of([*COMMAND, "run", "wheat", *options], Path())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path, metavar="DIR")
    parser.add_argument("--replicates", type=int, default=100)
    options = parser.parse_args()
    out, step = options.out, options.replicates
    if not (out / "scores.parquet").exists():
        print(f"The bank of chromosomes, and one replicate: {run(out, 1, 2)}")
    done, scale, usages = int(load_scores(out)["replicate"].max()), reference_scale(), []
    for cores in (1, 2):
        usages.append(usage := run(out, done + cores * step, cores))
        each = usage.cpu_seconds / step
        print(
            f"{step} more on {cores}: {usage}; {each:.2f} CPU s a replicate, scaled {each * scale:.2f}",
            flush=True,
        )
    print(f"Two cores give {usages[0].wall_seconds / usages[1].wall_seconds:.2f} times one.")


if __name__ == "__main__":
    main()
