PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
# Twice the cores, since many tests wait on a service's timers.
WORKERS ?= $(shell $(PYTHON) -c 'import os; print(min(2 * os.cpu_count(), 16))')
PYTEST := $(BIN)/pytest -q -n $(WORKERS) --dist loadgroup
OUT ?= benchmark.json
FIRST ?= 6400
COUNT ?= 128
REPLAYS ?= 0

.PHONY: verify test lint docs test-harness test-clients test-redis test-browser test-packaging test-lowest
.PHONY: test-migration-tools examples mutants mutation-sample test-long accuracy soak bench clean runtime development

verify: runtime  ## Judge the reference engine; the report is in feynman-report/
	$(BIN)/feynman verify --target reference

test: development  ## Every test that needs only Python and PostgreSQL
	$(PYTEST) -m "not (node or go or redis or chromium or migration_tools or slow)"

lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/runtime  ## Regenerate the clause reference
	$(BIN)/feynman explain --target reference --markdown > docs/clauses.md

test-harness: development  ## Whole sweeps, races and shadow runs on services with planted faults
	@scripts/ensure redis
	$(PYTEST) -m "slow and not node" tests/harness tests/generated

test-clients: development tests/harness/wire/clients/node_modules tests/harness/channels/clients/node_modules  ## The proxies under Node's and Go's clients
	@scripts/ensure go redis
	$(PYTEST) -m "node or go" tests/harness

test-migration-tools: development tests/harness/migration/tools/knex/node_modules  ## The migration check under Alembic, Django, Knex and sql-migrate
	@scripts/ensure sql-migrate
	$(PYTEST) -m migration_tools tests/harness/migration

test-redis: development  ## The evaluation pack and the shared rate limit, on Redis
	@scripts/ensure redis
	$(PYTEST) -m "redis and not (slow or node or go)"
	$(BIN)/feynman verify --target reference --variant redis --clause 'EV-*' --out feynman-report/redis

test-browser: development  ## The HTML report in headless Chromium
	@scripts/ensure chromium
	$(PYTEST) -m chromium

test-packaging: development  ## The built wheel and a git URL, each in an empty virtual environment
	$(PYTEST) tests/packaging --ignore tests/packaging/test_lowest_bounds.py

test-lowest: development  ## A smoke test on the oldest version that each dependency may have
	$(BIN)/pytest -q tests/packaging/test_lowest_bounds.py

examples: development  ## The Node, BullMQ, Go and Procrastinate examples, and the tutorial
	@scripts/ensure node go redis
	$(PYTEST) tests/examples

mutants: development  ## Small faults planted in the engine, each of which a named clause must catch
	$(PYTEST) tests/mutants

mutation-sample: runtime  ## 100 mutants that Cosmic Ray makes, judged by the packs; a second run resumes
	$(PIP) --editable '.[mutation]'
	nice -n 15 $(BIN)/python -m tests.mutants.sample

test-long: development  ## Whole sweeps of an evaluation, on both paths, with the pack and with none
	$(PYTEST) tests/long

accuracy: development  ## Faults found and false alarms on COUNT generated services, from the seed FIRST
	$(BIN)/python -m tests.generated.measure --first $(FIRST) --count $(COUNT) --replays $(REPLAYS)

soak: development  ## Bounded loads with injected faults, and Schemathesis
	@scripts/ensure redis
	$(PYTEST) tests/soak

bench: development  ## Our speed as ratios to the peers', written to OUT
	@scripts/ensure redis
	$(BIN)/python -m benchmarks --out "$(OUT)"

clean:
	rm -rf .venv .venv-* feynman-report mutation-sample

runtime development: %: .venv/%
	@scripts/ensure postgresql

.venv/runtime: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable .
	$(BIN)/python -m compileall -q src harness contracts
	@touch $@

.venv/development: .venv/runtime
	$(PIP) --editable '.[dev]'
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11+ is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

%/node_modules: %/package.json
	@scripts/ensure node
	cd $* && npm install --silent --no-package-lock --no-audit --no-fund
	@touch $@
