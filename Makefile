# Needs only make and Python 3.11 or later. Everything else goes into .venv and the user's cache.

PYTHON ?= python3
BIN := .venv/bin
LOCK := requirements.lock
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraints $(LOCK)

# Many images set this. The tests start reckon a hundred times, and would compile it every time.
unexport PYTHONDONTWRITEBYTECODE

.DEFAULT_GOAL := help
.PHONY: help demo lint check test test-long test-matrix test-kubelet soak lab bench chart lock

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-13s %s\n", $$1, $$2 }' Makefile
	@echo 'ARGS goes to the command, as in: make test ARGS="-k gang"'

demo: .venv/.product ## Run a short GPU-cluster story; needs no cluster
	$(BIN)/reckon demo $(ARGS)

lint: .venv/.development ## Check style, types and import layers
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

check: lint ## Lint, then the quick tests, which start no servers
	$(BIN)/pytest -m "not cluster and not kubelet and not slow and not long" --numprocesses 2 $(ARGS)

test: .venv/.development ## The tests that CI runs; fetches the real servers once
	$(BIN)/pytest -m "not kubelet and not matrix and not long" --numprocesses 3 --dist loadgroup $(ARGS)

test-long: .venv/.development ## The dearest tests, which CI has no time for; run before a release
	$(BIN)/pytest -m long --numprocesses 2 --dist loadgroup $(ARGS)

test-matrix: .venv/.development ## Gangs, queues and DRA on real Kubernetes 1.29 to 1.34
	$(BIN)/pytest tests/matrix $(ARGS)

test-kubelet: .venv/.development ## The node driver under a real kubelet; needs root and containerd
	$(BIN)/pytest -m kubelet $(ARGS)

soak: .venv/.development ## Play 10,000 seeds of the fault simulation (ARGS=--help for options)
	$(BIN)/python -m tests.faults $(ARGS)

lab: .venv/.development ## Run a local cluster with pretend GPUs (ARGS=--federation: a hub and two)
	@exec $(BIN)/python -m tests.lab $(ARGS)

bench: .venv/.development ## Measure Reckon beside kube-scheduler (ARGS=--help for options)
	$(BIN)/python -m benchmarks $(ARGS)

chart: .venv/.product ## Write the Helm chart's CRDs and rights from the code
	$(BIN)/python -m deploy.chart_files

lock: | $(BIN)/uv ## Pin what pyproject.toml asks for (ARGS=--upgrade for newer versions)
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --group dev \
		--no-annotate --custom-compile-command "make lock" --output-file $(LOCK) pyproject.toml $(ARGS)

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Reckon needs Python 3.11 or later: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint $(LOCK) uv

.venv/.product: pyproject.toml $(LOCK) | $(BIN)/uv
	$(INSTALL) --editable .
	@touch $@

.venv/.development: .venv/.product
	$(INSTALL) --editable '.[driver]' --group dev
	@touch $@
