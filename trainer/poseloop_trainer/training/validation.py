"""The last word on a bundle: the exported bytes, through the compiled solver, on poses it has never seen."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from poseloop import Rig, Solver, Status
from poseloop.arrays import Bools, Floats, lengths
from poseloop.compiled.native import Result
from poseloop.rotations import wrapped

_CHUNK = 250_000
# Of each chunk, the rows that also go through the tracker, and through rounding to encoder counts.
_EXTRA = 20_000


@dataclass
class Validation:
    rig: Rig
    poses: int = 0
    missed: int = 0
    first_miss: str = ""
    missed_states: list[Floats] = field(default_factory=list)
    worst_position_error: float = 0.0
    worst_angle_error: float = 0.0
    iterations: Floats = field(default_factory=lambda: np.zeros(64))  # how many poses took each count
    position_errors: Floats = field(default_factory=lambda: np.empty(0))  # of a sample
    guess_errors: Floats = field(default_factory=lambda: np.empty(0))

    def note(self, good: Bools, what: str, poses: Floats, q: Floats, result: Result) -> None:
        bad = np.flatnonzero(~good)
        if len(bad) and not self.missed:
            pose = " ".join(f"{value:.7g}" for value in poses[bad[0]])
            self.first_miss = f"the pose {pose} {what} (status {Status(result.status[bad[0]]).name})"
        self.missed += len(bad)
        self.missed_states.append(self.rig.mechanism.states(poses[bad[:100]], q[bad[:100]]))


def pose_errors(found: Floats, truth: Floats) -> tuple[Floats, Floats]:
    """The size of each row's error in position, and in angle."""
    error = found - truth
    return lengths(error[:, :3]), lengths(wrapped(error[:, 3:]))


def is_right(rig: Rig, result: Result, truth: Floats) -> Bools:
    """Whether each row is OK and is the pose that its values came from.

    Those values were rounded themselves, and an angle's lever may be short, so the bound gets some room.
    Another assembly mode is off by a million times more.
    """
    position, angle = pose_errors(result.pose, truth)
    arc = np.radians(angle) * rig.mechanism.size * np.cos(np.radians(truth[:, 4]))
    return np.asarray(result.ok & (position <= 2 * result.error_bound) & (arc <= 10 * result.error_bound))


def validate(
    solver: Solver,
    count: int,
    max_steps: int,
    sample: Callable[[int], tuple[Floats, Floats]],
    advance: Callable[[float], None],
) -> Validation:
    """Every pose must come out right within `max_steps`, and stay OK when read by the rig's encoders."""
    rig, found = solver.rig, Validation(solver.rig)
    while found.poses < count:
        poses, q = sample(min(_CHUNK, count - found.poses))
        result = solver.solve(q)
        found.note(is_right(rig, result, poses), "was not solved", poses, q, result)
        found.note(result.iterations <= max_steps, f"took more than {max_steps} steps", poses, q, result)
        position, angle = pose_errors(result.pose, poses)
        found.poses += len(poses)
        found.iterations += np.bincount(result.iterations, minlength=len(found.iterations))
        found.worst_position_error = float(position.max(where=result.ok, initial=found.worst_position_error))
        found.worst_angle_error = float(angle.max(where=result.ok, initial=found.worst_angle_error))
        advance(len(poses) / count)

        poses, q = poses[:_EXTRA], q[:_EXTRA]
        found.position_errors, found.guess_errors = position[:_EXTRA], pose_errors(solver.guess(q), poses)[0]
        result = solver.tracker().run(q)
        found.note(is_right(rig, result, poses), "was not solved by the tracker", poses, q, result)
        result = solver.solve(rig.rounded(q))
        found.note(result.ok, "was not solved from encoder counts", poses, q, result)
    return found
