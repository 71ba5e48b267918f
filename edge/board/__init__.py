"""What runs on a MicroPython board. `poseloop flash` installs it beside the kernel and the Modbus client,
without the annotations and the imports that only those need.

MicroPython takes a call's frame from the heap if its variables and stack need over 11 words. So the functions
around the Core that run in every cycle are kept small; `make test-firmware` checks that a cycle allocates nothing.
"""
