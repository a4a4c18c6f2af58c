# The version in .python-version has a wheel for every dependency.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test quick lint generated

demo: $(VENV)/installed
	$(BIN)/mrbfa run mrbfa/example/demo.yaml

test: $(VENV)/installed-dev
	sh tests/install_programs.sh
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --cov

quick: $(VENV)/installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal -m "not (slow or browser or database or cluster)"

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The committed files that are generated from the code. Tests fail when one is out of date.
generated: $(VENV)/installed-dev
	$(BIN)/mrbfa schema > schemas/spec.schema.json
	$(BIN)/mrbfa schema --results > schemas/results.schema.json
	$(BIN)/python -m docs.reference.generate
	$(BIN)/mrbfa run workflows/paper/dating.yaml --quiet
	$(BIN)/mrbfa run workflows/paper/restaurants.yaml --quiet

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14) and "mrbfa needs Python 3.14 or later. Name one with PYTHON=...")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/installed
