# make reproduce [IMAGES=all-mias.tar.gz] [OUT=results], make test, make lab, make bench
PYTHON ?= python3
OUT ?= results
BIN := .venv/bin
READY := .venv/.ready
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: reproduce test lint lab bench

reproduce: $(READY)
	$(BIN)/mammocad reproduce $(if $(IMAGES),--images "$(IMAGES)") -o "$(OUT)"

test: $(READY)
	$(BIN)/pytest --nbval-lax --nbval-current-env --doctest-modules notebooks tests src

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

lab: $(READY)
	$(BIN)/jupyter lab notebooks/00_overview.ipynb --ServerApp.root_dir=.

bench: $(READY)
	$(BIN)/python benchmarks/run.py --write docs/performance.md

$(READY): requirements.txt pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Needs Python 3.11+: make PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-deps -r requirements.txt -e .
	touch $@
