"""Named poses and frames."""

import numpy as np
import pytest

from bundle_variants import variant
from installation import Installation
from motion_bench import to_base, transform
from poseloop.errors import InputError
from poseloop_edge.client import CommandError
from poseloop_edge.motion.codes import Code
from poseloop_edge.motion.names import MOST_NAMES, NameKind, Names

PLACE = [3, -2, 5, 0.2, 0, -0.3]
FRAMES = {"pivot": [0, 5, 50], "work": [1, 2, 3, 0, 0, 30], "tool": [0, 0, 20, 0, 0, 30]}


@pytest.fixture
def p(tmp_path):
    with Installation(tmp_path, period_ms=10) as installation:
        installation.client.enable()
        yield installation


def test_a_pose_is_the_same_place_after_a_change_of_frames_and_a_power_cut(p):
    p.client.move(PLACE)
    p.client.save_pose("load")
    p.client.save_frames("plain")
    for which, values in FRAMES.items():
        p.client.set_frame(which, values)
    p.client.save_frames("load")
    p.client.save_pose("beam", [0, 1, 9, 0.3, 0, 0])
    p.client.use_frames("plain")
    p.kill()
    p.start()
    p.client.wait_until(lambda reading: reading.ok)
    p.client.enable()

    p.client.move("beam")
    expected = to_base(p.rig, [0, 1, 9, 0.3, 0, 0], *FRAMES.values())
    np.testing.assert_allclose(transform(p.rig, p.sim.truth().pose), expected, atol=0.01)
    p.client.use_frames("load")
    np.testing.assert_allclose(p.client.read().work_pose, [0, 1, 9, 0.3, 0, 0], atol=0.01)
    p.client.move("load")
    np.testing.assert_allclose(p.sim.truth().pose, PLACE, atol=0.01)

    p.client.forget_frames("plain")
    saved = p.client.saved()
    assert [(each.name, each.name_kind) for each in saved] == [("beam", 1), ("load", 1), ("load", 2)]
    np.testing.assert_allclose(saved[1].named_pose, PLACE)
    np.testing.assert_allclose(saved[2].named_tool, FRAMES["tool"])


def test_another_geometry_refuses_them_and_keeps_them(p, tmp_path):
    p.client.save_pose("load", PLACE)
    p.client.save_frames("plain")
    p.client.disable()
    original = p.bundle
    p.deploy(variant(tmp_path, "calibrated", "ybt6-250", 0.5))
    for _ in ("live", "after a restart"):
        p.client.wait_until(lambda reading: reading.ok)
        p.client.enable()
        for use in (lambda: p.client.move("load"), lambda: p.client.use_frames("plain")):
            with pytest.raises(CommandError, match="NAME_STALE"):
                use()
        assert all(each.name_stale for each in p.client.saved())
        p.restart()
    p.restart(original)
    assert [each.name_stale for each in p.client.saved()] == [0, 0]


def test_bad_names_and_a_full_disk_are_refused(p):
    for name in ("", "=1+1", "a b", "é", "x" * 21):
        with pytest.raises(InputError, match="up to 20"):
            p.client.save_pose(name)
    with pytest.raises(CommandError, match="BAD_NAME"):
        p.client.command(Code.SAVE_HERE, name=[0xFF3D] * 10)
    p.client.save_frames("a")
    with pytest.raises(CommandError, match="NAME_UNKNOWN"):
        p.client.move("a")
    p.disk_full = True
    with pytest.raises(CommandError, match="NOT_SAVED"):
        p.client.save_pose("b")


def test_a_file_that_cannot_be_read_is_kept_aside(p):
    p.client.save_pose("load")
    file = p.runtime.site.state_dir / "names.toml"
    p.stop()
    file.write_text(damaged := file.read_text().replace("pose = [", "pose = [nan, "))
    p.start()
    assert not p.client.saved() and "no name is known" in p.log
    assert [aside.read_text() for aside in file.parent.glob("names-unread-*")] == [damaged]


def test_a_full_table_takes_no_new_name_and_loses_none():
    names = Names()
    for number in range(MOST_NAMES):
        names.save(NameKind.POSE, str(number), [number] * 6)
    with pytest.raises(Exception, match="NAMES_FULL"):
        names.save(NameKind.FRAMES, "0", [0] * 15)
    names.save(NameKind.POSE, "7", [0.5] * 6)
    assert [names.values(NameKind.POSE, name)[0] for name in ("6", "7", "199")] == [6, 0.5, 199]
