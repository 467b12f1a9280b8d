PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= .venv-extras
MINI_VENV ?= .venv-mini
MINI_VERSION = 2.4.6
PEERS_VENV ?= .venv-peers
AGENTDOJO_VERSION = 0.1.35
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -P -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: run test test-slow bytecode test-extras test-lowest test-openenv test-verifiers lint bench

run: $(VENV)/.installed
	@$(BIN)/twingym run

test: bytecode
	$(BIN)/pytest -n auto -m "not slow"

test-slow: bytecode
	$(BIN)/pytest -n auto -m slow

# Under PYTHONDONTWRITEBYTECODE, each command that a test starts would compile the package again.
bytecode: $(VENV)/.installed-dev
	@$(BIN)/python -P -m compileall -q *.py $(dir $(wildcard */__init__.py))

# In an environment of its own, so that the rest is tested and type-checked without torch.
test-extras: $(MINI_VENV)/.installed-$(MINI_VERSION)
	$(MAKE) VENV=$(EXTRAS) $(EXTRAS)/.installed-extras
	MINI_VENV=$(MINI_VENV) $(EXTRAS)/bin/pytest tests/extras

# With the oldest version of each dependency that pyproject.toml allows. Those have wheels up to Python 3.12.
test-lowest: .venv-lowest/.installed-pinned
	.venv-lowest/bin/pytest tests/agents tests/worlds/test_*env*.py tests/worlds/test_trainer_needs.py \
		tests/cli/test_run.py tests/cli/test_config.py

# These libraries conflict with each other and with our extra `mcp`. Pyright checks each adapter where its library is.
test-openenv test-verifiers: test-%: .venv-%/.installed-pinned $(VENV)/.installed-dev
	.venv-$*/bin/pytest tests/stacks/test_$*.py
	@command -v node >/dev/null || $(INSTALL) 'pyright[nodejs]'
	$(BIN)/pyright --project .ci/pyright-stacks.json --pythonpath .venv-$*/bin/python integrations/$*.py

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@command -v node >/dev/null || $(INSTALL) 'pyright[nodejs]'
	$(BIN)/pyright --pythonpath $(BIN)/python

# Run it on an idle machine.
bench: $(VENV)/.installed-bench $(PEERS_VENV)/.installed-$(AGENTDOJO_VERSION)
	PEERS_VENV=$(PEERS_VENV) $(BIN)/python -P benchmarks/step.py
	$(BIN)/python -P benchmarks/domain.py
	$(BIN)/python -P benchmarks/protocol.py
	$(BIN)/python -P benchmarks/runner.py
	$(BIN)/python -P benchmarks/scale.py
	$(BIN)/python -P benchmarks/scan.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "TwinGym needs Python 3.11 or newer: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	@touch $@ $(VENV)/.installed

# Pyright needs the libraries that the integrations import.
$(VENV)/.installed-lint: $(VENV)/.installed-dev
	$(INSTALL) --editable '.[dask,inspect,langchain,mcp,openai-agents]'
	@touch $@

$(VENV)/.installed-bench: $(VENV)/.installed
	$(INSTALL) --editable '.[inspect]'
	@touch $@

# AgentDojo's banking tools need none of its model clients, which want other versions of our libraries.
$(VENV)/.installed-extras: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[coding,dask,inspect,langchain,mcp,openai-agents,smolagents,train]' playwright pytest docstring-parser pyyaml
	$(INSTALL) --no-deps agentdojo==$(AGENTDOJO_VERSION)
	@touch $@

.venv-openenv/.installed-pinned: EXTRA = [openenv]
.venv-verifiers/.installed-pinned: EXTRA = [verifiers]

# An environment whose versions cannot be those of constraints.txt.
.venv-%/.installed-pinned: pyproject.toml .ci/pins/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -P -m pip install --quiet --disable-pip-version-check --constraint .ci/pins/$*.txt --editable '.$(EXTRA)' pytest
	@touch $@

# A user's agent has an environment of its own, and this one's dependencies may pin another openai.
$(MINI_VENV)/.installed-$(MINI_VERSION):
	$(PYTHON) -m venv $(MINI_VENV)
	$(MINI_VENV)/bin/python -P -m pip install --quiet --disable-pip-version-check mini-swe-agent==$(MINI_VERSION) litellm==1.114.2
	@touch $@

# AgentDojo needs other versions of our libraries.
$(PEERS_VENV)/.installed-$(AGENTDOJO_VERSION):
	$(PYTHON) -m venv $(PEERS_VENV)
	$(PEERS_VENV)/bin/python -P -m pip install --quiet --disable-pip-version-check agentdojo==$(AGENTDOJO_VERSION)
	@touch $@
