# make soak POSES=1e7 for a short run. BUNDLES="a.bundle b.bundle" soaks your own.
POSES ?= 1e9

.PHONY: soak
soak: build
	PYTHONPATH=shared/tests OMP_NUM_THREADS=1 $(BIN)/python hw_tests/soak.py --poses $(POSES) $(BUNDLES)
