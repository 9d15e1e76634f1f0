BIN := .venv/bin
# Tests start many processes, and each would compile every module again.
unexport PYTHONDONTWRITEBYTECODE
PARALLEL := -n auto --maxprocesses 8 --dist worksteal

.PHONY: demo install test test-slow test-system test-extended lint docs constraints standard-environment

demo: install
	$(BIN)/medalbench demo

install: .venv/installed
	@scripts/install-bubblewrap.sh

test: install .venv/installed-dev
	$(BIN)/pytest -q $(PARALLEL)

test-slow: install .venv/installed-dev
	$(BIN)/pytest -q $(PARALLEL) -m 'slow and not (system or extended)' --durations 10

# Needs the real components that the scripts in .ci/setup.d install; a test skips if its own is missing.
# One at a time, as each starts daemons that need the cores.
test-system: install .venv/installed-dev
	$(BIN)/pytest -q -m 'system and not extended' --durations 10

test-extended: install .venv/installed-dev
	$(BIN)/pytest -q -m extended --durations 10

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Builds the manual into site/, and fails on a broken link or a page that mkdocs.yml does not list.
docs: .venv/installed-dev
	$(BIN)/mkdocs build

# Pins the newest versions that pyproject.toml allows.
constraints: .venv/installed
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version 3.11 --no-header --no-annotate \
		--extra audit --extra slurm --extra ray --group dev pyproject.toml -o constraints.txt

# Pins the standard environment, which has Python 3.11.
standard-environment: .venv/installed
	cd src/medalbench/sandboxes/image && $(CURDIR)/$(BIN)/uv pip compile --quiet --universal --python-version 3.11 \
		--no-header --no-annotate requirements.in | grep -Ev "; python_full_version [>=]= '3.1[2-9]" > requirements.txt

.venv/installed: pyproject.toml constraints.txt
	scripts/install-environment.sh -e .
	@touch $@

.venv/installed-dev: .venv/installed
	scripts/install-environment.sh -e '.[audit,slurm]' --group dev
	@touch $@
