"""`poseloop export`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from poseloop import Bundle, Rig, Solver
from poseloop.errors import InputError
from poseloop.files import make_folder, require_writable, write_atomic
from poseloop_trainer.export import c_library
from poseloop_trainer.export.mjcf import mjcf_text


def export(
    bundle: Path,
    /,
    *,
    c: Annotated[Path | None, Parameter(name="--c")] = None,
    onnx: Path | None = None,
    double: bool = False,
    mjcf: Path | None = None,
    mass: float = 1.0,
    centre: tuple[float, float, float] = (0.0, 0.0, 0.0),
) -> None:
    """Write a bundle's solver as a C library, its networks as an ONNX graph, or its mechanism for MuJoCo.

    Parameters
    ----------
    bundle
        A bundle from `poseloop train`. For --mjcf alone, a rig file or a shipped rig's name will do.
    c
        The folder for poseloop.h and poseloop.c, which need no heap and no library.
    onnx
        The file for the graph, which goes from actuator values to the first guess of the pose.
    double
        Use float64. Otherwise the graph is float32, unless that is too coarse for the rig's travel.
    mjcf
        The file for the closed-loop model, which has a servo on each actuator.
    mass
        Of the model's platform with its payload, in kg.
    centre
        Of that mass, in the platform's frame and the rig's unit.
    """
    outputs = [path for path in (onnx, mjcf) if path]
    if not outputs and not c:
        raise InputError("say what to write: --c DIR, --onnx FILE or --mjcf FILE")
    for at, path in enumerate(outputs):
        require_writable(path, bundle, *outputs[:at])
    if c:
        _write_c(Solver.load(bundle), c, [bundle, *outputs])
    if onnx:
        _write_onnx(Solver.load(bundle), onnx, double)
    if mjcf:
        rig = Rig.load(bundle) if Bundle.names_a_rig(bundle) else Bundle.load(bundle).rig
        write_atomic(mjcf, mjcf_text(rig, mass, centre).encode())
        print(
            f"{mjcf}: {rig.name} with {mass:g} kg; controls are offsets from home, in m or rad",
            file=sys.stderr,
        )


def _write_c(solver: Solver, folder: Path, others: list[Path]) -> None:
    texts = c_library.library_files(solver)
    make_folder(folder)
    for name in texts:
        require_writable(folder / name, *others)
    for name, text in texts.items():
        write_atomic(folder / name, text.encode())
    print(f"{folder}: {' and '.join(texts)}, for bundle {solver.bundle.id:08x}", file=sys.stderr)


def _write_onnx(solver: Solver, path: Path, double: bool) -> None:
    from poseloop_trainer.export.model import export_onnx  # only this form needs the `train` extra

    result = export_onnx(solver, double)
    write_atomic(path, result.model.SerializeToString())
    print(
        f"{path}: {result.dtype}, actuators (n, {len(solver.rig.actuators)}) to pose (n, 6); "
        f"within {result.deviation:.1e} of the travel from the solver's first guess",
        file=sys.stderr,
    )
