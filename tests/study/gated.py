"""A user's estimator that reports to the folder `$GATE`, and waits while that holds a file `closed`."""

import json
import os
import subprocess
import time
from pathlib import Path

import joblib
import numpy as np
import pyarrow
import threadpoolctl

from breeding_sim.model.fit import Fit


class Gated:
    def fit(self, data, *, rng):
        gate = Path(os.environ["GATE"])
        kinship, response = data.relationships["additive"], data.records.response
        values = kinship @ np.linalg.solve(kinship + np.eye(len(kinship)), response - response.mean())
        if (gate / "closed").exists():
            # The hardest kind of child to stop.
            child = subprocess.Popen(["sh", "-c", "trap '' INT; exec sleep 600"], start_new_session=True)
            threads = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
            threads += [joblib.effective_n_jobs(-1), pyarrow.cpu_count()]
            (gate / f"threads-{os.getpid()}.json").write_text(json.dumps(threads))
            job = os.environ.get("SLURM_JOB_ID") or os.environ.get("JOB_ID") or os.getpid()
            (gate / f"waiting-{job}").touch()
            ballast = []
            while (gate / "closed").exists():
                if (gate / f"grow-{job}").exists() and not ballast:
                    ballast.append(np.ones(int(os.environ["SLURM_MEM_PER_NODE"]) * 2**17))
                time.sleep(0.2)
            child.kill()
        return Fit.of_estimates(genetic=values + rng.normal(scale=1e-3, size=len(values)))
