PYTHON ?= python3
BIN := .venv/bin
PYTEST := PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal

.PHONY: install experiments demo problems papers beyond test test-all lint docs bench cluster-check

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("stillgraph needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[postgres,molecules,dev]'
	touch $@

# DVC adds a column for the hash of every dependency, and has no setting that hides them.
experiments: install
	@$(BIN)/dvc exp show --drop '(data|results)(/|$$)|own_files|program'

# Each of these is a DVC project in pipelines/, whose runs go to the MLflow store here.
papers: | results/papers
demo problems papers: install
	cd pipelines/$@ && PATH="$(CURDIR)/$(BIN):$$PATH" \
		MLFLOW_TRACKING_URI="$${MLFLOW_TRACKING_URI:-sqlite:///$(CURDIR)/mlflow.db}" dvc repro
	@echo
	@cat pipelines/$@/results/summary.md
	@echo
	@echo "Browse the runs with: .venv/bin/stillgraph ui"

results/papers:
	mkdir -p $@

beyond: install
	PATH="$(CURDIR)/$(BIN):$$PATH" dvc repro pipelines/beyond/dvc.yaml

test: install
	$(PYTEST) -m "not slow"

test-all: install
	$(PYTEST)

docs: install
	$(BIN)/python docs/generate.py

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# docs/pipeline/cluster.md lists the programs that it needs.
cluster-check: install
	$(BIN)/pytest tests/cluster

# graphesn goes in a folder of its own, without its dependencies: only the benchmarks use it.
bench: install
	test -d .venv/peers/graphesn || $(BIN)/pip install --no-deps --target .venv/peers graphesn==0.2.17
	PYTHONPATH=.venv/peers $(BIN)/python -m benchmarks $(BENCH)
