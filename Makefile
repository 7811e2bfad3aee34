# Needs Python 3.11 or later. Everything is installed into .venv.
PYTHON ?= python3
BIN := .venv/bin
WINE_FOLDER ?= $(HOME)/.cache/skillmcp-wine

.PHONY: install demo test test-clients test-browser test-windows lint schemas golden docs picture screenshot pins bench bench-panel

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/tools: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[test,lint]'
	touch $@

demo: install
	$(BIN)/python examples/demo.py

test: .venv/tools
	$(BIN)/pytest --numprocesses auto --quiet

tests/clients/node_modules: tests/clients/package.json tests/clients/package-lock.json
	cd tests/clients && npm ci --no-audit --no-fund
	touch $@

test-clients: .venv/tools tests/clients/node_modules
	$(BIN)/pytest --numprocesses auto --quiet -m clients

.venv/browser: .venv/tools
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[browser]'
	touch $@

test-browser: .venv/browser
	$(BIN)/pytest --quiet -m browser

# ARGS chooses tests, as in `make test-windows ARGS=tests/bridge`.
test-windows:
	bash tests/windows/wine.sh $(WINE_FOLDER) -m pytest --numprocesses auto --quiet $(ARGS)

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict reconciler

schemas: install
	$(BIN)/python schemas/generate.py
	$(BIN)/python docs/agents_page.py

golden: .venv/tools
	UPDATE_GOLDEN=1 $(BIN)/pytest --quiet tests/test_golden.py tests/output/test_real_sizes.py tests/systems/test_team_files.py

docs: .venv/tools
	$(BIN)/python docs/commands_page.py
	UPDATE_GOLDEN=1 $(BIN)/pytest --quiet tests/test_guide.py

picture: install
	PATH="$(CURDIR)/$(BIN):$$PATH" python docs/plan_picture.py

screenshot: .venv/browser
	PYTHONPATH=tests $(BIN)/python docs/panel_picture.py

pins:
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --editable '.[test,lint,browser]'
	$(BIN)/pip freeze --exclude-editable > constraints.txt

bench:
	PYTHON=$(PYTHON) sh benchmarks/run.sh $(ARGS)

bench-panel: .venv/browser
	PYTHONPATH=tests $(BIN)/python benchmarks/panel.py $(ARGS)
