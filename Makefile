PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# One BLAS thread per test worker.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto

.PHONY: install demo lint test test-slow test-installs trec paper benchmarks

install: $(VENV)/.installed

$(VENV)/.installed: setup.cfg pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade pip
	$(BIN)/python -m pip install --quiet --editable ".[test]"
	$(BIN)/python scripts/install_model.py en_core_web_sm de_core_news_sm
	touch $@

demo: install
	$(BIN)/python examples/demo.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

test: lint
	$(PYTEST) -m "not slow"

# spaCy imports PyTorch wherever it is installed, which would slow down every other test.
test-slow:
	$(MAKE) install VENV=$(VENV)-slow
	$(VENV)-slow/bin/python -m pip install --quiet --editable ".[sentence]"
	$(VENV)-slow/bin/python scripts/install_model.py sv_core_news_md
	$(subst $(BIN),$(VENV)-slow/bin,$(PYTEST)) -m slow

test-installs: install
	scripts/check_installs.sh $(abspath $(BIN))/python

trec: install
	$(BIN)/python -m spacy project run all

paper: install
	$(BIN)/python -m spacy project run paper

benchmarks: install
	$(BIN)/python -m pip install --quiet --editable ".[benchmarks]"
	$(BIN)/python scripts/install_model.py en_core_web_lg
	$(BIN)/python -m benchmarks accuracy
	$(BIN)/python -m benchmarks text_speed
