PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test lint

run: $(VENV)/installed $(VENV)/kernels
	$(BIN)/rarefy serve

# The kernels are compiled first, or both test processes and their servers would each do it.
test: $(VENV)/installed-dev $(VENV)/kernels
	$(BIN)/python -c 'from service.training.warmup import warm_up; warm_up()'
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(VENV)/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# numba's cache misses a change to a kernel that is called from another file.
$(VENV)/kernels: $(shell grep -rlE --include='*.py' '@.*kernel|import.*numba|from numba' service) | $(BIN)/pip
	find service -name '*.nb[ic]' -delete
	touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Rarefy needs Python 3.11 or later: set PYTHON.")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ $(VENV)/installed
