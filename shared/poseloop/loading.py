"""From a bundle to the model that the kernel reads, and the test of that model on the bundle's own vectors."""

import math
from array import array
from collections.abc import Sequence

import numpy as np

from poseloop.arrays import Floats, lengths
from poseloop.bundle import Bundle
from poseloop.errors import InputError
from poseloop.kernel import codes, layout
from poseloop.kernel.num import table
from poseloop.model import Budget, Positive, farthest_from, store, store_workspace
from poseloop.rig import Rig
from poseloop.rotations import DEGREE

#: The share of the platform's size that no answer may be off by, however loose a bundle makes its own bound.
MOST_MISS = 0.01


def build_model(bundle: Bundle, single: bool = False) -> "array[float]":
    """For arithmetic in double precision, or in `single`. Raises InputError if the contents do not fit."""
    precision = np.finfo(np.float32 if single else np.float64)
    try:
        with np.errstate(all="raise", under="ignore"):
            model = _filled(bundle, float(precision.eps)).astype(precision.dtype)
    except (ArithmeticError, ValueError) as error:
        raise InputError(f"{bundle.source}: the contents do not fit ({error}); train it again") from None
    return array(precision.dtype.char, model.tobytes())


def _filled(bundle: Bundle, epsilon: float) -> Floats:
    rig, mechanism, count = bundle.rig, bundle.rig.mechanism, len(bundle.rig.actuators)
    bundle.test_vectors()  # refuses a bundle that could not test itself
    model = np.array(mechanism.model)
    model[layout.SCALE], model[layout.PER_SCALE] = mechanism.size, 1 / mechanism.size
    model[layout.BUDGET] = bundle.value("budget", Budget)
    model[layout.SENSITIVITY_LIMIT] = bundle.value("sensitivity_limit", Positive)
    model[layout.NEAR_LEVEL] = np.abs(rig.bounds[3:].mean(axis=1)).max() < 157
    store_workspace(model, rig, bundle.table("pose_margin", 6), bundle.table("actuator_margin", count))
    store(model, layout.INPUT_MIDDLE, bundle.table("input_middle", count))
    store(model, layout.INPUT_GAIN, bundle.table("input_gain", count))

    largest_term, radius = mechanism.store_error_bound(model)
    # A residual is the difference of terms no larger than that, each a few roundings deep.
    rounding = model[layout.ROUNDING] = 2 * epsilon * (largest_term + _cancelled(rig) / mechanism.size)
    model[layout.TARGET] = max(bundle.value("tolerance", Positive) / mechanism.size - rounding, rounding)
    # Dividing by two such pivots in a row still leaves a third of the digits.
    model[layout.PIVOT_FLOOR] = epsilon ** (1 / 3)
    # The pose is rounded once more as it is written, its angles the more so as pitch nears 90 degrees.
    shift, turn = np.split(farthest_from(model, 0), 2)
    arc = radius * mechanism.size * (2 + DEGREE * lengths(turn)) / max(math.cos(DEGREE * turn[1]), 0.01)
    model[layout.BOUND_FLOOR] = 4 * epsilon * (lengths(shift) + arc)
    return mechanism.with_training(model, bundle)


def _cancelled(rig: Rig) -> float:
    """The most, as a length, that a value and its offset exceed their sum. Their rounding stays in the sum."""
    largest = np.abs(rig.strokes).max(axis=1) * rig.scales + np.abs(rig.offsets)
    cranks = np.array([getattr(part, "crank", 0) for part in rig.actuators])
    of_cranks = DEGREE * np.maximum(largest - 360, 0) * cranks
    return float(np.where(cranks, of_cranks, largest - np.abs(rig.extents).max(axis=1)).max())


def tolerance_of(model: table) -> float:
    """The residual that an OK pose is within, in the rig's unit: the bundle's, or more in single precision."""
    return (model[layout.TARGET] + model[layout.ROUNDING]) * model[layout.SCALE]


def bounds_allowed(pitch: float) -> float:
    """By how many times its error bound an answer may miss a test vector."""
    return 10 / math.cos(math.radians(pitch))


def vector_fault(bundle: Bundle, row: int, status: int, pose: Sequence[float], bound: float) -> str:
    """What is wrong with the answer to one test vector, or an empty string."""
    if status != codes.OK:
        return f"test vector {row + 1} gave status {status}"
    error = (pose - bundle.tables["test_poses"].reshape(-1, 6)[row]).tolist()
    size = bundle.rig.mechanism.size
    # The stored values were rounded too, and an angle moves a joint less than one about the worst axis would.
    miss = math.hypot(*error[:3]) + math.radians(math.hypot(*error[3:])) * size
    if not (miss <= bound * bounds_allowed(pose[4]) and miss <= MOST_MISS * size):
        return f"test vector {row + 1} is off by {error}"
    return ""
