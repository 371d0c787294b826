# Each target sets up what it needs. Pass options with ARGS, as in: make run ARGS="--port 9000"

VENV ?= .venv
BIN := $(VENV)/bin
PYTHON ?= $(shell for name in python3 python3.13 python3.12 python3.11; do \
	$$name -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$name && break; done)
PIP := $(BIN)/python -m pip --disable-pip-version-check install --quiet
PIN := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 \
	--no-annotate --custom-compile-command "make pins"

# Tests start Python many times, and would compile every module anew each time.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint bench pins browser

run: $(VENV)/.installed
	$(BIN)/graphstep $(ARGS)

test: browser
	$(BIN)/python -m pytest $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: browser
	$(BIN)/python -m bench $(ARGS)

# After a change to the dependencies in pyproject.toml. ARGS=--upgrade moves to the newest.
pins: $(VENV)/.installed-dev
	$(PIN) $(ARGS) --output-file requirements.txt
	$(PIN) $(ARGS) --extra dev --constraints requirements.txt --output-file requirements-dev.txt

browser: $(VENV)/.installed-dev
	@command -v chromium >/dev/null || command -v chromium-browser >/dev/null \
	|| { [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null && apt-get update -qq \
		&& DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium >/dev/null; } \
	|| $(BIN)/playwright install chromium

$(BIN)/pip:
	@[ -n "$(PYTHON)" ] || { echo "graphstep needs Python 3.11 or newer. Name one with PYTHON=..."; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: requirements.txt pyproject.toml | $(BIN)/pip
	@echo "Installing into $(VENV). The first time takes a minute or two."
	$(PIP) --requirement requirements.txt --editable .
	@touch $@

$(VENV)/.installed-dev: requirements-dev.txt | $(VENV)/.installed
	$(PIP) --requirement requirements-dev.txt
	@touch $@
