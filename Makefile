PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: test test-install test-clients coverage demo bench docs

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

test: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n auto --dist worksteal

test-install: $(VENV)/installed
	$(BIN)/pytest -m install -n 2

test-clients: $(VENV)/installed
	$(BIN)/pytest -m clients

# Measuring loads modules into every process, so the test of what hooks import is left out.
coverage: $(VENV)/installed
	$(BIN)/coverage erase
	$(BIN)/coverage run -m pytest -n auto --dist worksteal --ignore tests/hooks/test_imports.py
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report

demo: $(VENV)/installed
	PATH="$(abspath $(BIN)):$$PATH" sh docs/demo.sh

docs: $(VENV)/installed
	$(BIN)/python docs/generate.py

bench: $(VENV)/installed
	$(BIN)/python -m benchmarks.usual
	$(BIN)/python -m benchmarks.speed
