"""Every hot path beside its baseline, in CPU seconds of one thread.

    python benchmarks [PART ...]

The parts are replicate, kernels, accuracy, short-cuts and real-data; by default all. Stan is timed if it is
installed, and BGLR and rrBLUP if Rscript has them. The real data need BREEDING_SIM_REFERENCE_DATA.
"""

import argparse
from functools import cache

import accuracy
import kernels
import real_data
import replicate
import short_cuts
from machine import reference_scale
from threadpoolctl import threadpool_limits
from wheat import Wheat

from breeding_sim.process import tune_process


def main() -> None:
    wheat = cache(Wheat)
    parts = {
        "replicate": lambda: replicate.report(wheat()),
        "kernels": lambda: kernels.report(wheat()),
        "accuracy": lambda: accuracy.report(wheat()),
        "short-cuts": short_cuts.report,
        "real-data": real_data.report,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART")
    chosen = parser.parse_args().parts or list(parts)
    if unknown := set(chosen) - set(parts):
        parser.error(f"there is no part {', '.join(unknown)}")
    tune_process()
    with threadpool_limits(1):
        reference_scale()
        for name in chosen:
            print(f"\n== {name}", flush=True)
            parts[name]()


if __name__ == "__main__":
    main()
