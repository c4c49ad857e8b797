# Every job is one part of some folders of the store, and finds its settings in their recipe.json.
import sys

from breeding_sim.study.running.snakefile import rule_resources
from breeding_sim.study.running.slurm import Submission

PYTHON = sys.executable
LOG = "logs/{folder}/{part}.log"
JOB = "{PYTHON:q} -P -m breeding_sim.study.jobs {rule} {wildcards.part:q} {params.folders:q} > {log:q} 2>&1"
RESOURCES = rule_resources(plan, Submission.in_store(plan.out / STORE))

KEY = "[0-9a-f]+"
SPAN = r"\d+-\d+"


def earliest_replicates_first(wildcards):
    """So that an interrupted study holds whole replicates."""
    return -int(wildcards.part.partition("-")[0])
