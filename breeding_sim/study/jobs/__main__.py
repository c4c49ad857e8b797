"""One job: `python -m breeding_sim.study.jobs STAGE FOLDER PART`, in the store."""

import sys
from importlib import import_module
from pathlib import Path

from breeding_sim.errors import InputError

stage, folder, part = sys.argv[1:]
try:
    import_module(f"breeding_sim.study.jobs.{stage}").run(Path(folder), part)
except InputError as error:
    sys.exit(str(error))
