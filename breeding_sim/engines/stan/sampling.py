"""Run a compiled program in a folder of its own, and keep only arrays."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from cmdstanpy import CmdStanModel, disable_logging, write_stan_json

from breeding_sim.arrays import Floats
from breeding_sim.engines.stan.compilation import Program, compiled
from breeding_sim.engines.stan.options import StanOptions

# Dispersed enough for R-hat to mean something, on a response whose variance is 1.
_RANDOM_START_RADIUS = 1.0


class SamplerError(RuntimeError):
    """Stan stopped without finishing its chains."""


@dataclass(frozen=True, eq=False)
class Chains:
    """Every transition after warm-up. The first axis of each array is the draw; chains follow one another."""

    variables: Mapping[str, Floats]
    divergent: np.ndarray
    treedepth: Floats


def sample(
    program: Program,
    data: Mapping[str, Any],
    options: StanOptions,
    rng: np.random.Generator,
    *,
    start: Mapping[str, Floats] | None = None,
) -> Chains:
    executable = compiled(program)
    # cmdstanpy logs a warning for each divergence count; here those are results.
    with TemporaryDirectory(prefix="breeding-sim-stan-") as folder, disable_logging():
        data_file = str(Path(folder, "data.json"))
        write_stan_json(data_file, data)
        try:
            output = CmdStanModel(exe_file=executable).sample(
                data_file,
                chains=options.chains,
                parallel_chains=1,
                iter_warmup=options.warmup,
                iter_sampling=options.draws,
                adapt_delta=options.adapt_delta,
                max_treedepth=options.max_treedepth,
                inits=start or _RANDOM_START_RADIUS,
                seed=int(rng.integers(2**31)),
                output_dir=folder,
                sig_figs=6,
                show_progress=False,
            )
        except RuntimeError as error:
            # A negative return code is a signal: the machine's doing, which must not count against a method.
            if re.search(r"retcodes=\[.*-\d", str(error)):
                raise OSError("Stan was killed, perhaps for lack of memory.") from error
            raise SamplerError(str(error).partition("Command and output files")[0].strip()) from error
        transitions = {name: values.T.ravel() for name, values in output.method_variables().items()}
        return Chains(output.stan_variables(), transitions["divergent__"] > 0, transitions["treedepth__"])
