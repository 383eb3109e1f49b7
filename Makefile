PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
# Expands to a prerequisite that installs requirements/NAME.txt when it changes.
with = .venv/installed-$(1)

.PHONY: study test test-slurm test-kills lint bench bench-quality bench-scaling lock
.PRECIOUS: $(call with,%)

study: $(call with,run)
	$(BIN)/snakemake --cores $(CORES) --quiet rules host

test: $(call with,run)
	$(BIN)/pytest -n auto --dist loadfile

test-slurm: $(call with,run)
	tests/slurm/cluster.sh $(BIN)/pytest -n 3 tests/slurm

test-kills: $(call with,run)
	PLASMODE_KILL_TRIALS=50 $(BIN)/pytest -n auto tests/workflow/test_faults.py -k random_moment

lint: $(call with,dev)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

# These two need R: see docs/performance.md.
bench: $(call with,dev)
	$(BIN)/python benchmarks/peers.py

bench-quality: $(call with,dev)
	$(BIN)/python benchmarks/quality.py

bench-scaling: $(call with,run)
	$(BIN)/python benchmarks/scaling.py

# Needs uv.
lock:
	uv pip compile -q --universal --python-version 3.11 --no-annotate --no-header pyproject.toml \
		--extra test -o requirements/run.txt
	uv pip compile -q --universal --python-version 3.11 --no-annotate --no-header pyproject.toml \
		-c requirements/run.txt --all-extras -o requirements/dev.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "plasmode needs Python 3.11 or later: make PYTHON=/path/to/python3")'
	$(PYTHON) -m venv .venv

$(call with,%): requirements/%.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --use-pep517 --requirement $<
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@
