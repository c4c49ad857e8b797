"""An external program as an estimator: GBLUP by the R package rrBLUP. Needs `Rscript` on the PATH."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from breeding_sim.model.distributions import NormalMixture, Sample
from breeding_sim.model.fit import Fit, Status

SCRIPT = Path(__file__).with_name("rrblup.R")


class RrBlup:
    def __init__(self, rscript="Rscript"):
        self.rscript = rscript
        # An error here stops the study before it starts. In `fit`, it would become a row for every trial.
        if not shutil.which(rscript):
            raise RuntimeError("Install R with rrBLUP, or give the path of Rscript as the option rscript")
        self._run("-e", "library(rrBLUP)")

    def fit(self, data, *, rng):
        records = data.records
        roots = np.sqrt(records.weights)[:, np.newaxis]  # rrBLUP takes no weights, so the rows are scaled
        inputs = {
            "y": roots * records.response[:, np.newaxis],
            "X": roots * records.fixed,
            "Z": roots * np.eye(len(data.ids))[records.individual],
            "K": data.relationships["additive"],
        }
        with tempfile.TemporaryDirectory() as folder:
            for name, matrix in inputs.items():
                np.savetxt(Path(folder, name), matrix)
            self._run(SCRIPT, folder)
            mean, sd = np.loadtxt(Path(folder, "values"), unpack=True)
            additive, residual = map(Sample.at_point, np.loadtxt(Path(folder, "variances")))
        values = NormalMixture.normal(mean, sd)
        return Fit(
            Status.OK,
            values={"genetic": values, "additive": values},
            variances={"genetic": additive, "additive": additive, "residual": residual},
        )

    def _run(self, *arguments):
        result = subprocess.run([self.rscript, *arguments], capture_output=True, text=True)
        if result.returncode:
            raise RuntimeError(result.stderr.strip())
