PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/all.installed
	$(BIN)/stream-fs demo

test: lint
	$(BIN)/pytest -q -n 2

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
