# Each target sets up what it needs, then calls the command line.
PYTHON ?= python3
TRACER ?= auto
GATE_OPTIONS ?=
BUILD := build
BIN := .venv/bin
ISOTRACE := $(BIN)/isotrace
PYTEST := $(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist worksteal
# The cheap folders whole, and a little of each engine.
QUICK_TESTS := tests/outputs tests/baseline tests/test_cli.py tests/test_result.py \
	tests/checks/test_findings.py tests/traces/test_conformance.py tests/traces/test_format.py \
	tests/timing/test_csv.py tests/kernels/test_commands.py tests/adoption/test_project_file.py

.PHONY: check-ct check-ct-full test test-slow test-quick lint format clean setup setup-tests FORCE
.DEFAULT_GOAL := check-ct

check-ct: $(BUILD)/check-ct.json

# Builds are cached, verdicts never.
$(BUILD)/check-ct.json: setup FORCE
	@$(ISOTRACE) gate --tracer $(TRACER) --json $@ --sarif $(@:.json=.sarif) --junit $(@:.json=.xml) $(GATE_OPTIONS)

check-ct-full: setup
	@$(ISOTRACE) gate --full --tracer $(TRACER) --timeout 900 --json $(BUILD)/check-ct-full.json

test: setup-tests
	$(PYTEST) -m 'not slow'

test-slow: setup-tests
	$(PYTEST) -m slow

test-quick: setup-tests
	$(PYTEST) -m 'not slow' $(QUICK_TESTS)

lint: setup-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	@mk/lint-c.sh
	@mk/lint-rust.sh
	@mk/lint-go.sh

format: setup-tests
	$(BIN)/ruff format .
	@mk/lint-c.sh --fix
	@mk/lint-rust.sh --fix
	@mk/lint-go.sh --fix

setup:
	@PYTHON='$(PYTHON)' mk/setup.sh run

setup-tests:
	@PYTHON='$(PYTHON)' mk/setup.sh test

clean:
	rm -rf $(BUILD)

include $(wildcard mk/*.mk)
