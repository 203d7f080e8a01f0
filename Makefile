PYTHON ?= python3
FILE ?= README.md
BIN := .venv/bin
SOURCE := engine delivery owner workflows host
export FILE

.PHONY: demo test lint acceptance bench lost-receipt

demo: .venv/.core
	@$(BIN)/python acceptance/demo.py "$$FILE"

test: .venv/.test
	$(BIN)/python -m pytest -q -n auto --dist worksteal $(ARGS)

lint: .venv/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/pyright --pythonpath $(BIN)/python
	$(BIN)/lint-imports

acceptance: .venv/.test
	$(BIN)/python acceptance/simulation/run.py $(ARGS)

bench: .venv/.test .venv-peers/.peers .venv-peers/.restate
	$(BIN)/python acceptance/bench/run.py --peers .venv-peers/bin/python $(ARGS)

lost-receipt: .venv/.core .venv-peers/.peers
	$(BIN)/python acceptance/lost_receipt/run.py --peers .venv-peers/bin/python $(ARGS)

.venv/pyvenv.cfg .venv-peers/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("remit needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(@D) || { rm -rf $(@D); exit 1; }

# Compiled here as pip compiles a wheel, so that start-up is as quick as in an installed copy.
.venv/.core: pyproject.toml $(shell find $(SOURCE) -name '*.py') | .venv/.editable
	@$(BIN)/python -m compileall -q $(SOURCE)
	@touch $@

.venv/.editable: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install -q -e .
	@touch $@

.venv/.test: pyproject.toml | .venv/.core
	$(BIN)/python -m pip install -q -e '.[test]'
	@touch $@

.venv/.lint: pyproject.toml | .venv/.test
	$(BIN)/python -m pip install -q -e '.[lint]'
	@touch $@

.venv-peers/.peers: acceptance/bench/peers.txt | .venv-peers/pyvenv.cfg
	.venv-peers/bin/python -m pip install -q -r $<
	@touch $@

# With no install scripts: the only one reports the download to its makers.
.venv-peers/.restate: | .venv-peers/pyvenv.cfg
	npm install --prefix $(@D) --no-save --no-package-lock --ignore-scripts --no-audit --no-fund @restatedev/restate-server@1.8.1
	@touch $@
