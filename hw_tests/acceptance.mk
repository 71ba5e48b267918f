.PHONY: acceptance

# Against the simulator. For a real rig, see hw_tests/README.md.
acceptance: build
	$(BIN)/pytest hw_tests

test: acceptance
