# Type-checks all that a MicroPython board runs, laid out as it is there, against that board's stubs.
BOARD_STUBS := $(VENV)/micropython-stubs

.PHONY: board-types
test: board-types

board-types: build $(BOARD_STUBS)/machine.pyi
	rm -rf build/board
	$(BIN)/python -m poseloop_edge.flash.release build/board
	MYPYPATH=$(BOARD_STUBS) $(BIN)/mypy --config-file edge/board.ini --custom-typeshed-dir $(BOARD_STUBS) build/board

$(BOARD_STUBS)/machine.pyi: | $(VENV)/installed
	$(BIN)/pip install --quiet --target $(BOARD_STUBS) 'micropython-rp2-stubs==1.29.*'
