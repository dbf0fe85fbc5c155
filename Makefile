PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test bench

install: .venv/installed

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "spkv needs Python 3.11 or later: make PYTHON=...")'
	@command -v $(firstword $(CXX)) >/dev/null || { \
	  echo "libsvm-official builds from source and needs a C++ compiler, but $(CXX) was not found."; \
	  echo "Install one (Debian or Ubuntu: apt install g++ python3-dev python3-venv), or name it: make CXX=..."; \
	  exit 1; } >&2
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/with-%: .venv/installed
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@

demo: install
	$(BIN)/spkv demo exp/demo

test: .venv/with-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --quiet .
	$(BIN)/mypy spkv
	$(BIN)/shellcheck --external-sources recipes/*/*.sh .ci/run tests/*.sh tests/released/*.sh
	$(BIN)/pytest --quiet --numprocesses auto

# These two variables, where a machine sets them, slow BLAS down. All contenders run without them.
bench: .venv/with-bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m tests.benchmarks $(PARTS)
