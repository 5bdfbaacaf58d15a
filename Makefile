PYTHON ?= python3
SWEEP ?= sweeps/quick.yaml
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: run test test-long lint ui install

run: .venv/installed
	$(BIN)/python -m harness.sweep "$(SWEEP)" --report

test: install
	$(BIN)/python -m pytest --numprocesses 2 --dist loadgroup

test-long: install
	$(BIN)/python -m pytest -m long

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

ui: .venv/installed
	$(BIN)/python -m harness.ui

install: .venv/installed-dev

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(PIP) --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(PIP) --editable '.[dev]'
	touch $@ .venv/installed
