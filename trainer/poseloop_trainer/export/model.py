"""The ONNX model around the graph, checked against the solver before anyone gets it."""

from dataclasses import dataclass

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx.reference import ReferenceEvaluator

from poseloop import Rig, Solver, __version__
from poseloop.arrays import Floats
from poseloop.bundle import Bundle
from poseloop.errors import PoseloopError
from poseloop_trainer.export.graph import IR_VERSION, OPSET, Graph, Tensor
from poseloop_trainer.export.guess import first_guess
from poseloop_trainer.samples import sample_workspace

# The promise is 1e-4 of the travel. Half of that is left for other engines' rounding and other poses.
_AGREEMENT = 5e-5
_TEST_POSES = 20_000


@dataclass(frozen=True)
class Export:
    """A model, its number type, and its worst distance from `solver.guess` as a share of the travel."""

    model: onnx.ModelProto
    dtype: str
    deviation: float


def export_onnx(solver: Solver, double: bool = False) -> Export:
    """The graph from `actuators` to `pose`: in float32 if that is precise enough, and `double` is not set."""
    q = sample_workspace(solver.rig, _TEST_POSES, np.random.default_rng(0))[1]
    for dtype in ("float64",) if double else ("float32", "float64"):
        model = _model(solver.bundle, dtype)
        poses = np.asarray(ReferenceEvaluator(model).run(None, {"actuators": q.astype(dtype)}))[0]
        deviation = float(np.max(np.abs(poses - solver.guess(q)) / _spans(solver.rig)))
        if deviation <= _AGREEMENT:
            return Export(model, dtype, deviation)
    raise PoseloopError(
        f"{solver.bundle.source}: the graph is off by {deviation:.1e} of the travel; train it again"
    )


def _spans(rig: Rig) -> Floats:
    """Each axis's travel. An axis that does not move is judged by the longest one of its kind."""
    spans = np.ptp(rig.bounds, axis=1).reshape(2, 3)
    longest = spans.max(axis=1, keepdims=True)
    return np.where(spans > 0, spans, np.where(longest > 0, longest, 1.0)).ravel()


def _model(bundle: Bundle, dtype: DTypeLike) -> onnx.ModelProto:
    rig, graph = bundle.rig, Graph(dtype)
    graph.apply("Identity", first_guess(bundle, Tensor(graph, "actuators")), name="pose")
    element = onnx.helper.np_dtype_to_tensor_dtype(graph.dtype)
    actuators = onnx.helper.make_tensor_value_info("actuators", element, ["n", len(rig.actuators)])
    pose = onnx.helper.make_tensor_value_info("pose", element, ["n", 6])
    model = onnx.helper.make_model(
        onnx.helper.make_graph(graph.nodes, "first_guess", [actuators], [pose], graph.constants),
        opset_imports=[onnx.helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="poseloop",
        producer_version=__version__,
        doc_string="A first guess of x y z roll pitch yaw, in the rig's unit and degrees; unchecked.",
    )
    facts = {"rig": rig.name, "unit": rig.unit, "rotation": rig.rotation, "bundle_checksum": bundle.checksum}
    onnx.helper.set_model_props(model, facts)
    return model
