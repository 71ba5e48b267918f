# cython: annotation_typing=False, infer_types=True, wraparound=False, boundscheck=False, cdivision=True
"""An actuator's screw-error table. A board loads this file only if its site has one."""

from array import array


class ScrewTable:
    """The error, true less read, at each of some rising readings. It is linear between, and level beyond."""

    def __init__(self, readings: "list[float]", errors: "list[float]") -> None:
        self._readings = array("d", readings)
        self._errors = array("d", errors)
        self._row = 0  # below the last value, and so most likely below the next

    def true_value(self, reading: float) -> float:
        return reading + self._error(reading, 0.0)

    def reading(self, true_value: float) -> float:
        return true_value - self._error(true_value, 1.0)

    def _error(self, value: float, share: float) -> float:
        """At `value`, on the axis that has each row at its reading plus `share` of its error."""
        low = self._row
        high = low + 1
        if not self._place(low, share) < value < self._place(high, share):
            low = 0
            high = len(self._readings) - 1
            if value <= self._place(low, share):
                return self._errors[low]
            if value >= self._place(high, share):
                return self._errors[high]
        while high - low > 1:
            middle = (low + high) // 2
            if value < self._place(middle, share):
                high = middle
            else:
                low = middle
        self._row = low
        start = self._place(low, share)
        part = (value - start) / (self._place(high, share) - start)
        return self._errors[low] + part * (self._errors[high] - self._errors[low])

    def _place(self, row: int, share: float) -> float:
        return self._readings[row] + share * self._errors[row]
