"""The drives: their settings and profiles, and the bus that reads and writes them each period."""
