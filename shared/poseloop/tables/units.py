"""The units that a table may state, and the factors between them."""

import math
import re

from poseloop.parts import MM_PER_UNIT


def _spelled(prefix: str) -> list[str]:
    return [prefix + metre for metre in ("metre", "metres", "meter", "meters", "metern", "mètres", "metros")]


# Names are as `cells.tidy` leaves them: in lower case, with the micro sign as a Greek mu.
_LENGTHS = {
    **MM_PER_UNIT,
    **dict.fromkeys(["μm", "um", "micron", "microns", *_spelled("micro")], 1e-3),
    **dict.fromkeys(_spelled("milli"), 1.0),
    **dict.fromkeys(_spelled(""), 1000.0),
    **dict.fromkeys(["inch", "inches", "zoll", "pouces", '"'], MM_PER_UNIT["in"]),
    **dict.fromkeys(["cm", *_spelled("centi")], 10.0),
    **dict.fromkeys(["ft", "feet"], 12 * MM_PER_UNIT["in"]),
    **dict.fromkeys(["nm", *_spelled("nano")], 1e-6),
}
_ANGLES = {
    **dict.fromkeys(["deg", "degree", "degrees", "°"], 1.0),
    **dict.fromkeys(["rad", "radian", "radians", "radianes", "bogenmaß"], math.degrees(1)),
    **dict.fromkeys(["μrad", "urad", "microradians"], math.degrees(1e-6)),
    **dict.fromkeys(["mrad", "milliradians"], math.degrees(1e-3)),
    **dict.fromkeys(["mdeg", "millidegrees"], 1e-3),
    **dict.fromkeys(["gon", "gons", "gradians"], 0.9),
    **dict.fromkeys(["arcmin", "arcminutes"], 1 / 60),
    **dict.fromkeys(["arcsec", "arcseconds"], 1 / 3600),
}
_TIMES = {
    **dict.fromkeys(["s", "sec", "seconds"], 1.0),
    **dict.fromkeys(["μs", "us", "microseconds"], 1e-6),
    **dict.fromkeys(["ms", "msec", "milliseconds"], 1e-3),
    **dict.fromkeys(["ns", "nanoseconds"], 1e-9),
    "min": 60.0,
}
_KINDS = (_LENGTHS, _ANGLES, _TIMES)

# Known so that they are refused, not taken for the rig's. Grad is a degree in German and a gon in English.
_UNSIZED = "counts steps ticks pulses increments volts grad grads grades neugrad turns revs mil mils thou"
UNSIZED = frozenset(_UNSIZED.split())
KNOWN = frozenset([*_LENGTHS, *_ANGLES, *_TIMES, *UNSIZED])

_USUAL = "mm m cm um nm in deg rad mrad urad gon arcsec s ms us ns"
_MULTIPLE = re.compile(r"(\d+(?:\.\d+)?(?:e[+-]?\d\d?)?) ?(\D+)")


def factor(given: str, wanted: str) -> float | None:
    """What turns a value in `given`, such as "m" or "0.5um", into one in `wanted`; None if nothing does."""
    if multiple := _MULTIPLE.fullmatch(given):
        return float(multiple[1]) * (factor(multiple[2], wanted) or 0) or None
    return next((kind[given] / kind[wanted] for kind in _KINDS if given in kind and wanted in kind), None)


def alternatives(unit: str) -> str:
    """The usual spellings of the units of this one's kind, for a message."""
    return ", ".join(name for name in _USUAL.split() if factor(unit, name))
