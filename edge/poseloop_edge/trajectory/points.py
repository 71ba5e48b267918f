# cython: annotation_typing=False
"""Points, and straight lines between them."""

import cython

from poseloop import Rig
from poseloop_edge.motion.messages import Vector
from poseloop_edge.trajectory.ramps import Sweep

if not cython.compiled:
    from poseloop_edge.trajectory.envelope import Envelope


def point_at(rig: Rig, pose: Vector, q: Vector) -> list[float]:
    """A point is a pose, then the mechanism's extra axis as it is in `q`, or 0 if it has none."""
    extras = rig.mechanism.extra_axes
    return [*pose, q[extras[0].actuator] if extras else 0.0]


class ProvenLine:
    """A proven straight path, start + s * change for s from 0 to 1, in the envelope's coordinates."""

    def __init__(self, envelope: Envelope, start: list[float], change: list[float], sweep: Sweep) -> None:
        self.envelope, self.start, self.change = envelope, start, change
        self.sweep = sweep  # of the actuators

    def point(self, s: float) -> list[float]:
        return along(self.start, self.change, s)


def along(start: list[float], change: list[float], s: float) -> list[float]:
    """start + s * change, as a new list. Any values past the end of `change` stay as they are."""
    moved = start[:]
    for i in range(len(change)):
        origin, amount = start[i], change[i]
        moved[i] = origin + s * amount
    return moved
