PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-slow test-install benchmark

demo: $(VENV)/installed
	$(BIN)/cnicgan run demo

# The page's tests need `chromium` on the PATH, and the tables' tests `pdflatex`.
test: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

# The cluster tests need root, and a network namespace with nothing but loopback.
ISOLATED := $(if $(filter 0,$(shell id -u)),unshare --net sh -c 'ip link set lo up && exec "$$@"' sh)
test-slow: $(VENV)/installed-dev
	$(BIN)/pip install --quiet --editable '.[slow-tests]'
	$(ISOLATED) $(BIN)/pytest -m slow

test-install:
	PYTHON=$(PYTHON) bash tests/install.sh

benchmark: $(VENV)/installed
	$(BIN)/python benchmarks/step.py
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/reading.py
	$(BIN)/python benchmarks/neighbours.py
	$(BIN)/python benchmarks/start.py
	$(BIN)/python benchmarks/harness.py

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --editable '.[dev]'
	touch $@ $(VENV)/installed
