"""Installs poseloop on a MicroPython board."""
