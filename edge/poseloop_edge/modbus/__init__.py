"""Our own small Modbus client, as plain Python that Cython compiles and MicroPython runs."""
