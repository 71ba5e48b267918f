"""What a MicroPython board may run too. No other part of poseloop_edge goes there.

So these files import only each other, poseloop.kernel and what MicroPython has. Flashing drops their annotations,
and the imports that only those need. On the PC, Cython compiles each one that has a .pxd. For an Arm board,
flash/objects.py translates the methods that a cycle calls, which therefore make no objects and raise nothing.
"""
