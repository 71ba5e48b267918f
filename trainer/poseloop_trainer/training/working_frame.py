"""A hexapod's poses in the kernel's working frame (see poseloop.kernel.rods), and its pivot order there."""

from itertools import permutations

import numpy as np
from scipy.spatial.transform import Rotation

from poseloop import Rig
from poseloop.arrays import Floats


def dual_quaternions(rig: Rig, poses: Floats) -> Floats:
    """(n, 8): each pose's motion from home as a unit dual quaternion, real part first, each part w x y z."""
    mechanism = rig.mechanism
    at_home, here = mechanism.turns(rig.home), mechanism.turns(poses)
    shift = (poses[:, :3] - rig.home[:3] + (here - at_home) @ mechanism.legs.centre) / mechanism.size
    turn = Rotation.from_matrix(here @ at_home.T).as_quat(canonical=True)
    vector, w = turn[:, :3], turn[:, 3:]
    dual = [-np.sum(shift * vector, axis=1, keepdims=True) / 2, (w * shift + np.cross(shift, vector)) / 2]
    return np.hstack([w, vector, *dual])


def working_coordinates(rig: Rig, poses: Floats) -> Floats:
    """(n, 6): the kernel's unknowns, u and g."""
    motion = dual_quaternions(rig, poses)
    return np.hstack([2 * motion[:, 5:], motion[:, 1:4]]) / motion[:, :1]


def pivot_order(rig: Rig, poses: Floats, q: Floats) -> list[int]:
    """The order of the legs that best keeps elimination away from small pivots, over these poses."""
    jacobians = rig.mechanism.holding_jacobians(poses, q)
    # A pivot is the ratio of two leading minors, and a minor depends only on which legs have been used.
    sizes: dict[frozenset[int], float] = {}

    def size(legs: tuple[int, ...]) -> float:
        key = frozenset(legs)
        if key not in sizes:
            minors = np.abs(np.linalg.det(jacobians[:, list(legs), : len(legs)]))
            sizes[key] = float(np.log(np.quantile(minors, 0.02) + 1e-30))
        return sizes[key]

    return list(max(permutations(range(6)), key=lambda order: sum(size(order[:k]) for k in range(1, 6))))
