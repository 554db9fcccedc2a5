PYTHON ?= python3
DATA ?= ../shared/data
BIN = .venv/bin

.PHONY: demo test lint bench

demo: .venv/installed-demo
	$(BIN)/subwindow demo

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# Needs g++ and dlib's headers (Debian: libdlib-dev).
bench: .venv/installed-dev
	$(BIN)/python benchmarks/search.py $(DATA)
	$(BIN)/python benchmarks/cuboids.py

.venv/installed-%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
