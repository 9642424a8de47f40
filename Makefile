PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
DEVELOPMENT := .venv/.development
WITH_EXTRAS := .venv/.extras
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test test-slow lint docs extras peers

demo: $(INSTALLED)
	@$(BIN)/taxolake demo

test: $(DEVELOPMENT)
	$(BIN)/pytest -q

test-slow: $(DEVELOPMENT)
	$(BIN)/pytest -q -m slow

lint: $(DEVELOPMENT)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The references that are generated from the code. A test fails when they are out of date.
docs: $(INSTALLED)
	$(BIN)/python docs/generate.py

# PyTorch and sentence-transformers: several GB. Without them, their tests skip.
extras: $(WITH_EXTRAS)

# For the benchmarks. PECOS needs older NumPy and SciPy, and its declared dependencies are not used.
peers:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet 'numpy<2' 'scipy<1.14' scikit-learn hiclass==5.0.8 fasttext-wheel==0.9.2
	.venv-peers/bin/pip install --quiet --no-deps libpecos==1.2.8

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "taxolake needs Python 3.11 or later: make PYTHON=/path/to/it")'
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	@touch $@

$(DEVELOPMENT): $(INSTALLED)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[test,lint]'
	@touch $@

$(WITH_EXTRAS): $(INSTALLED)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[neural,encoder]'
	@touch $@

include cluster.mk
