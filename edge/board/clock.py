"""A clock that never wraps, since a board's own ticks do so within minutes."""

import time


class Clock:
    """It must be read at least once in eight minutes."""

    def __init__(self) -> None:
        self._ticks = time.ticks_us()
        self._us = 1

    def now_ns(self) -> int:
        ticks = time.ticks_us()
        self._us += time.ticks_diff(ticks, self._ticks)
        self._ticks = ticks
        return self._us * 1000

    def ms_until(self, time_ns: int) -> int:
        """Rounded up, and 0 once the time has come."""
        return max(-((self.now_ns() - time_ns) // 1_000_000), 0)
