"""An actuator's `scale`, in all that turns values into poses or back."""

import numpy as np
import onnxruntime
import pytest

import reference
from cases import BUILDS, altered, sines, solver_for, workspace
from poseloop import PoseloopError, Rig, Solver
from poseloop.files import convert
from poseloop.kernel import num, rows
from poseloop.loading import build_model
from poseloop_edge.trajectory.envelope import Envelope
from poseloop_trainer.export.model import export_onnx
from support import DATA

KINDS = ["ybt6-250", "nichub-cranks", "modparadex-sliders", "sg3"]
SCALES = np.array([1.06, 0.94, 1.5, 0.7, 1.02, 0.98, 1.3, 0.8])


def rescaled(name):
    """A stored bundle's machine with other encoders: each reads (q - 3) / scale where it read q."""
    bundle = solver_for(name).bundle
    rig, tables = bundle.rig.as_table(), {key: np.array(table) for key, table in bundle.tables.items()}
    parts = [*rig["legs"], *rig.get("slides", []), *([rig["lift"]] if "lift" in rig else [])]
    scales = SCALES[: len(parts)]
    for part, scale in zip(parts, scales.tolist(), strict=True):
        part.update(scale=scale, offset=3.0, stroke=[(end - 3) / scale for end in part["stroke"]])
        if "home" in part:
            part["home"] = (part["home"] - 3) / scale
    tables = {
        "input_middle": (tables["input_middle"] - 3) / scales,
        "input_gain": tables["input_gain"] * scales,
        "test_values": (tables["test_values"].reshape(-1, len(parts)) - 3) / scales,
    }
    return altered(name, tables, rig=rig), scales


@pytest.mark.parametrize("name", KINDS)
def test_the_inverse_the_solver_and_the_set_points_use_it(name):
    bundle, scales = rescaled(name)
    rig, plain = bundle.rig, Rig.load(name)
    poses, q = map(np.vstack, zip(sines(plain, 20), workspace(plain, 100), strict=True))
    q = (q - 3) / scales
    lift = q[:, -1] if rig.lift else None
    np.testing.assert_allclose(reference.inverse(rig, poses, lift), q, atol=1e-8)
    np.testing.assert_allclose(rig.inverse(poses, lift), q, atol=1e-8)

    envelope = Envelope.of(rig, 0.0, [1.0] * len(scales))
    set_points = [envelope.place([*pose, row[-1]]) for pose, row in zip(poses, q, strict=True)]
    np.testing.assert_allclose(set_points, q, atol=1e-8)

    for simd in BUILDS:
        solver = Solver(bundle, simd)
        solver.self_test()
        for result in (solver.solve(q), solver.tracker().run(q)):
            assert result.ok.all()
            np.testing.assert_allclose(result.pose, poses, atol=1e-6)

    on_board = num.Answers(5)  # which runs the kernel's source as it is
    rows.solve_rows(build_model(bundle), q.ravel().tolist(), 0, 5, on_board)
    np.testing.assert_allclose(on_board.pose, poses[:5].ravel(), atol=1e-6)


def test_onnx_guesses_the_same_pose_as_without():
    bundle, scales = rescaled("sg3")  # whose lift passes the networks by
    q, exported = workspace(Rig.load("sg3"), 50)[1], export_onnx(Solver(bundle), double=True)
    session = onnxruntime.InferenceSession(exported.model.SerializeToString())
    (poses,) = session.run(["pose"], {"actuators": (q - 3) / scales})
    np.testing.assert_allclose(poses, solver_for("sg3").guess(q), atol=1e-6)


def test_only_a_bundle_that_has_one_needs_format_2():
    assert rescaled("ybt6-250")[0].description["format"] == 2
    assert altered("ybt6-250").description["format"] == 1


def test_files_of_format_2_open_whole():
    solver = Solver.load(DATA / "format-2/scaled.bundle")
    assert solver.rig == Rig.load(DATA / "format-2/scaled.toml")
    assert solver.rig.scales.tolist() == SCALES[:6].tolist()


@pytest.mark.parametrize("scale", [0, -1, 1000])
def test_a_scale_that_is_another_unit_is_refused(scale):
    table = Rig.load("sg3").as_table()
    table["lift"]["scale"] = scale
    with pytest.raises(PoseloopError, match=r"lift: scale is .*counts_per_unit"):
        convert(table, Rig, "rig.toml")
