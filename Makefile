PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo docs test bench results emitter-results scan-results

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dask,dev,docs,s3,train]'
	touch $@

demo: install
	$(BIN)/uwasim generate shallow-sea --snr -9:9:6 --per-class 10 --out demo.zarr --overwrite
	$(BIN)/uwasim info demo.zarr
	$(BIN)/uwasim plot demo.zarr --out demo.png --overwrite

docs: install
	$(BIN)/mkdocs build --strict

test: install docs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile

bench: install
	$(BIN)/python benchmarks/features.py
	$(BIN)/python benchmarks/run.py
	$(BIN)/python benchmarks/waveforms.py
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/bellhop.py
	$(BIN)/python benchmarks/channels.py

results: install
	$(BIN)/python benchmarks/results.py $(NOISE)

emitter-results: install
	$(BIN)/python benchmarks/emitters.py $(BURSTS)

scan-results: install
	$(BIN)/python benchmarks/scan.py $(DATA)
