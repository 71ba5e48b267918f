"""Seeded episodes that mix faults with all that an operator does, and judge every cycle by the plant's truth.

`setups` picks the machine, `operations` and `mishaps` hold what may happen to it, `oracle` what never may,
`blind_spots` what it must forgive, and `recovery` gets it back to work. `episode.play(seed)` runs them.
docs/faults.md states the method.
"""
