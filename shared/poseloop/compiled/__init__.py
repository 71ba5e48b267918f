"""The kernel, compiled once for each instruction set, and the classes that call it."""
