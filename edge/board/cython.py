"""Stands in for Cython's module of this name, which tells shared source whether it was compiled."""

compiled = False
