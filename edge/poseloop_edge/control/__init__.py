"""The control process: it owns the drives and the deadline."""
