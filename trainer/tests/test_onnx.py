"""onnxruntime on the exported graph, against the compiled first guess."""

import shutil

import numpy as np
import onnx
import onnxruntime
import pytest

from poseloop import Rig, Solver
from poseloop.errors import InputError
from poseloop_trainer.commands.export import export
from poseloop_trainer.samples import sample_workspace
from support import poseloop, stored_bundle


def deviation(path, solver, dtype, count=20_000):
    """The worst disagreement over the workspace and its edges, as a share of the travel."""
    q = sample_workspace(solver.rig, count, np.random.default_rng(5), edge_fraction=0.5)[1]
    (poses,) = onnxruntime.InferenceSession(path).run(["pose"], {"actuators": q.astype(dtype)})
    return np.max(np.abs(poses - solver.guess(q)) / np.ptp(solver.rig.bounds, axis=1))


@pytest.mark.parametrize("name", Rig.shipped())
@pytest.mark.parametrize(("dtype", "limit"), [("float32", 1e-4), ("float64", 1e-10)])
def test_onnxruntime_agrees_with_the_solvers_guess(name, dtype, limit, tmp_path):
    export(stored_bundle(name), onnx=tmp_path / "net.onnx", double=dtype == "float64")
    assert deviation(tmp_path / "net.onnx", Solver.load(stored_bundle(name)), dtype) < limit


def test_the_command_writes_one_standard_graph(tmp_path):
    run = poseloop("export", stored_bundle("sg3"), "--onnx", tmp_path / "net.onnx")
    assert run.returncode == 0 and "float32" in run.stderr
    model = onnx.load(tmp_path / "net.onnx")
    onnx.checker.check_model(model, full_check=True)
    assert {node.domain for node in model.graph.node} == {""}
    assert {entry.key: entry.value for entry in model.metadata_props}["rig"] == "sg3"
    assert deviation(tmp_path / "net.onnx", Solver.load(stored_bundle("sg3")), "float32", count=1) < 1e-4


def test_the_bundle_is_never_overwritten(tmp_path):
    bundle = tmp_path / "rig.bundle"
    shutil.copy(stored_bundle("ybt6-250"), bundle)
    with pytest.raises(InputError, match="already an input"):
        export(bundle, onnx=bundle)
    assert bundle.read_bytes() == stored_bundle("ybt6-250").read_bytes()
