"""Solving a recording's actuator values again."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from poseloop import Solver, Status
from poseloop.arrays import Bools, Floats
from poseloop.errors import InputError
from poseloop_edge.recorder.format import Recording

# Two poses count as one when their actuator values are within this share of a count.
_SAME = 0.01


@dataclass(frozen=True)
class Replay:
    """One row a cycle. A cycle whose readings the runtime did not trust keeps its status, and has no pose."""

    pose: Floats
    status: NDArray[np.int64]
    differs: Bools  # from the recording, in being good or in the good pose

    @classmethod
    def of(cls, recording: Recording, solver: Solver | None = None) -> "Replay":
        """Solve each cycle with the bundle that was live, or all of them with `solver`."""
        rig = recording.bundles[0].rig
        if solver and (solver.rig.unit, solver.rig.actuator_units) != (rig.unit, rig.actuator_units):
            raise InputError(f"{solver.bundle.source}: its actuators or unit differ from those of {rig.name}")
        pose, status = np.full_like(recording.pose, np.nan), recording.status.copy()
        solved = (status != Status.NO_DATA) & (status != Status.ASTRAY) & (status < Status.STALE)
        status[solved] = Status.NO_DATA
        for bundle in recording.bundles:
            solving = solver or Solver(bundle)
            rows = np.flatnonzero(solved & (recording.bundle_id == bundle.id))
            while len(rows):
                result = solving.tracker().run(recording.q[rows])
                pose[rows], status[rows] = result.pose, result.status
                # The runtime was not astray here, so a homing or a zero had made it start afresh.
                rows = rows[result.status == Status.ASTRAY]
        mechanism = rig.mechanism
        now, then = (
            mechanism.values(mechanism.states(poses, recording.q)) for poses in (pose, recording.pose)
        )
        apart = np.abs(now - then) / rig.resolutions
        good, was_good = status == Status.OK, recording.status == Status.OK
        return cls(pose, status, (good != was_good) | (good & ~(apart.max(axis=1) <= _SAME)))
