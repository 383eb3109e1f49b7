PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
LOCK := uv pip compile -q --universal --python-version 3.11 --no-annotate --no-header pyproject.toml
# Expands to a prerequisite that installs requirements/NAME.txt when it changes.
with = .venv/installed-$(1)

.PHONY: study app test test-slurm test-kills lint bench bench-quality bench-scaling lock
.PRECIOUS: $(call with,%)

study: $(call with,run)
	$(BIN)/snakemake --cores $(CORES) --quiet rules host

app: $(call with,run)
	$(BIN)/plasmode app

test: $(call with,test)
	$(BIN)/pytest -n auto --dist loadfile

test-slurm: $(call with,test)
	tests/slurm/cluster.sh $(BIN)/pytest -n 3 tests/slurm

test-kills: $(call with,test)
	PLASMODE_KILL_TRIALS=50 $(BIN)/pytest -n auto tests/workflow/test_faults.py -k random_moment

lint: $(call with,dev)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

# These two need R: see docs/performance.md.
bench: $(call with,dev)
	for study in peers instruments forests matching surrogates; do \
		$(BIN)/python benchmarks/$$study.py || exit; done

bench-quality: $(call with,dev)
	$(BIN)/python benchmarks/quality.py

bench-scaling: $(call with,test)
	$(BIN)/python benchmarks/scaling.py

# Needs uv.
lock:
	$(LOCK) --all-extras -o requirements/dev.txt
	$(LOCK) -c requirements/dev.txt --extra test -o requirements/test.txt
	$(LOCK) -c requirements/dev.txt --extra app --extra formats -o requirements/run.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "plasmode needs Python 3.11 or later: make PYTHON=/path/to/python3")'
	$(PYTHON) -m venv .venv

$(call with,%): requirements/%.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --use-pep517 --requirement $<
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@
