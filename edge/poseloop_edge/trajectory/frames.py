"""The pivot, work frame and tool frame, and how a pose in them relates to one in the base frame."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from poseloop.arrays import Floats
from poseloop.kernel import setpoint
from poseloop.kernel.num import blank
from poseloop.rotations import euler_angles, rotation_matrices, rotation_model
from poseloop_edge.motion.messages import Vector

_NOWHERE = (0.0,) * 6


@dataclass(frozen=True)
class Frames:
    """A work pose (t, R) puts a point p of the tool frame at t + pivot + R (p - pivot) in the work frame.

    So the angles turn the tool about the pivot, and x y z is how far the pivot has moved.
    """

    rotation: str  # the rig's order
    pivot: Vector = _NOWHERE[:3]  # in the tool frame
    work: Vector = _NOWHERE  # the work frame's pose in the base frame
    tool: Vector = _NOWHERE  # the tool frame's pose in the platform frame

    @cached_property
    def turned(self) -> bool:
        """Whether work angles differ from base angles."""
        return any(self.work[3:]) or any(self.tool[3:])

    @cached_property
    def work_to_base(self) -> Floats:
        return self.matrix(self.work)

    @cached_property
    def tool_to_platform(self) -> Floats:
        return self.matrix(self.tool)

    @cached_property
    def arm(self) -> Floats:
        """From the pivot to the platform's origin, in the tool frame."""
        return -self.tool_to_platform.T @ self.tool[:3] - self.pivot

    @cached_property
    def table(self) -> list[float]:
        """These frames as poseloop.kernel.setpoint reads them."""
        matrices = [*self.work_to_base.ravel().tolist(), *self.tool_to_platform.ravel().tolist()]
        return [float(self.turned), *self.pivot, *self.arm.tolist(), *self.work[:3], *matrices]

    @cached_property
    def plain(self) -> bool:
        return not (any(self.pivot) or any(self.work) or any(self.tool))

    def to_work(self, pose: Vector) -> list[float]:
        """A pose of the platform in the base frame, as a work pose."""
        if self.plain:
            return list(pose)
        matrix = self.work_to_base.T @ self.matrix(pose) @ self.tool_to_platform
        origin = self.work_to_base.T @ np.subtract(pose[:3], self.work[:3])
        angles = self._angles(matrix) if self.turned else pose[3:]
        return [*(origin - self.pivot - matrix @ self.arm).tolist(), *angles]

    def to_base(self, pose: Vector) -> list[float]:
        """A work pose, as a pose of the platform in the base frame."""
        if self.plain:
            return list(pose)
        base = blank(6)
        setpoint.to_base(rotation_model(self.rotation), self.table, list(pose), base, blank(9))
        return base

    def moved(self, pose: Vector, by: Vector, *, in_tool: bool) -> list[float]:
        """A work pose after a shift along, and a turn about, the work or tool axes through the pivot."""
        matrix, turn = self.matrix(pose), self.matrix(by)
        shift = matrix @ by[:3] if in_tool else np.array(by[:3])
        angles = self._angles(matrix @ turn if in_tool else turn @ matrix) if any(by[3:]) else pose[3:]
        return unwrapped([*(shift + pose[:3]).tolist(), *angles], pose)

    def matrix(self, pose: Vector) -> Floats:
        return rotation_matrices(pose[3:6], self.rotation)

    def _angles(self, matrix: Floats) -> list[float]:
        return list(euler_angles(matrix, self.rotation).tolist())


def unwrapped(pose: Vector, near: Vector) -> list[float]:
    """The same pose, with each angle within half a turn of that of `near`."""
    return [*pose[:3], *(pose[i] - 360 * round((pose[i] - near[i]) / 360) for i in range(3, 6))]
