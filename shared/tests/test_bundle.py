import json

import numpy as np
import pytest
from safetensors import safe_open

from cases import RIGS, altered, solver_for
from poseloop import PoseloopError, Rig, Solver
from poseloop.bundle import BLANK_CHECKSUM, Bundle
from support import poseloop, stored_bundle

DATA = stored_bundle("ybt6-250").read_bytes()


@pytest.mark.parametrize("name", RIGS)
def test_a_format_1_bundle_opens_whole(name):
    solver = Solver.load(stored_bundle(name))
    assert solver.bundle.description["format"] == 1
    assert solver.rig == Rig.load(name)


def test_safetensors_reads_the_same_contents():
    bundle = Bundle.from_bytes(DATA)
    with safe_open(stored_bundle("ybt6-250"), "numpy") as file:
        assert json.loads(file.metadata()["poseloop"]) == bundle.description
        assert set(file.keys()) == set(bundle.tables)
        for name, table in bundle.tables.items():
            np.testing.assert_array_equal(file.get_tensor(name), table)


def test_a_flipped_bit_anywhere_is_refused():
    rng = np.random.default_rng(0)
    for place in range(len(DATA)):
        for bit in range(8) if place < 160 else [rng.integers(8)]:
            damaged = bytearray(DATA)
            damaged[place] ^= 1 << bit
            with pytest.raises(PoseloopError, match=r"^a.bundle: .*damaged"):
                Bundle.from_bytes(bytes(damaged), "a.bundle")


@pytest.mark.parametrize(
    "data", [DATA[:size] for size in (0, 3, 8, 900, len(DATA) - 1)] + [DATA + b"\0", b"x = 1\n"], ids=len
)
def test_a_bundle_of_the_wrong_length_is_refused(data):
    with pytest.raises(PoseloopError, match="cut short"):
        Bundle.from_bytes(data)


def test_a_newer_format_says_to_upgrade(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr("poseloop.bundle.FORMAT", 3)
        later.setattr(Rig, "file_format", 3)
        newer = altered("ybt6-250").data
    with pytest.raises(PoseloopError, match=r"format 3 is newer.*upgrade poseloop"):
        Bundle.from_bytes(newer)


@pytest.mark.parametrize(
    "change",
    [
        {"order": [0, 1, 2, 3, 4, 9]},
        {"budget": 500},
        {"blocks": 3},
        {"tables": {"real.weight": np.zeros(48)}},
        {"tables": {"input.bias": np.zeros(128)}},
        {"tables": {"test_values": np.zeros(0), "test_poses": np.zeros(0)}},  # a self-test of nothing
        {"tables": {"test_values": np.zeros(7)}},
        {"tables": {"factors": np.ones(30)}},  # would spill into the predictor
        {"tables": {"pose_margin": np.full(6, np.inf)}},  # would turn the test of travel off
        {"tolerance": float("inf")},
        {"budget": 7.5},
        {"downhill_steps": float("nan")},
        {"reuse_steps": [10**11]},  # a bit mask of 12 GB
    ],
    ids=str,
)
def test_contents_that_do_not_fit_are_refused(change):
    with pytest.raises(PoseloopError, match="do not fit"):
        Solver(altered("ybt6-250", **change))


def test_wrong_test_vectors_fail_the_load(tmp_path):
    poses = np.array(solver_for("ybt6-250").bundle.tables["test_poses"])
    poses[3, 2] += 1e-5
    altered("ybt6-250", {"test_poses": poses}).save(tmp_path / "a.bundle")
    with pytest.raises(PoseloopError, match="test vector 4 is off"):
        Solver.load(tmp_path / "a.bundle")


def test_a_bound_that_is_vast_does_not_excuse_wrong_answers():
    rig = {**solver_for("ybt6-250").bundle.description["rig"], "home": [0, 0, 0, 1e100, 0, 0]}
    with pytest.raises(PoseloopError, match="test vector 1"):
        Solver(altered("ybt6-250", rig=rig)).self_test()


def test_a_rig_named_like_the_checksum_field_still_packs():
    rig = {**solver_for("ybt6-250").bundle.description["rig"], "name": BLANK_CHECKSUM}
    assert altered("ybt6-250", rig=rig).rig.name == BLANK_CHECKSUM


def test_the_command_gives_one_line_for_a_broken_bundle(tmp_path):
    (tmp_path / "cut.bundle").write_bytes(DATA[:-100])
    (tmp_path / "legs.csv").write_text("q1,q2,q3,q4,q5,q6\n" + "1154.7," * 5 + "1154.7\n")
    run = poseloop("solve", "cut.bundle", "legs.csv", cwd=tmp_path)
    assert run.returncode == 1 and not run.stdout
    assert run.stderr.startswith("poseloop: cut.bundle: ") and run.stderr.count("\n") == 1
