PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: demo test lint bench

demo: $(READY)
	$(BIN)/ascfuse compile examples/rms_norm.mlir -o out/rms_norm
	$(BIN)/ascfuse run examples/rms_norm.mlir
	$(BIN)/ascfuse profile examples/rms_norm.mlir

test: $(READY)
	$(BIN)/lit --succinct --verbose --no-progress-bar tests/filecheck
	$(BIN)/pytest --quiet --numprocesses auto

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/pyright --pythonpath $(BIN)/python

bench: $(READY)
	$(BIN)/python -m benchmarks $(ARGS)

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
