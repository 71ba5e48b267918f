"""A bundle as a C library: the kernel, translated for its rig, within the two files of `c/`."""

import math
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from string import Template

from poseloop import Solver, Status, __version__
from poseloop.kernel import layout, rows
from poseloop.loading import MOST_MISS, bounds_allowed, build_model, tolerance_of
from poseloop.translator.functions import Program
from poseloop.translator.modules import Modules
from poseloop.translator.to_c import CPrinter, literal, primitives

FILES = ("poseloop.h", "poseloop.c")


def library_files(solver: Solver) -> dict[str, str]:
    """The text of each of FILES. The same bundle gives the same text."""
    bundle, rig = solver.bundle, solver.rig
    double, single = build_model(bundle), build_model(bundle, single=True)
    program = Program(Modules(), "rows", ["solve_rows", "track_rows"])
    scale = double[layout.SCALE]
    statuses = [status for status in Status if status < Status.STALE]
    fields = {
        "version": __version__,
        "name": _string(rig.name),
        "unit": rig.unit,
        "rotation": rig.rotation,
        "bundle_id": f"0x{bundle.id:08x}ul",
        "actuators": len(rig.actuators),
        "budget": solver.budget,
        "single_tolerance": repr(tolerance_of(single)),
        "double_tolerance": repr(tolerance_of(double)),
        "statuses": ",\n".join(f"    POSELOOP_{status.name} = {status.value}" for status in statuses),
        "state_size": rows.STATE_SIZE,
        "with_notes": int(bool(rig.mechanism.extra_outputs)),
        "disagreement": layout.DISAGREEMENT - layout.WORK,
        "stage_yaw": layout.STAGE_YAW - layout.WORK,
        "primitives": primitives(),
        "single_model": "\n".join(_table(single)),
        "double_model": "\n".join(_table(double)),
        "kernel": CPrinter(program, [single, double]).text(),
        "most": literal(MOST_MISS * scale),
        "levers": _reals([1, 1, 1, *[math.radians(scale)] * 3]),
        "vectors": "\n".join(_vectors(solver)),
    }
    folder = files("poseloop_trainer.export") / "c"
    return {name: Template((folder / name).read_text()).substitute(fields) for name in FILES}


def _string(text: str) -> str:
    """A literal of the text's UTF-8, in which nothing can end the string or start a trigraph."""
    data = text.encode()
    plain = (32 <= byte < 127 and byte not in b'"\\?*' for byte in data)
    return '"' + "".join(chr(b) if keep else f"\\{b:03o}" for b, keep in zip(data, plain, strict=True)) + '"'


def _reals(values: Iterable[float]) -> str:
    return ", ".join(literal(float(value)) if value else "0" for value in values)


def _table(model: Sequence[float]) -> Iterator[str]:
    for start in range(0, len(model), layout.ROW):
        yield f"    /* {start} */ {_reals(model[start : start + layout.ROW])},"


def _vectors(solver: Solver) -> Iterator[str]:
    """The bundle's own, whose poses did not come from a solver. Then a NaN, and a value past its stroke."""
    values, poses = solver.bundle.test_vectors()
    for q, pose in zip(values, poses, strict=True):
        yield f"    {{{{{_reals(q)}}}, {{{_reals(pose)}}}, {literal(bounds_allowed(pose[4]))}, POSELOOP_OK}},"
    low, high = solver.rig.strokes[-1]
    for value, status in ((math.nan, Status.BAD_INPUT), (2 * high - low, Status.OUT_OF_STROKE)):
        yield f"    {{{{{_reals([*values[0, :-1], value])}}}, {{0}}, 0, POSELOOP_{status.name}}},"
