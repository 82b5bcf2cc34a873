PYTHON ?= python3
BIN := .venv/bin
COMPILE := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml

.PHONY: demo test lint docs site benchmark validation pins

demo: .venv/base
	$(BIN)/distperm demo

# By default the file with the fewest tests would go last, and that is the long run on SLURM.
test: .venv/dev
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/dev
	$(BIN)/python docs/generate.py

# The manual, in site/. A warning, such as a broken link, fails the build.
site: .venv/dev
	rm -rf site
	$(BIN)/sphinx-build --quiet --fail-on-warning --nitpicky --conf-dir docs . site
	cp site/README.html site/index.html

benchmark: .venv/dev
	$(BIN)/python -m benchmarks
	set -e; for name in cis trans enrich rare; do $(BIN)/python -m benchmarks.$$name; done

validation: .venv/dev
	$(BIN)/python -m validation
	set -e; for name in correlation causes peaks trans enrich rare mixture combine kernels; do $(BIN)/python -m validation.$$name; done

# Needs uv. The three lists agree, so one environment serves them all.
pins:
	$(COMPILE) --all-extras --group dev -o requirements/dev.txt
	$(COMPILE) --all-extras -c requirements/dev.txt -o requirements/image.txt
	$(COMPILE) -c requirements/dev.txt -o requirements/base.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base .venv/dev: .venv/%: requirements/%.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -r $<
	$(BIN)/python -m pip install --quiet --no-deps -e .
	touch $@
