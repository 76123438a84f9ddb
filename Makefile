# Each target makes its own virtual environment, and remakes it when pyproject.toml changes.
PYTHON ?= python3

.PHONY: demo workbench test quick lowest lint docs

demo: .venv-demo/ready
	.venv-demo/bin/regbayes demo

workbench: .venv-demo/ready
	.venv-demo/bin/regbayes serve regbayes-workbench --demo

# A file stays with one worker, and so do its fixtures. Each worker compiles the kernels that no
# other has cached yet, so more than four gain little.
test: .venv-test/ready
	.venv-test/bin/python -m pytest --numprocesses logical --maxprocesses 4 --dist loadfile

# A part of every subject, in under a minute once the kernels are compiled.
QUICK = coding/test_passages.py coding/test_codebook_decides.py coding/test_model_codes.py \
	encoders/test_default_encoder.py large/test_pieces.py latent/test_harmonium.py \
	loop/test_drafting.py loop/test_prevalence.py loop/test_report.py margin reading \
	rules/test_code_rules.py rules/test_language.py saving/test_fixtures.py \
	shares/test_corrected_shares.py shares/test_one_estimator.py study/test_respondents.py \
	test_run.py tone/test_tone_files.py topics/test_logic_lda.py workbench/test_guard.py
quick: .venv-test/ready
	.venv-test/bin/python -m pytest --numprocesses 2 --dist loadfile $(addprefix tests/,$(QUICK))

lowest: .venv-lowest/ready
	.venv-lowest/bin/python .ci/lowest.py

lint: .venv-lint/ready
	.venv-lint/bin/ruff check .
	.venv-lint/bin/ruff format --check .
	.venv-lint/bin/mypy
	.venv-lint/bin/lint-imports

# The API reference looks for ruff on the PATH.
docs: .venv-docs/ready
	PATH="$(CURDIR)/.venv-docs/bin:$$PATH" mkdocs build

# The oldest release of each dependency that pyproject.toml allows and that has a wheel.
.venv-lowest/ready: pyproject.toml
	$(PYTHON) -m venv .venv-lowest
	.venv-lowest/bin/python -m pip install --quiet uv
	.venv-lowest/bin/uv pip install --quiet --python .venv-lowest --upgrade --only-binary :all: \
		--resolution lowest-direct --editable .
	touch $@

.venv-%/ready: pyproject.toml
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install --quiet --no-compile --editable ".[$*]"
	touch $@
