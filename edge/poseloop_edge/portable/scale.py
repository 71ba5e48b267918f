# cython: annotation_typing=False, infer_types=True, wraparound=False
"""Between a drive's counts and its actuator's value q. Readings and set-points both pass through here."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from poseloop_edge.portable.screw import ScrewTable


class Scale:
    """`zero` is q at count 0, before the `table`. The drive's count repeats after `wrap`; those here do not."""

    def __init__(
        self, counts_per_unit: float, zero: float, wrap: int, centre: float, table: "ScrewTable | None" = None
    ) -> None:
        self.counts_per_unit, self.zero, self.wrap, self._table = counts_per_unit, zero, wrap, table
        self._lowest = int((centre - zero) * counts_per_unit) - wrap // 2

    def with_zero(self, zero: float) -> "Scale":
        centre = self.value(self._lowest + self.wrap // 2)
        return Scale(self.counts_per_unit, zero, self.wrap, centre, self._table)

    def value(self, counts: float) -> float:
        q = self.zero + counts / self.counts_per_unit
        return q if self._table is None else self._table.true_value(q)

    def counts(self, q: float) -> float:
        return (self.as_read(q) - self.zero) * self.counts_per_unit

    def as_read(self, q: float) -> float:
        """What `q` would be read as, with no table."""
        return q if self._table is None else self._table.reading(q)

    def unwrap(self, raw: int) -> int:
        """Of all the counts that wrap to `raw`, the one nearest the middle of the stroke.

        It needs no history, so it gives the same answer after a restart on either side of the wrap.
        """
        return self._lowest + (raw - self._lowest) % self.wrap
