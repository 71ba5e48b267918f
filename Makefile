PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo bench test lint build clean

demo: build
	$(BIN)/poseloop demo

# Run on an otherwise idle machine. docs/performance.md lists the other benchmarks.
bench: build
	$(BIN)/python hw_tests/bench_solver.py

test: lint
	$(BIN)/pytest

lint: build
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

build: $(VENV)/installed
	$(BIN)/python setup.py --quiet build_ext --inplace

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[train,board,watch,dev]"
	touch $@

clean:
	rm -rf build dist
	find shared edge -name '*.so' -delete

# Targets that belong to one part of the product sit beside it.
-include edge/*.mk hw_tests/*.mk
