PYTHON ?= python3
VENV ?= .venv
STUDY ?= first
OUT ?= results/$(STUDY)

.PHONY: install test test-slurm test-sge test-faults test-lowest reference study

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "breeding-sim needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --disable-pip-version-check --editable '.[dev]'
	touch $@

test: install
	$(VENV)/bin/breeding-sim install-stan
	$(VENV)/bin/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

test-slurm: install
	tests/slurm/start.sh $(VENV)/bin/python -m pytest -m slurm tests/slurm/test_slurm.py
	tests/slurm/start.sh --policies $(VENV)/bin/python -m pytest -m slurm --capture=no tests/slurm/test_policies.py

test-sge: install
	tests/slurm/start_sge.sh $(VENV)/bin/python -m pytest -m slurm tests/slurm/test_sge.py

test-faults: install
	PRIVATE_MOUNTS=1 unshare --map-root-user --mount $(VENV)/bin/python -m pytest -m faults --capture=no tests/faults

test-lowest:
	PYTHON='$(PYTHON)' tests/lowest.sh

reference: install
	$(VENV)/bin/python -m docs.reference.generate

study: install
	$(VENV)/bin/breeding-sim run '$(STUDY)' $(if $(REPLICATES),--replicates $(REPLICATES)) --out '$(OUT)'
