"""The arithmetic, as plain Python that Cython compiles and MicroPython runs.

Start at rows.py, which holds the entry points; num.py explains the one number type. So that both
compilers accept it, this code uses only loops, `if`, arithmetic and calls to its own functions;
poseloop.translator refuses anything else.
"""
