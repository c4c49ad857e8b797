#!/usr/bin/env bash
# Install exactly the lower bounds of pyproject.toml into a new environment, and use the commands there.
set -euo pipefail
checkout="$(cd "$(dirname "$0")/.." && pwd)"
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH

"${PYTHON:-python3}" -m venv venv
venv/bin/python - "$checkout/pyproject.toml" > lowest.txt << 'END'
import sys, tomllib

with open(sys.argv[1], "rb") as file:
    for requirement in tomllib.load(file)["project"]["dependencies"]:
        assert ">=" in requirement, f"{requirement} has no lower bound"
        print(requirement.replace(">=", "=="))
END
venv/bin/python -m pip install --quiet --disable-pip-version-check --requirement lowest.txt "$checkout"

PATH="$scratch/venv/bin:$PATH"
for command in "" run simulate status prune init fit cv predict; do
    breeding-sim $command --help > /dev/null
done
breeding-sim run quick --out results
breeding-sim status results
breeding-sim simulate quick --replicates 1 --trials --out results
trial=$(ls -d results/trials/replicate1/* | tail -n 1)
data=(--genotypes "$trial/genotypes.bed" --phenotypes "$trial/phenotypes.csv" --trait yield)
breeding-sim fit "${data[@]}" --out fit
breeding-sim predict fit --genotypes "$trial/genotypes.bed" --out predict
breeding-sim cv "${data[@]}" --out cv
