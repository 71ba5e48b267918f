"""How far the legs' joints swivel, and how near the legs come to each other."""

from itertools import combinations

import numpy as np

from poseloop.arrays import Bools, Floats, directions, lengths
from poseloop.mechanisms.base import Mechanism
from poseloop.rotations import DEGREE

# Ends that are closer than this many rig sizes are one joint, even after a calibration.
_SAME_JOINT = 0.01


class Joints:
    """A leg is the straight rod from its anchor to its platform joint. Methods take states (n, d)."""

    def __init__(self, mechanism: Mechanism) -> None:
        self._mechanism, legs = mechanism, mechanism.rig.legs
        anchors, joints, turns = (part[0] for part in self._parts(mechanism.home_state[None]))
        rods = joints - anchors
        #: (legs, 3): the middle of each cone, in the base's frame and in the platform's. Both point up the leg.
        self.base_axes = directions(
            np.array([leg.base_axis or rod for leg, rod in zip(legs, rods, strict=True)])
        )
        self.platform_axes = directions(
            np.array([leg.platform_axis or rod for leg, rod in zip(legs, rods @ turns, strict=True)])
        )
        self.base_axes[np.vecdot(self.base_axes, rods) < 0] *= -1
        self.platform_axes[np.vecdot(self.platform_axes, rods @ turns) < 0] *= -1

        ends = np.stack([anchors, joints], axis=1) / mechanism.size
        #: The legs that can collide: all pairs but those that share a joint.
        self.pairs = [
            (one, other)
            for one, other in combinations(range(len(legs)), 2)
            if not np.linalg.norm(ends[one] - ends[other], axis=1).min() < _SAME_JOINT
        ]

    def swivels(self, states: Floats) -> Floats:
        """(n, 2, legs): each leg's angle from the middle of its base cone, and of its platform cone."""
        anchors, joints, turns = self._parts(states)
        rods = directions(joints - anchors)
        cosines = np.stack([np.vecdot(rods, self.base_axes), np.vecdot(rods @ turns, self.platform_axes)], 1)
        return np.asarray(np.arccos(np.clip(cosines, -1, 1)) / DEGREE)

    def distances(self, states: Floats) -> Floats:
        """(n, pairs): the least distance between two legs' centre lines."""
        anchors, joints, _ = self._parts(states)
        one, other = np.array(self.pairs, int).reshape(-1, 2).T
        a, b = (joints - anchors)[:, one], (joints - anchors)[:, other]
        apart = anchors[:, one] - anchors[:, other]
        aa, ab, bb, ad, bd = (np.vecdot(*two) for two in ((a, a), (a, b), (b, b), (a, apart), (b, apart)))
        # The shares of each leg at which they are nearest: as for whole lines, then each kept within its leg.
        s = np.clip((ab * bd - bb * ad) / np.maximum(aa * bb - ab * ab, 1e-14 * aa * bb), 0, 1)
        t = np.clip((bd + s * ab) / bb, 0, 1)
        s = np.clip((t * ab - ad) / aa, 0, 1)
        return lengths(apart + s[..., None] * a - t[..., None] * b)

    def allow(self, states: Floats) -> Bools:
        """(n,): whether the cones and the diameter that the rig states allow each state."""
        rig = self._mechanism.rig
        cones = np.array([[rig.base_cone or np.inf], [rig.platform_cone or np.inf]])
        clear = np.all(self.distances(states) >= (rig.leg_diameter or 0), axis=1)
        return np.asarray(clear & np.all(self.swivels(states) <= cones, axis=(1, 2)))

    def _parts(self, states: Floats) -> tuple[Floats, Floats, Floats]:
        mechanism, poses = self._mechanism, states[:, :6]
        q = mechanism.values(states)
        return mechanism.legs.rods(q)[0], mechanism.platform_joints(poses, q), mechanism.joint_turns(poses, q)
