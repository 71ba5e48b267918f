"""The arithmetic, as plain Python that Cython compiles and MicroPython runs.

Start at rows.py, which holds the entry points; num.py explains the one number type. So that both
compilers accept it, this code uses only `for` over `range`, `if`, arithmetic and calls to its own functions.
The `load` package runs once per bundle, and is never compiled.
"""
