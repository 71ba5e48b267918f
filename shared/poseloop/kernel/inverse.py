"""A hexapod's inverse kinematics: from a pose to six actuator values, in closed form."""

from . import layout
from .num import PARTS, at, blank, if_less, load, reals, splat, sqrt, table
from .rods import anchors_move
from .rotations import matrix_from_angles
from .trig import atan2, wrap


def invert_hexapod(model: table, pose: reals, q: reals) -> None:
    """NaN where a rod cannot reach its crank or rail."""
    matrix = blank(9)
    reach = blank(3)
    matrix_from_angles(model, pose, matrix)
    for i in range(PARTS):
        for axis in range(3):
            reach[axis] = at(pose, 0, axis) - load(model, layout.BASE + axis * layout.ROW, i)
            for k in range(3):
                reach[axis] += matrix[3 * axis + k] * load(model, layout.PLATFORM + k * layout.ROW, i)
        squared = reach[0] * reach[0] + reach[1] * reach[1] + reach[2] * reach[2]
        offset = load(model, layout.OFFSET, i)
        q[i] = sqrt(squared) - offset
        if anchors_move(model):
            along = splat(0.0)
            across = splat(0.0)
            for axis in range(3):
                along += reach[axis] * load(model, layout.ARM + axis * layout.ROW, i)
                across += reach[axis] * load(model, layout.QUARTER_ARM + axis * layout.ROW, i)
            rod = load(model, layout.ROD, i)
            branch = load(model, layout.BRANCH, i)
            if model[layout.HAS_SLIDERS] > 0:
                carriage = along + branch * sqrt(along * along + (rod * rod - squared))
                q[i] = if_less(splat(0.0), rod, carriage - offset, q[i])
            if model[layout.HAS_CRANKS] > 0:
                # The joint's bearing, turned by the angle that the law of cosines gives.
                crank = load(model, layout.CRANK, i)
                cosine = 0.5 * (squared + (crank * crank - rod * rod))
                sine = branch * sqrt(along * along + across * across - cosine * cosine)
                angle = atan2(across * cosine + along * sine, along * cosine - across * sine)
                q[i] = if_less(
                    splat(0.0), crank, wrap(angle - offset, load(model, layout.STROKE_MIDDLE, i)), q[i]
                )
