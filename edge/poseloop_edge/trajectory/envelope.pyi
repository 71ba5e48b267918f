from poseloop.arrays import Floats
from poseloop.rig import Rig
from poseloop_edge.motion.messages import Refusal, Vector
from poseloop_edge.trajectory.frames import Frames
from poseloop_edge.trajectory.ramps import Sweep

class Envelope:
    """A rig's limits. A point is seven numbers: a pose in the work frame, then a hybrid's lift (else 0)."""

    @staticmethod
    def of(rig: Rig, dead_centre_deg: float, speed: Vector) -> Envelope:
        """The limits in the base frame, with these actuator speeds."""

    def within(self, bounds: Floats) -> Envelope:
        """A copy with another travel: (6, 2) poses in the base frame."""

    @property
    def bounds(self) -> Floats:
        """The travel, as `within` takes it."""

    def reserving(self, pose: Vector, q: Vector) -> Envelope:
        """The points from which the base pose and the actuators can stray this far, and stay in this one."""

    def limited_to(self, speed: Vector) -> Envelope:
        """A copy with other actuator speeds."""

    def framed(self, frames: Frames) -> Envelope:
        """A copy that takes points in these frames."""

    def including(self, point: Vector) -> Envelope:
        """A copy widened just enough to hold `point`: a path from there may get no further out."""

    def without_ends(self) -> Envelope:
        """A copy with no travel or stroke limits."""

    def place(self, point: Vector) -> list[float]:
        """The actuator values for a point on a proven path, never past the stroke."""

    def base_pose(self, point: Vector) -> list[float]:
        """The platform's pose in the base frame."""

    def require(self, point: Vector) -> list[float]:
        """The actuator values for a point. Raises Refusal if it is past a limit."""

    def proves_line(self, start: Vector, change: Vector, middle: float, half: float) -> bool:
        """Whether start + s * change is clear for every s within `half` of `middle`.

        False means that the stretch is too long to tell. Raises Refusal if its middle is past a limit.
        """

    def proves_curve(
        self, point: Vector, velocity: Vector, acceleration: Vector, jerk: Vector, half: float
    ) -> bool:
        """As proves_line, and for actuator speed too, for `half` seconds each side of this state.

        It holds for any motion whose jerk stays within `jerk`, with the lift held.
        """

    def keeps_joints(self, pose: Vector, q: Vector) -> bool:
        """Whether a path that is within this much of the last stretch, on each axis and actuator, does too."""

    def refusal(self) -> Refusal:
        """The limit that the last stretch could not be shown to keep."""

    def pace(self) -> tuple[float, float]:
        """The largest |dq/ds| / speed of the last stretch: at its middle, and a bound over all of it."""

    def actuator_rates(self) -> list[float]:
        """Each actuator's velocity and acceleration in turn, at the middle of the last stretch."""

    def raise_bounds(self, sweep: Sweep) -> None:
        """Raise the actuators' bounds to those of the last stretch."""
