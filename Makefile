PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt

export ORT_DISABLE_TELEMETRY := 1
export MLFLOW_DISABLE_TELEMETRY := true

.PHONY: demo test lint test-spark benchmark

demo: .venv/installed
	$(BIN)/plugdx demo

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --ignore tests/spark

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs Java 17 or later.
test-spark: .venv/installed-dev
	$(INSTALL) pyspark
	$(BIN)/pytest tests/spark

benchmark: .venv/installed-dev
	@test -n "$(DATA)" || { echo "usage: make benchmark DATA=folder"; exit 2; }
	$(BIN)/python benchmarks/everything.py $(DATA)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[dev,transformer]'
	touch $@ .venv/installed
