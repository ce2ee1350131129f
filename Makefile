PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-bridges lint benchmark

demo: .venv/has-test
	$(BIN)/priorsmith demo

test: .venv/has-test
	$(BIN)/python -m pytest

# The samplers are heavy and pin their own Numba, so they get an environment and a cache apart.
test-bridges: .venv-bridges/has-bridges
	PRIORSMITH_NO_SKIPS=1 NUMBA_CACHE_DIR=$(CURDIR)/.venv-bridges/numba-cache \
		.venv-bridges/bin/python -m pytest tests/bridges

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/has-benchmark
	$(BIN)/python -m benchmarks.blind_fit
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.gp_peers batches particles posterior
	$(BIN)/python -m benchmarks.read_speed
	$(BIN)/python -m benchmarks.prior_speed
	$(BIN)/python -m benchmarks.catalogue peers

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp for each extra in pyproject.toml.
.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

.venv-bridges/has-bridges: pyproject.toml
	$(PYTHON) -m venv .venv-bridges
	.venv-bridges/bin/python -m pip install --quiet --editable ".[bridges,test]"
	touch $@
