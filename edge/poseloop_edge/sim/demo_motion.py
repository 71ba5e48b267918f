"""A gentle motion of all six axes that stays inside any rig's workspace."""

import itertools
import math

import numpy as np

from poseloop.arrays import Floats
from poseloop.rig import Rig

# No two are in a simple ratio, so the path does not repeat soon.
_HERTZ = (0.17, 0.13, 0.11, 0.19, 0.23, 0.15)

# Actuators asked within this long of each other share one evaluation.
_FRESH_NS = 100_000


class DemoMotion:
    """Sines about the middle of a box near home. It starts at home, and fades in over two seconds."""

    def __init__(self, rig: Rig, start_ns: int) -> None:
        self._rig = rig
        self._start_ns = start_ns
        low, high = _box(rig).T
        self._axes = list(
            zip(rig.home, ((low + high) / 2).tolist(), ((high - low) / 2).tolist(), _HERTZ, strict=True)
        )
        self._time_ns = -_FRESH_NS
        self._q: list[float] = []

    def q(self, index: int, time_ns: int) -> float:
        if not 0 <= time_ns - self._time_ns < _FRESH_NS:
            seconds = (time_ns - self._start_ns) / 1e9
            fade = math.sin(min(seconds, 2) * math.pi / 4) ** 2
            pose = [
                home + fade * (middle + reach * math.sin(math.tau * hertz * seconds))
                for home, middle, reach, hertz in self._axes
            ]
            self._time_ns, self._q = time_ns, self._rig.inverse(pose).tolist()
        return self._q[index]


def _box(rig: Rig) -> Floats:
    """(6, 2): offsets from home, at half the size at which every corner is still in the workspace."""
    home = np.array(rig.home)
    box: Floats = rig.bounds - home[:, None]
    for axis, end in itertools.product(range(6), range(2)):
        while box[axis, end] and not rig.contains(home + np.eye(6)[axis] * box[axis, end]):
            box[axis, end] *= 0.8 if abs(box[axis, end]) > 1e-9 else 0
    while np.abs(box).max() > 1e-9 and not rig.contains(home + list(itertools.product(*box))).all():
        box *= 0.8
    return box / 2
