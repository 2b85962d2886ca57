PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
DATA ?= data/kaggle-4class.zip

.PHONY: install demo test lint bench results tables

install: .venv/.installed

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --editable ".[dev]"
	touch $@

.venv-peers/.installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --requirement $<
	touch $@

demo: install
	$(BIN)/adbench

# The tests' models are tiny, so two processes of one thread beat one of two.
test: install
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: install .venv-peers/.installed
	$(BIN)/python benchmarks/run.py "$(DATA)" $(ONLY)

results: install
	$(BIN)/python -m benchmarks.results "$(DATA)" $(if $(ONLY),--only $(ONLY)) $(if $(FULL),--full) $(if $(MNI152),--mni152 "$(MNI152)") $(if $(IXI),--ixi "$(IXI)")

tables: install
	$(BIN)/python -m benchmarks.results
