"""Recordings: the last 30 s of control cycles, as MCAP files."""
