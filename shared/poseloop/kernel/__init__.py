"""The arithmetic, as plain Python that Cython compiles and MicroPython runs."""
