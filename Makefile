PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n 2 --dist loadfile

.PHONY: run test test-long lint bench

run: .venv/installed
	$(BIN)/burnline

# The tests start the command hundreds of times, and Python may be set not to keep its bytecode.
test: .venv/installed-dev
	$(BIN)/python -m compileall -q burnline burnline_cli dashboard ingest sample_traces
	$(PYTEST) -m 'not long'

test-long: .venv/installed-dev
	FUZZ_ROUNDS=5 KILL_ROUNDS=100 $(PYTEST)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
