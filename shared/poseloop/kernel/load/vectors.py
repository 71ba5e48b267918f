"""The test vectors that a bundle carries: actuator values with the poses that they were computed from."""

import math

from .. import codes, layout
from ..num import numbers
from .plain import Tables, length, plus


def vector_fault(model: numbers, tables: Tables, row: int, status: int, pose: numbers, bound: float) -> str:
    """What is wrong with the answer to one test vector, or an empty string."""
    if status != codes.OK:
        return f"test vector {row + 1} gave status {status}"
    error = plus(pose, tables["test_poses"][6 * row : 6 * row + 6], -1)
    # The stored values were rounded too, and an angle moves a joint less than one about the worst axis would.
    turn = math.radians(length(error[3:])) * model[layout.SCALE]
    if not length(error[:3]) + turn <= 10 * bound / math.cos(math.radians(pose[4])):
        return f"test vector {row + 1} is off by {error}"
    return ""
