"""The commanded pose and the velocities. They are worked out when a client asks, and cost control nothing."""

import math
from typing import Any

import numpy as np

from poseloop import Status
from poseloop_edge.motion.codes import State
from poseloop_edge.service.control_link import ControlLink
from poseloop_edge.trajectory.frames import Frames, unwrapped

# A velocity is the mean over this long. One count in one period would be a coarse step.
_WINDOW_S = 0.02

# A zero or a homing redefines a reading, which is no motion.
_REDEFINING = State.ENABLING, State.HOMING


def read_back(control: ControlLink, cycle: dict[str, Any], frames: Frames | None) -> dict[str, Any]:
    """For a snapshot that has its work pose. `frames` is None while any is not known."""
    found: dict[str, Any] = dict.fromkeys(("commanded_pose", "velocity"), (math.nan,) * 6)
    found["actuator_velocity"] = (math.nan,) * 8
    if cycle["status"] == Status.STALE:
        return found
    targets = cycle["targets"][: len(control.site.drives)]
    if frames and np.isfinite(targets).all():
        if not math.isnan(cycle["requested"][0]):
            found["commanded_pose"] = frames.to_work(cycle["requested"])
        elif (held := control.solver.solve(targets)).ok:  # no pose was asked for, as after an enable or a jog
            found["commanded_pose"] = frames.to_work((held.pose - cycle["offset"]).tolist())

    index = cycle["cycle"] - 1 - max(round(_WINDOW_S / control.site.period_s), 1)
    for earlier in control.shared.records.read(index, index + 1):
        seconds = (cycle["time_ns"] - int(earlier["time_ns"])) / 1e9
        redefined = cycle["state"] in _REDEFINING or earlier["state"] in _REDEFINING
        if redefined or earlier["bundle_id"] != cycle["bundle_id"] or seconds <= 0:
            break
        good = (earlier["drive_status"] == Status.OK) & np.equal(cycle["drive_status"], Status.OK)
        found["actuator_velocity"] = np.where(good, (cycle["q"] - earlier["q"]) / seconds, math.nan)
        if frames and cycle["status"] == earlier["status"] == Status.OK:
            before = frames.to_work((earlier["pose"] - earlier["offset"]).tolist())
            found["velocity"] = (
                np.subtract(cycle["work_pose"], unwrapped(before, cycle["work_pose"])) / seconds
            )
    return found
