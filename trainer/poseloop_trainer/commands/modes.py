"""`poseloop modes`."""

import sys

import numpy as np
from cyclopts.types import NonNegativeInt

from poseloop import Rig
from poseloop.arrays import Floats
from poseloop.errors import InputError, PoseloopError
from poseloop.parts import AXES
from poseloop_trainer.assembly import MOST_MODES, find_modes
from poseloop_trainer.samples import Workspace

# Values copied from a printed table put a pose on the workspace's edge this close to either side of it.
_EDGE = 1e-6
# Far past any real machine, and far short of overflow when squared.
_LARGEST_VALUE = 1e12


def modes(rig: str, /, *q: float, seed: NonNegativeInt = 0) -> None:
    """List every pose found for these actuator values, whatever the travel, nearest to home first.

    The last column says whether the pose is inside the workspace, outside it, or singular.

    Parameters
    ----------
    rig
        A rig file, or the name of a shipped rig.
    q
        One value for each actuator, in the rig's order and units.
    seed
        Another seed searches from other starts.
    """
    machine, values = Rig.load(rig), np.array(q)
    if len(values) != len(machine.actuators):
        raise InputError(f"{machine.name} has {len(machine.actuators)} actuators; got {len(values)} values")
    if not np.all(np.abs(values) < _LARGEST_VALUE):
        raise InputError(f"every actuator value must be finite and under {_LARGEST_VALUE:g}; got {list(q)}")
    regular, singular = find_modes(machine, values, seed)
    if not len(regular) + len(singular):
        units = " and ".join(dict.fromkeys(machine.actuator_units))
        advice = f"check their order and that they are in {units}"
        if machine.mechanism.coupled:
            advice += "; its coupled legs must also agree to within max_disagreement"
        raise PoseloopError(f"{machine.name}: no pose was found for these values; {advice}")
    summary = f"poses found: {len(regular) + len(singular)}"
    if len(singular) > MOST_MODES:
        singular = singular[:1]
        summary = f"poses found: {len(regular)}, and a continuous motion, of which the last row is one pose"
    places = _places(machine, regular, values) + ["singular"] * len(singular)
    print(",".join([*AXES, "workspace"]))
    for pose, place in zip(np.vstack([regular, singular]), places, strict=True):
        print(*(f"{value:z.10f}" for value in pose), place, sep=",")
    print(summary, file=sys.stderr)


def _places(rig: Rig, poses: Floats, q: Floats) -> list[str]:
    mechanism = rig.mechanism
    workspace = Workspace(rig, _EDGE * mechanism.pose_scale, rig.resolutions)
    on_branch = np.all(mechanism.branch_errors(poses, q) <= rig.resolutions, axis=1)
    return list(np.where(workspace.contains(mechanism.states(poses, q)) & on_branch, "inside", "outside"))
