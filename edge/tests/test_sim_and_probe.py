"""`poseloop sim` and `poseloop probe`, as a user runs them."""

import csv
import time

import numpy as np
import pytest

from poseloop import Rig
from poseloop.errors import PoseloopError
from poseloop_edge.sim.demo_motion import DemoMotion
from poseloop_edge.sim.plant import SITE_HEADER
from poseloop_edge.sim.remote import Simulator, Truth
from support import poseloop

POSE = (5, -8, 20, 1, -2, 3)


def probe(site):
    result = poseloop("probe", "--site", site)
    return list(csv.DictReader(result.stdout.splitlines())), result


@pytest.mark.parametrize("name", Rig.shipped())
def test_the_demo_motion_stays_in_the_workspace_and_the_truth_is_its_pose(name):
    rig = Rig.load(name)
    motion, last = DemoMotion(rig, 0), None
    for seconds in np.arange(0, 40, 2.5):
        q = np.array([motion.q(index, int(seconds * 1e9)) for index in range(len(rig.actuators))])
        pose = Truth(rig, q).pose
        assert rig.contains(pose)
        assert rig.inverse(pose) == pytest.approx(q, abs=1e-8)
        assert last is None or np.abs(pose - last).max() > 0
        last = pose


def test_the_truth_follows_the_machine_as_built(tmp_path):
    built = tmp_path / "built.toml"
    built.write_text(
        Rig.locate("ybt6-250").read_text().replace('type = "linear"', 'type = "linear"\noffset = 1.0')
    )
    with Simulator("ybt6-250", tmp_path / "site.toml", as_built=built, pose=POSE) as sim:
        assert sim.truth().pose == pytest.approx(POSE, abs=1e-8)
        assert sim.truth().q == pytest.approx(sim.rig.inverse(POSE) - 1)

        start, before_ns = sim.truth().q[0], time.monotonic_ns()
        sim.inject(0, "stall")
        sim.push(0, start + 1)
        assert sim.truth().q[0] == start
        sim.clear()
        while sim.truth().q[0] != start + 1:
            time.sleep(0.01)
        assert sim.truth(before_ns).q[0] == start
        with pytest.raises(PoseloopError, match="no fault is called 'melt': drop, delay"):
            sim.inject(0, "melt")


@pytest.mark.parametrize("text", ['rig = "mine"\n', SITE_HEADER + 'link = "rtu:///dev/ttyUSB0?baud=9600"\n'])
def test_sim_does_not_overwrite_a_real_site_file(tmp_path, text):
    site = tmp_path / "site.toml"
    site.write_text(text)
    result = poseloop("sim", "ybt6-250", "--site", site, timeout=60)
    assert "choose another name" in result.stderr
    assert site.read_text() == text


def test_sim_replaces_its_own_site_file(tmp_path):
    for link, scheme in (("rtu", "rtu"), ("tcp", "tcp"), ("gateway", "tcp")):
        with Simulator("ybt6-250", tmp_path / "site.toml", link=link) as sim:
            assert f'link = "{scheme}://' in sim.site.read_text()


def test_probe_shows_raw_words_beside_values_and_names_each_problem(tmp_path):
    with Simulator("ybt6-250", tmp_path / "site.toml", pose=POSE) as sim:
        rows, result = probe(sim.site)
        assert result.returncode == 0
        assert [float(row["q"]) for row in rows] == pytest.approx(sim.rig.inverse(POSE), abs=0.001)
        for row in rows:
            data = bytes.fromhex(row["position_words"].replace("0x", ""))
            assert int.from_bytes(data, signed=True) == int(row["counts"])
            assert (row["status_words"], row["bits"], row["status"]) == ("0x0004", "homed", "OK")

        profile = 'word_order = "{}"\n[position]\naddress = {}\nbits = 32\nsigned = true\n'
        (tmp_path / "swapped.toml").write_text(profile.format("low-first", 0))
        (tmp_path / "shifted.toml").write_text(profile.format("high-first", 40001))
        text = sim.site.read_text().replace('"generic"', '"swapped.toml"\nabsolute = true', 1)
        sim.site.write_text(text.replace('"generic"', '"shifted.toml"', 1))
        sim.inject(2, "unhome")
        sim.inject(3, "silent")
        rows, result = probe(sim.site)
        assert [row["status"] for row in rows[1:]] == [
            "DRIVE_BAD_REPLY",
            "NOT_HOMED",
            "DRIVE_SILENT",
            "OK",
            "OK",
        ]
        assert result.returncode != 0
        assert f"with the other word_order it would be {int(sim.truth().q[0])}" in result.stderr
        assert "drive 2: it answered with Modbus exception 2" in result.stderr
        assert sim.writes() == []
