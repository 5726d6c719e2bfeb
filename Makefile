PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow test-lowest lint bench

demo: .venv/all.installed
	$(BIN)/stream-fs demo

test: lint
	$(BIN)/pytest -q -n 2 -m 'not slow'

# Three brokers, logins, Kafka Connect and databases. It needs Java and Maven.
test-slow: .venv/test.installed
	$(BIN)/pytest -q -n 2 --dist loadfile -m slow

# The same tests with the lowest version of each library that pyproject.toml allows.
test-lowest: .venv/test.installed
	$(BIN)/pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip install --quiet --python .venv-lowest --resolution lowest-direct --editable '.[all]'
	$(BIN)/uv pip install --quiet --python .venv-lowest --editable '.[test]'
	NUMBA_CACHE_DIR=$(CURDIR)/.venv-lowest/kernels .venv-lowest/bin/pytest -q -n 2 -m 'not slow'

lint: .venv/test.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# DATA names a folder of public data sets. Without it, only generated tables are measured. CHART names an SVG file.
bench: .venv/bench.installed .venv-peers/installed
	$(BIN)/python -m benchmarks.worker
	$(BIN)/python -m benchmarks.speed $(DATA) $(if $(CHART),--chart $(CHART))

.venv/%.installed: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@

# Two peers need older libraries than stream-fs does.
.venv-peers/installed: benchmarks/speed/peer-requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	touch $@
