# Every job is one part of some folders of the store, and finds its settings in their recipe.json.
import sys

from breeding_sim.study.running.snakefile import recorder, rule_resources

PYTHON = sys.executable
LOG = "logs/{folder}/{part}.log"
JOB = "{PYTHON:q} -P -m breeding_sim.study.jobs {rule} {params.arguments:q} > {log:q} 2>&1"
QUEUED = "run" in config
RESOURCES = rule_resources(plan, queued=QUEUED)

KEY = "[0-9a-f]+"
SPAN = r"\d+-\d+"


onstart:
    logger.addHandler(recorder(plan, queued=QUEUED))
