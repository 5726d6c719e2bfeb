PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# The tests start Python hundreds of times.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow lint bench

demo: .venv/all.installed
	$(BIN)/stream-fs demo

# Four workers keep two cores busy, since a test with a broker often waits.
test: lint
	$(BIN)/pytest -q -n 4 --dist worksteal -m 'not slow'

# Three brokers, logins, Kafka Connect and databases. It needs Java 25 and Maven 3.10.
test-slow: .venv/test.installed
	$(BIN)/pytest -q -n 2 --dist loadfile -m slow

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

# scikit-rough asks for NumPy 1, which has no build for this Python. It runs on NumPy 2.
.venv-peers/installed: benchmarks/speed/peer-requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	.venv-peers/bin/pip install --quiet --no-deps scikit-rough==0.1.3
	touch $@
