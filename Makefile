# Each target sets up what it needs. Pass options with ARGS, as in: make run ARGS="--port 9000"

VENV ?= .venv
BIN := $(VENV)/bin
PYTHON ?= $(shell for name in python3 python3.13 python3.12 python3.11; do \
	$$name -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$name && break; done)
PIP := $(BIN)/python -m pip --disable-pip-version-check install --quiet
# uv takes seconds where pip takes minutes. It ignores pip's settings, so pip has the last word.
INSTALL = $(BIN)/uv pip install --quiet --python $(BIN)/python $(1) || $(PIP) $(1)
PIN := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 \
	--no-annotate --custom-compile-command "make pins"
# Biome lints and formats the JavaScript. Node comes from conda-forge if the machine has none.
BIOME_VERSION := 2.6.12
BIOME_HOME := $(VENV)/biome-$(BIOME_VERSION)
BIOME := $(BIOME_HOME)/node_modules/.bin/biome
lint format $(BIOME): export PATH := $(PATH):$(abspath $(VENV))/node/bin

# Tests start Python many times, and would compile every module anew each time.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-versions lint format bench pins browser postgres nginx

run: $(VENV)/.installed
	$(BIN)/graphstep $(ARGS)

test: browser postgres nginx
	$(BIN)/python -m pytest --numprocesses 3 --dist loadgroup --no-loadscope-reorder $(ARGS)

# Real environments from LangGraph 1.0 and Python 3.11 on. The first line finds or gets the Pythons.
test-versions: $(VENV)/.installed-dev
	$(BIN)/python -m tests.versions.environments
	$(BIN)/python -m pytest --numprocesses 3 --maxschedchunk 1 -rfEP tests/versions/check_versions.py $(ARGS)

lint: $(VENV)/.installed-dev $(BIOME)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIOME) ci --error-on-warnings

format: $(VENV)/.installed-dev $(BIOME)
	$(BIN)/ruff format .
	$(BIOME) check --write

bench: browser postgres
	$(BIN)/python -m bench $(ARGS)

# After a change to the dependencies in pyproject.toml. ARGS=--upgrade moves to the newest.
pins: $(VENV)/.installed-dev
	$(PIN) $(ARGS) --extra deep --output-file requirements.txt
	$(PIN) $(ARGS) --extra dev --constraints requirements.txt --output-file requirements-dev.txt

browser: $(VENV)/.installed-dev
	@command -v chromium >/dev/null || command -v chromium-browser >/dev/null \
	|| { [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null && apt-get update -qq \
		&& DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium >/dev/null; } \
	|| $(BIN)/playwright install chromium

# The tests start a server of their own. Only its programs are needed.
postgres:
	@command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 \
	|| { [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null && apt-get update -qq \
		&& DEBIAN_FRONTEND=noninteractive apt-get install -y -qq postgresql >/dev/null; } \
	|| [ -x $(VENV)/postgres/bin/initdb ] \
	|| { command -v micromamba >/dev/null \
		&& micromamba create --yes --quiet --prefix $(abspath $(VENV))/postgres -c conda-forge postgresql; } \
	|| { echo "The tests need Postgres. Install it, and put its initdb on the PATH."; exit 1; }

# For the manual's reverse proxy. It is unpacked into the environment, so that no service starts.
nginx: $(VENV)/.installed
	@command -v nginx >/dev/null || [ -d $(VENV)/nginx ] \
	|| { command -v apt-get >/dev/null && { [ "$$(id -u)" != 0 ] || apt-get update -qq; } \
		&& (cd $(VENV) && apt-get download -qq nginx 2>/dev/null && dpkg -x nginx_*.deb nginx); } \
	|| { command -v micromamba >/dev/null \
		&& micromamba create --yes --quiet --prefix $(abspath $(VENV))/nginx -c conda-forge nginx; } \
	|| { echo "The tests need nginx. Install it, and put it on the PATH."; exit 1; }

$(BIOME): | $(BIN)/pip
	@command -v npm >/dev/null \
	|| { command -v micromamba >/dev/null \
		&& micromamba create --yes --quiet --prefix $(abspath $(VENV))/node -c conda-forge nodejs; } \
	|| { echo "Checking the JavaScript needs Node.js. Install it, and put npm on the PATH."; exit 1; }
	@npm install --prefix $(BIOME_HOME) --no-save --no-audit --no-fund --ignore-scripts --loglevel error \
		@biomejs/biome@$(BIOME_VERSION)

$(BIN)/pip:
	@[ -n "$(PYTHON)" ] || { echo "graphstep needs Python 3.11 or newer. Name one with PYTHON=..."; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: requirements.txt pyproject.toml | $(BIN)/pip
	@echo "Installing into $(VENV)"
	@$(PIP) --constraint requirements-dev.txt uv
	@$(call INSTALL,--requirement requirements.txt --editable .)
	@touch $@

$(VENV)/.installed-dev: requirements-dev.txt | $(VENV)/.installed
	@$(call INSTALL,--requirement requirements-dev.txt)
	@touch $@

# The gallery against a real llama.cpp, from the PATH or else from conda-forge, with a 135M model.
LLAMA ?= $(VENV)/llama
.PHONY: llama
llama: export PATH := $(PATH):$(abspath $(LLAMA))/env/bin
llama: $(VENV)/.installed-dev
	@mkdir -p $(LLAMA)
	@command -v llama-server >/dev/null \
	|| micromamba create -y -q -p $(abspath $(LLAMA))/env -c conda-forge 'llama.cpp=*=cpu*'
	@[ -f $(LLAMA)/model.gguf ] || $(BIN)/uv run --quiet tests/providers/llama/convert.py $(LLAMA)/model.gguf
	LLAMA_MODEL=$(LLAMA)/model.gguf $(BIN)/python -m pytest tests/providers/llama/check_llama.py $(ARGS)
