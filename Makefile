PYTHON ?= python3
BIN := .venv/bin
NPM_TOOLS := @agentclientprotocol/codex-acp@2.13.0 jest@30.5.2 pnpm@10.34.10 vitest@3.2.7
CONDA_TOOLS := go-nocgo=1.26

.PHONY: demo test test-slow lint bench corpus tools

demo: .venv/installed
	$(BIN)/signoff demo

test: tools
	$(BIN)/pytest -q -n auto

test-slow: tools
	$(BIN)/pytest -q -m slow

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: tools
	$(BIN)/python -m benchmarks

corpus: tools
	$(BIN)/python -m evaluation.corpus $(CASES)

# The real programs that the tests use.
tools: .venv/dev-installed .tools/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/dev-installed: .venv/installed
	$(BIN)/pip install -q -c constraints.txt -e '.[all,dev]'
	touch $@

.tools/installed: Makefile scripts/install-tools
	scripts/install-tools "$(NPM_TOOLS)" "$(CONDA_TOOLS)"
	touch $@
