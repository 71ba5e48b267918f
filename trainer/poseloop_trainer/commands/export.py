"""`poseloop export`."""

import sys
from pathlib import Path

from poseloop import Solver
from poseloop.files import require_writable, write_atomic
from poseloop_trainer.export import export_onnx


def export(bundle: Path, /, *, onnx: Path, double: bool = False) -> None:
    """Write a bundle's networks as one ONNX graph, from actuator values to the first guess of the pose.

    Parameters
    ----------
    bundle
        A bundle from `poseloop train`.
    onnx
        The file to write.
    double
        Use float64. Otherwise the graph is float32, unless that is too coarse for the rig's travel.
    """
    solver = Solver.load(bundle)
    require_writable(onnx, bundle)
    result = export_onnx(solver, double)
    write_atomic(onnx, result.model.SerializeToString())
    print(
        f"{onnx}: {result.dtype}, actuators (n, {len(solver.rig.actuators)}) to pose (n, 6); "
        f"within {result.deviation:.1e} of the travel from the solver's first guess",
        file=sys.stderr,
    )
