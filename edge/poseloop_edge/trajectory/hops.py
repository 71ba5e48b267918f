"""Point-to-point motion, for drives that take no new target while they move."""

from dataclasses import dataclass

from poseloop_edge.motion.messages import Vector
from poseloop_edge.trajectory.ramps import Timing

_NO_WAY = 1e-12


@dataclass(frozen=True)
class Hop:
    """One run from rest to rest. Speeds and ramps are in proportion, so the actuators keep in step."""

    start: list[float]
    goal: list[float]
    speeds: list[float]
    accelerations: list[float]
    duration_s: float  # at most, for drives that do as they are told
    timing: Timing
    point: list[float] | None = None  # the work pose and lift at the goal, if they are known

    @classmethod
    def between(cls, start: Vector, goal: Vector, timing: Timing) -> "Hop":
        distances, (seconds, seconds2, _) = [abs(b - a) for a, b in zip(start, goal, strict=True)], timing
        # A broadcast starts every drive on its bus, so one that stays is sent to where it is.
        if sum(map(bool, distances)) > 1:
            distances = [d or _NO_WAY for d in distances]
        speeds, accelerations = [d / seconds for d in distances], [d / seconds2 for d in distances]
        return cls(list(start), list(goal), speeds, accelerations, seconds + 2 * seconds2**0.5, timing)

    def in_step(self, q: Vector, tolerances: Vector) -> list[float]:
        """Where each actuator should be, going by how far most of them have got."""
        share = self.share_done(q, tolerances)
        return [start + share * (goal - start) for start, goal in zip(self.start, self.goal, strict=True)]

    def share_done(self, q: Vector, tolerances: Vector) -> float:
        rows = list(zip(self.start, self.goal, q, tolerances, strict=True))
        sizes = [abs(goal - start) / tolerance for start, goal, _, tolerance in rows]
        # Only the larger runs say well how far the hop has got.
        enough = max(sizes) / 2
        shares = [(r[2] - r[0]) / (r[1] - r[0]) for r, size in zip(rows, sizes, strict=True) if size > enough]
        return min(max(sorted(shares)[len(shares) // 2], 0.0), 1.0) if shares else 0.0
