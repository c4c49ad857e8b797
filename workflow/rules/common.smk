# Every job is one part of one folder of the store, and finds its settings in that folder's recipe.json.
import sys

PYTHON = sys.executable
LOG = "logs/{folder}/{part}.log"
JOB = "{PYTHON:q} -P -m breeding_sim.study.jobs {rule} {wildcards.folder:q} {wildcards.part:q} > {log:q} 2>&1"

KEY = "[0-9a-f]+"
SPAN = r"\d+-\d+"
