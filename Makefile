PYTHON ?= python3
DATA ?= ../shared/data
BIN = .venv/bin

# Modules are compiled when they are first imported, which is worth keeping.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench

demo: .venv/installed-demo
	$(BIN)/subwindow demo

# Two workers fill two cores, where BLAS's threads would only spin. glibc keeps the memory that
# arrays free, instead of asking the system for it again.
test: export OPENBLAS_NUM_THREADS = 1
test: export GLIBC_TUNABLES = glibc.malloc.top_pad=0x10000000:glibc.malloc.mmap_threshold=0x2000000
test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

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
	$(BIN)/pip install --quiet "uv>=0.14"
	$(BIN)/uv pip install --quiet --system-certs --python $(BIN)/python --editable ".[$*]"
	touch $@
