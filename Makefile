PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test bench results emitter-results

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dask,dev,s3,train]'
	touch $@

demo: install
	$(BIN)/uwasim generate shallow-sea --snr -9:9:6 --per-class 10 --out demo.zarr --overwrite
	$(BIN)/uwasim info demo.zarr
	$(BIN)/uwasim plot demo.zarr --out demo.png --overwrite

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q

bench: install
	$(BIN)/python benchmarks/run.py
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/bellhop.py
	$(BIN)/python benchmarks/channels.py

results: install
	$(BIN)/python benchmarks/results.py $(NOISE)

emitter-results: install
	$(BIN)/python benchmarks/emitters.py $(BURSTS)
