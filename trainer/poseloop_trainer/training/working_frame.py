"""A hexapod's poses in the kernel's working frame (see poseloop.kernel.rods), and its pivot order there."""

from functools import cache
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
    return from_motions(here @ at_home.T, shift)


def from_motions(turns: Floats, shift: Floats) -> Floats:
    """Unit dual quaternions (n, 8), from rotation matrices and the shifts that follow them."""
    turn = Rotation.from_matrix(turns).as_quat(canonical=True)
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

    @cache
    def size(legs: frozenset[int]) -> float:
        """A pivot is the ratio of two leading minors, and a minor depends only on which legs have been used."""
        minors = np.abs(np.linalg.det(jacobians[:, list(legs), : len(legs)]))
        return float(np.log(np.quantile(minors, 0.02) + 1e-30))

    orders = permutations(range(6))
    return list(max(orders, key=lambda order: sum(size(frozenset(order[:k])) for k in range(1, 6))))
