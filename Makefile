# Every target sets up what it needs, inside the checkout. The machine brings Python 3.11+, make and git.

PYTHON ?= python3
# More than the cores of a small machine, since many tests wait for processes.
TEST_WORKERS ?= 3
PROTOS ?= $(wildcard protos/cauce/v1/*.proto)

UV := .tools/uv/bin/uv
BIN := .venv/bin
VENV := .venv/.synced

# The tests start hundreds of processes, and each would compile the sources again.
unexport PYTHONDONTWRITEBYTECODE

.DEFAULT_GOAL := help
.PHONY: help run test test-lowest simulate lint format generate

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1:/p' $(MAKEFILE_LIST) | awk -F: '{ printf "  make %-14s%s\n", $$1, $$2 }'

run: $(VENV) console ## Start Cauce with the examples; ARGS go to `cauce dev`
	$(BIN)/cauce dev examples/workflows $(ARGS)

test: $(VENV) console console-test browser ## Run the tests; ARGS go to pytest
	$(BIN)/pytest -n $(TEST_WORKERS) --dist loadfile --no-loadscope-reorder $(ARGS)

# These tests meet each library where Cauce leans on it most. An older one may be slower to load.
LOWEST := .tools/lowest
LOWEST_TESTS := tests/unit/cli tests/unit/definition tests/unit/effects tests/unit/gateway tests/unit/scheduler \
	tests/integration/effects tests/integration/gateway/test_senders.py tests/integration/observability/test_setup.py

test-lowest: | $(UV) ## Run a part of the tests with each dependency at the lowest version that is allowed
	$(UV) venv --quiet --clear --python $(PYTHON) $(LOWEST)
	$(UV) pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable .
	$(UV) pip install --quiet --python $(LOWEST) pytest pytest-asyncio pytest-timeout hypothesis trustme
	$(LOWEST)/bin/pytest $(LOWEST_TESTS) -k "not slow_library" $(ARGS)

simulate: $(VENV) ## Run the cluster under simulated faults until a seed fails; ARGS="--first 0 --seeds 10000"
	$(BIN)/python -m tests.simulation $(ARGS)

lint: $(VENV) console-lint ## Check style, types, imports, protos, generated code and the lock file
	$(UV) lock --check
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	scripts/check-protos.sh

format: $(VENV) ## Format the Python code
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

generate: $(VENV) ## Regenerate src/cauce/v1 and the module and settings references
	scripts/generate.sh src $(PROTOS)
	$(BIN)/python scripts/module_reference.py
	$(BIN)/python scripts/settings_reference.py

$(VENV): pyproject.toml uv.lock | $(UV)
	$(UV) sync --frozen --python $(PYTHON)
	@touch $@

$(UV):
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Cauce needs Python 3.11 or later: set PYTHON")'
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/python -m pip install --quiet uv

include console/console.mk
include deploy/deploy.mk
include benchmarks/speed.mk
include benchmarks/cluster.mk
include benchmarks/connectors/connectors.mk
include tests/interop/interop.mk
