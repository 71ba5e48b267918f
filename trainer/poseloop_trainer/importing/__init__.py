"""From an engineer's CAD tables and point lists to rig files."""
