PYTHON ?= python3
BIN := .venv/bin
NPM_TOOLS := @microsoft/jest-sarif@1.0.0-beta.0 @agentclientprotocol/codex-acp@2.13.0 jest@30.5.2 pnpm@10.34.10 vitest@3.2.7 @yarnpkg/cli-dist@4.19.0
OTHER_VERSIONS := jest@29.7.0 vitest@4.1.12 vitest@5.1.2
CONDA_TOOLS := go-nocgo=1.26 postgresql temporalio-cli
GITEA := gitea=1.25
AGENTS := @agentclientprotocol/claude-agent-acp@0.101.0 @google/gemini-cli@0.72.0 opencode-ai@1.19.5
SLOW_CONDA_TOOLS := llama.cpp=9222=cpu*
SLOW_AGENTS := openclaw@2026.9.6 @modelcontextprotocol/inspector@2.12.0

.PHONY: demo test test-slow lint crash bench corpus fleet tools

demo: .venv/installed
	$(BIN)/signoff demo

# One more process than there are cores, since many tests wait.
test: tools
	$(BIN)/pytest -q -n $$(($$(nproc) + 1))

test-slow: tools .tools/slow-installed
	$(BIN)/pytest -q -m slow

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deptry src

crash: tools
	CRASH_JOBS=500 $(BIN)/pytest -q -s -m slow tests/jobs/test_crash.py

bench: tools
	$(BIN)/python -m benchmarks

corpus: tools
	$(BIN)/python -m evaluation.corpus $(CASES)

fleet: .venv/dev-installed
	scripts/install-tools conda postgresql temporalio-cli
	PATH="$(CURDIR)/$(BIN):$$PATH:$(CURDIR)/.tools/conda/bin" scripts/try-fleet "$(ORIGIN)"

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
	scripts/install-tools system
	scripts/install-tools npm $(NPM_TOOLS)
	scripts/install-tools conda $(CONDA_TOOLS)
	scripts/install-tools gitea $(GITEA)
	scripts/install-tools agents $(AGENTS)
	cd .tools/agents/lib/node_modules/opencode-ai && node postinstall.mjs
	scripts/install-tools versions $(OTHER_VERSIONS)
	touch $@

.tools/slow-installed: .tools/installed
	scripts/install-tools conda "$(SLOW_CONDA_TOOLS)"
	scripts/install-tools agents --ignore-scripts=false $(SLOW_AGENTS)
	touch $@
