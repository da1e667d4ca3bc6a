PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n 2 --dist loadfile

# The long-term releases of ClickHouse, and the package that holds each one's engine.
CLICKHOUSE_VERSIONS := 25.8 26.3
CHDB_25.8 := chdb==4.0.2
CHDB_26.3 := chdb-core==26.3.0

.PHONY: run test test-long test-clickhouse lint docs bench conformance

run: .venv/installed
	$(BIN)/burnline

# The tests start the command many times, and Python may be set not to keep its bytecode.
test: .venv/installed-dev
	$(BIN)/python -m compileall -q burnline burnline_cli dashboard ingest sample_traces
	$(PYTEST)

# The same tests, with more seeds and more kills.
test-long:
	FUZZ_ROUNDS=5 KILL_ROUNDS=100 $(MAKE) test

test-clickhouse: $(CLICKHOUSE_VERSIONS:%=test-clickhouse-%)

test-clickhouse-%: .venv/installed-dev .venv/clickhouse-%/installed
	PYTHONPATH=$(CURDIR)/.venv/clickhouse-$* CLICKHOUSE_TEST_VERSION=$* \
		$(PYTEST) -m 'not same_on_every_clickhouse' tests/burnline/clickhouse

# After a change to burnline/store/views.toml.
docs: .venv/installed
	$(BIN)/python -m tests.support.manual

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks

# Installs each instrumentation under .venv/conformance. ARGS=--keep saves what they send, for the quick tests.
conformance: .venv/installed-uv
	$(BIN)/python -m conformance $(ARGS)

.venv/installed-uv: .venv/installed
	$(BIN)/pip install --quiet uv==0.14.0
	touch $@

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

# In a folder of its own, which hides the environment's chdb only when it is on PYTHONPATH.
.PRECIOUS: .venv/clickhouse-%/installed
.venv/clickhouse-%/installed: Makefile | .venv/installed-dev
	$(BIN)/pip install --quiet --no-deps --upgrade --target $(@D) '$(CHDB_$*)'
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
