"""One job: `python -m breeding_sim.study.jobs STAGE FOLDER PART`, in the store."""

import logging
import sys
from importlib import import_module
from pathlib import Path

from breeding_sim.errors import InputError

# The job's log gets the tracebacks of failed fits.
logging.getLogger("breeding_sim").addHandler(logging.StreamHandler())
logging.getLogger("breeding_sim").setLevel(logging.INFO)

stage, folder, part = sys.argv[1:]
try:
    import_module(f"breeding_sim.study.jobs.{stage}").run(Path(folder), part)
except InputError as error:
    sys.exit(str(error))
