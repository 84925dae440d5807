PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: demo test lint bench

demo: $(VENV)/.run
	$(BIN)/coreset demo $(ARGS)

test: $(VENV)/.test
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/.test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

$(VENV)/.test: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[test]'
	touch $@ $(VENV)/.run

# make bench DATA=folder ONLY="ingest solve". Every contender gets one thread.
ONLY ?= ingest solve field accuracy store families sweep decode endpoints pipeline
TAKE_DATA := ingest solve field accuracy store families
BENCH := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
	.venv-bench/bin/python

bench: $(addprefix bench-,$(ONLY))

bench-%: .venv-bench/.installed
	$(BENCH) benchmarks/$*.py $(if $(filter $*,$(TAKE_DATA)),$(DATA:%=--data %)) $(ARGS)

# BICO pins an old NumPy that it does not need.
.venv-bench/.installed: pyproject.toml constraints.txt benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet --constraint constraints.txt --editable '.[test]' \
		--requirement benchmarks/requirements.txt
	.venv-bench/bin/pip install --quiet --no-deps bico==0.1.5
	touch $@
