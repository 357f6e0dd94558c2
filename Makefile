PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# PyPI's torch for Linux brings gigabytes of GPU libraries. To go without them:
#   make run TORCH_INDEX=https://download.pytorch.org/whl/cpu
TORCH_INDEX ?=

.PHONY: run test quick lint lock

run: $(VENV)/.run
	$(BIN)/embedsite serve --demo $(ARGS)

test: lint
	$(BIN)/pytest $(ARGS)

quick: $(VENV)/.test
	$(BIN)/pytest -q -m "not slow" $(ARGS)

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs uv. torch's GPU libraries are left for torch to choose, since its builds differ in them.
LOCK := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate
NO_GPU := grep -vE '^(nvidia-|cuda-|triton)'
lock:
	$(LOCK) pyproject.toml -o requirements.txt
	$(LOCK) pyproject.toml --extra dev --extra media -c requirements.txt -o requirements-dev.txt
	for f in requirements*.txt; do $(NO_GPU) $$f > $$f.new && mv $$f.new $$f; done

$(VENV)/.run: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Embedsite needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(if $(TORCH_INDEX),$(BIN)/pip install --no-deps --index-url $(TORCH_INDEX) -c requirements.txt torch)
	$(BIN)/pip install -r requirements.txt
	$(BIN)/pip install --no-deps -e .
	touch $@

$(VENV)/.test: $(VENV)/.run requirements-dev.txt
	$(BIN)/pip install -r requirements-dev.txt
	touch $@
