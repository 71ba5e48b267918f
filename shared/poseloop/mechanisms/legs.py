"""A rig's legs as rods. Given q, a leg of any type holds its platform joint at one distance from one anchor."""

import numpy as np
from numpy.typing import ArrayLike

from poseloop.arrays import Floats, lengths
from poseloop.kernel import layout
from poseloop.model import vectors
from poseloop.rotations import DEGREE


class Legs:
    """Read from the kernel's table, so that both have one crank basis. Methods take any leading shape."""

    def __init__(self, model: Floats, count: int) -> None:
        def rows(start: int, height: int = 1) -> Floats:
            return vectors(model, start, height)[:, :count]

        #: (legs, 3): each leg's ends, in the base's frame and in the platform's.
        self.bases, self.joints = rows(layout.BASE, 3).T, rows(layout.PLATFORM, 3).T
        self.centre: Floats = self.joints.mean(axis=0)
        self._arm, self._quarter_arm = rows(layout.ARM, 3).T, rows(layout.QUARTER_ARM, 3).T
        self._scale, self._offset = rows(layout.GAIN)[0], rows(layout.OFFSET)[0]
        #: (legs,): 0 for a leg that has none.
        self.rod_lengths, self.cranks = rows(layout.ROD)[0], rows(layout.CRANK)[0]
        self.is_linear = self.rod_lengths == 0

    def rods(self, q: ArrayLike) -> tuple[Floats, Floats]:
        """Anchors (..., legs, 3) and lengths (..., legs)."""
        values = self._values(q)
        if self.is_linear.all():
            return np.broadcast_to(self.bases, (*values.shape, 3)), values
        along = np.where(self.cranks, np.cos(values * DEGREE), values)
        anchors = self.bases + self._along_arms(along, np.sin(values * DEGREE))
        return anchors, np.where(self.is_linear, values, self.rod_lengths)

    def linearise(self, centre: Floats, arms: Floats, q: ArrayLike) -> tuple[Floats, Floats]:
        """With the joints at `arms` (..., legs, 3) from `centre`: how much too far each is from its anchor.

        Also the derivatives (..., legs, 6) of that by a shift, and by a turn about the centre in radians.
        """
        anchors, rods = self.rods(q)
        spans = centre[..., None, :] + arms - anchors
        reach = lengths(spans)
        along = spans / np.maximum(reach, np.finfo(float).tiny)[..., None]
        return reach - rods, np.concatenate([along, np.cross(arms, along)], axis=-1)

    def slopes_by_q(self, along: Floats, q: ArrayLike) -> Floats:
        """(..., legs): the derivative of each residual by its own q, where the rods point `along`."""
        angles = self._values(q) * DEGREE
        by_arm = np.where(self.cranks, -DEGREE * np.sin(angles), 1.0)
        anchor_rates = self._along_arms(by_arm, DEGREE * np.cos(angles))
        return np.asarray(-(np.sum(along * anchor_rates, axis=-1) + self.is_linear) * self._scale)

    def _values(self, q: ArrayLike) -> Floats:
        return np.asarray(np.asarray(q)[..., : len(self._offset)] * self._scale + self._offset)

    def _along_arms(self, first: Floats, second: Floats) -> Floats:
        """A rail has no quarter arm, and a linear leg neither arm."""
        return first[..., None] * self._arm + second[..., None] * self._quarter_arm
