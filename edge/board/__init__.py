"""What runs on a MicroPython board. `poseloop flash` installs it beside the kernel and the Modbus client."""
