"""The columns that may stand in for roll, pitch and yaw: a quaternion, or a rotation vector."""

import re

import numpy as np

from poseloop.arrays import Floats
from poseloop.rotations import euler_angles, quaternion_matrices
from poseloop.tables.cells import Row
from poseloop.tables.columns import MESSAGE_PATH, Angle, Column, Label, Layout
from poseloop.tables.notes import prose

# Parts rounded to two decimals still pass. Angles that were taken for a quaternion hardly ever do.
_NORM_TOLERANCE = 0.01

_PART = f"(r|rot|quat|quaternion|qrs|{MESSAGE_PATH}(orientation|rotation))"
_VECTOR_PART = [Column(f"q{x}", "", (_PART + x, f"q{i}")) for x, i in zip("xyz", "ijk", strict=True)]
_FORMS = [
    [Column("qw", "", (_PART + "w", "w", "scalar", "qr")), *_VECTOR_PART],
    # Only a q0 shows that the scalar is first. q1..q4 are written both ways.
    [Column(f"q{x}", "", (f"q{n}",)) for n, x in enumerate("wxyz")],
    [Column(f"rv{x}", "deg", (f"(rotvec|rvec){x}",)) for x in "xyz"],
]
# Vicon, known by its sub-frames, calls a rotation vector RX, RY, RZ.
_OTHER_ANGLES = re.compile(
    r"(rotation|euler|angle)s? ?(order|sequence|convention|vector)|rotation type\W+[xyz]{3}"
    r"|quaternion|helical|axis.angle|sub ?frame|(euler|trinsic)[a-z]*\W+(angles\W+)?([xyz]-?){3}"
)
# Beside a column such as these, "rx" may be part of a quaternion or an axis, and "u" a velocity.
_OTHER_PART = re.compile(r"[eqr][0w]|s|angle|heading|azimuth")


def forms(layout: Layout) -> list[Layout]:
    """The layout itself, and then the same with each other way to give its angles."""
    if (at := _first_angle(layout)) is None:
        return [layout]
    return [layout, *([*layout[:at], *form, *layout[at + 3 :]] for form in _FORMS)]


def as_angles(values: Floats, form: Layout, layout: Layout) -> Floats:
    """Rows of one of `forms(layout)`, as rows of `layout`. Angles are NaN where the row has no rotation."""
    if form is layout or (at := _first_angle(layout)) is None:
        return values
    end = at + 3 + len(form) - len(layout)
    parts = values[:, at:end]
    with np.errstate(all="ignore"):
        norm = np.linalg.norm(parts, axis=1, keepdims=True)
        if end - at == 3:
            half = np.radians(norm) / 2
            parts = np.hstack([np.cos(half), np.radians(parts) / 2 * np.sinc(half / np.pi)])
        else:
            parts = np.where(np.abs(norm - 1) <= _NORM_TOLERANCE, parts, np.nan)
    angles = [column for column in layout if isinstance(column, Angle)]
    found = euler_angles(quaternion_matrices(parts), angles[0].order, [angle.home for angle in angles])
    return np.hstack([values[:, :at], found, values[:, end:]])


def doubt(order: str, header: Row, places: list[int | None], lines: list[Row]) -> tuple[int, str] | None:
    """The line and the reason, if three angles may be of another kind than the rig's."""
    names = [Label.of(cell).name for cell in header.cells]
    unread = [name for at, name in enumerate(names) if at not in places and _OTHER_PART.fullmatch(name)]
    if unread and not {"roll", "yaw"} <= set(names):
        return header.line, f"{unread[0]!r} may be part of the rotation (a quaternion's are qw, qx, qy, qz)"
    for row in lines:
        if (said := _OTHER_ANGLES.search(text := prose(row))) and order.lower() not in text:
            return row.line, (
                f"{said[0]!r} suggests that the angles may not turn as the rig's do, by {order} "
                "(for a rotation vector, put rvx, rvy, rvz for roll, pitch, yaw)"
            )
    return None


def _first_angle(layout: Layout) -> int | None:
    return next((at for at, column in enumerate(layout) if isinstance(column, Angle)), None)
