"""The peers that a Python user would write: NumPy and SciPy."""

from math import cos, radians, sin

import numpy as np
from scipy.optimize import fsolve

from peers.compiled import TOLERANCE
from poseloop import Rig
from poseloop.arrays import Floats


class Hexapod:
    """Linear legs that turn by Rz*Ry*Rx."""

    def __init__(self, rig: Rig) -> None:
        self.base = np.array([leg.base for leg in rig.legs])
        self.platform = np.array([leg.platform for leg in rig.legs])

    def misfit_and_jacobian(self, pose: Floats, q: Floats) -> tuple[Floats, Floats]:
        (sr, cr), (sp, cp), (sy, cy) = ((sin(angle), cos(angle)) for angle in map(radians, pose[3:]))
        arms = self.platform @ np.array(_transposed_rotation(sr, cr, sp, cp, sy, cy))
        legs = arms + pose[:3] - self.base
        lengths = np.sqrt((legs * legs).sum(axis=1))
        along = legs / lengths[:, None]
        axes = np.array([[cy * cp, -sy, 0], [sy * cp, cy, 0], [-sp, 0, 1]]) * radians(1)
        moments = arms[:, [1, 2, 0]] * along[:, [2, 0, 1]] - arms[:, [2, 0, 1]] * along[:, [1, 2, 0]]
        return lengths - q, np.hstack([along, moments @ axes])

    def newton(self, pose: Floats, q: Floats) -> Floats:
        for _ in range(50):
            misfit, jacobian = self.misfit_and_jacobian(pose, q)
            if np.abs(misfit).max() <= TOLERANCE:
                break
            pose = pose - np.linalg.solve(jacobian, misfit)
        return pose

    def fsolve(self, pose: Floats, q: Floats) -> Floats:
        def part(which: int) -> object:
            return lambda x: self.misfit_and_jacobian(x, q)[which]

        return fsolve(part(0), pose, fprime=part(1), xtol=1e-11, full_output=True)[0]

    def inverse(self, poses: Floats) -> Floats:
        """Vectorised over rows."""
        angles = np.radians(poses[:, 3:].T)
        (sr, sp, sy), (cr, cp, cy) = np.sin(angles), np.cos(angles)
        turned = np.array(_transposed_rotation(sr, cr, sp, cp, sy, cy)).reshape(3, -1)
        legs = (self.platform @ turned).reshape(6, 3, -1) + poses[:, :3].T - self.base[..., None]
        return np.sqrt(np.einsum("lan,lan->nl", legs, legs))


def _transposed_rotation(
    sr: Floats, cr: Floats, sp: Floats, cp: Floats, sy: Floats, cy: Floats
) -> list[list[Floats]]:
    return [
        [cy * cp, sy * cp, -sp],
        [cy * sp * sr - sy * cr, sy * sp * sr + cy * cr, cp * sr],
        [cy * sp * cr + sy * sr, sy * sp * cr - cy * sr, cp * cr],
    ]
