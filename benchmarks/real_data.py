"""CPU seconds of the full posterior on real data, with the relationship matrices given, beside the peers'.

BGLR and rrBLUP are timed in the same run, on the same matrices, if Rscript has them:

    micromamba create -p renv -c conda-forge r-bglr r-rrblup    # then add renv/bin to PATH

Recorded figures come from another machine, and are scaled to this one by one eigendecomposition.
"""

import os
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import reference_data
from machine import reference_scale
from reference_data import MOUSE_WEIGHT

from breeding_sim.data.dataset import Dataset
from breeding_sim.engines.estimators import estimator_for, prepare
from breeding_sim.model.methods import Method, resolve_method
from breeding_sim.model.model import build_model

BGLR_ITERATIONS = 300
SOMMER, BGLR, RRBLUP = "sommer 4.3.7, REML", "BGLR 1.1.4, per 1000 iterations", "rrBLUP 4.6.3, REML"


@dataclass(frozen=True)
class Case:
    folder: str
    method: str
    columns: dict[str, Any]
    recorded: dict[str, float]  # CPU seconds on a 2.6 GHz Xeon with one thread
    peers: list[str] = field(default_factory=lambda: ["BGLR"])


CASES = (
    Case("maize_hybrids", "ADX-tree-expert", {"trait": "grain_yield"}, {SOMMER: 8.5, BGLR: 12.2}),
    Case("mice", "A-tree-expert", MOUSE_WEIGHT | {"random": ["cage", "month"]}, {SOMMER: 20.9, BGLR: 12.7}),
    Case("sorghum_hybrids", "ADX-tree-expert", {"trait": "biomass", "random": ["trial"]}, {SOMMER: 29.9}),
    Case("mice", "A-tree-expert", MOUSE_WEIGHT, {RRBLUP: 4.6}, ["rrBLUP", "BGLR"]),
)


def write_for_r(method: Method, data: Dataset, folder: Path) -> None:
    """The same model over records: a kernel for each genetic term, and an incidence matrix for each other."""
    np.savetxt(folder / "response.txt", data.records.response)
    data.records.fixed.tofile(folder / "fixed.bin")
    for number, term in enumerate(build_model(method, data).terms):
        if term.relationship is None:
            np.eye(term.size)[term.level].tofile(folder / f"incidence-{number}.bin")
        else:
            term.relationship[np.ix_(term.level, term.level)].tofile(folder / f"kernel-{number}.bin")


def run_r(rscript: str, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    return subprocess.run([rscript, *arguments], env=one_thread, capture_output=True, text=True)


def time_peer(rscript: str | None, peer: str, folder: Path) -> str:
    if rscript is None or run_r(rscript, "-e", f"library({peer})").returncode:
        return f"{peer} here: not timed, as there is no Rscript that has it"
    result = run_r(rscript, Path(__file__).with_suffix(".R"), folder, peer, str(BGLR_ITERATIONS))
    if result.returncode:
        raise RuntimeError(result.stderr)
    set_up, fit = map(float, result.stdout.split()[-2:])
    if peer == "BGLR":
        return (
            f"BGLR here: {1000 * fit / BGLR_ITERATIONS:.1f} per 1000 iterations, after {set_up:.1f} of set-up"
        )
    return f"{peer} here, REML: {fit:.1f}"


def run_case(case: Case, rscript: str | None) -> None:
    method = resolve_method(case.method)
    data = reference_data.load(case.folder, terms=method.terms, **case.columns)
    estimator, scale = estimator_for(method), 1 / reference_scale()
    prepare([method])
    start = time.process_time()
    fit = estimator.fit(data, rng=np.random.default_rng(1))
    seconds = time.process_time() - start

    terms = " + ".join(term.name for term in build_model(method, data).terms)
    print(f"{case.folder}, {len(data.records)} records: {terms}")
    print(f"  {case.method}: {seconds:.1f} ({fit.status}), or {seconds / scale:.1f} on the recording machine")
    for peer, recorded in case.recorded.items():
        print(f"  {peer}: {recorded} recorded, or {recorded * scale:.1f} scaled to here")
    with tempfile.TemporaryDirectory() as exchange:
        write_for_r(method, data, Path(exchange))
        for peer in case.peers:
            print(f"  {time_peer(rscript, peer, Path(exchange))}", flush=True)


def report() -> None:
    if not reference_data.is_there():
        print("Not timed: BREEDING_SIM_REFERENCE_DATA must name the folder that holds data/.")
        return
    for case in CASES:
        run_case(case, shutil.which("Rscript"))
