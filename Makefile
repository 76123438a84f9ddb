# Each target makes its own virtual environment, and remakes it when pyproject.toml changes.
PYTHON ?= python3

.PHONY: demo test lint

demo: .venv-demo/ready
	.venv-demo/bin/regbayes demo

# The tests' matrices are tiny, and on a busy machine BLAS threads only wait for each other.
test: .venv-test/ready
	OPENBLAS_NUM_THREADS=1 .venv-test/bin/python -m pytest

lint: .venv-lint/ready
	.venv-lint/bin/ruff check .
	.venv-lint/bin/ruff format --check .
	.venv-lint/bin/mypy
	.venv-lint/bin/lint-imports

.venv-%/ready: pyproject.toml
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install --quiet --editable ".[$*]"
	touch $@
