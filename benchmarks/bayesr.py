"""BayesR's cost and effective samples per iteration, beside hibayes' on the same model.

    python benchmarks/bayesr.py [mice | wheat599 | sorghum_hybrids]

It needs BREEDING_SIM_REFERENCE_DATA.
"""

import json
import sys
import time

import numpy as np
import pandas as pd
import reference_data
from machine import reference_scale
from threadpoolctl import threadpool_limits

from breeding_sim.engines.bayesr.one_step import BayesR, prepare
from breeding_sim.engines.bayesr.options import BayesROptions
from breeding_sim.engines.convergence import convergence
from breeding_sim.model.methods import resolve_method

# The reference fit, its iterations after burn-in, and its model.
FITS = {
    "mice": ("hibayes_weight", 3000, reference_data.MOUSE_WEIGHT | {"random": ["cage", "month"]}),
    "wheat599": ("hibayes_env1", 15_000, {"trait": "yield_env1"}),
    "sorghum_hybrids": ("hibayes", 1500, {"trait": "biomass", "random": ["trial"]}),
}


def main(name: str = "mice") -> None:
    folder, (key, peer_iterations, model) = reference_data.folder() / name, FITS[name]
    data = reference_data.load(name, terms=(), **model)
    options = BayesROptions(**resolve_method("bayesr", as_published=True).options)
    prepare()
    start = time.process_time()
    fit = BayesR(options).fit(data, rng=np.random.default_rng(1))
    seconds, scale = time.process_time() - start, reference_scale()
    each = 1000 * seconds / (options.chains * (options.warmup + options.longest))
    print(f"{fit.status.value} {fit.message} {dict(fit.diagnostics)}")
    print(f"{seconds:.1f} CPU-s in all, {each:.2f} per 1000 iterations,")
    print(f"so {each * scale:.2f} on the peer's machine.")

    peer = json.loads((folder / "reference.json").read_text())["fits"][key]["variances"]
    rows = {}
    for term, trace in fit.traces.items():
        effective = convergence(trace[np.newaxis])["ess_bulk"]
        rows[term] = {
            "mean": trace.mean(),
            "sd": trace.std(),
            "ESS/1000": 1000 * effective / (options.chains * options.longest),
        }
        if theirs := peer.get({"additive": "genetic", "individual": "id"}.get(term, term)):
            rows[term] |= {"hibayes": theirs["mean"], "its ESS/1000": 1000 * theirs["ess"] / peer_iterations}
    print(pd.DataFrame(rows).T.round(3).to_string(na_rep=""))
    values = pd.read_csv(folder / "reference_values.csv", index_col="id").loc[list(data.ids), key]
    print(f"Correlation of genetic values: {np.corrcoef(values, fit.values['genetic'].mean)[0, 1]:.4f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
