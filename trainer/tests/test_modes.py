"""`poseloop modes` against Dietmaier's forty poses and the cases of the Stewart paper's Table 4."""

import numpy as np
import pytest

import reference
from poseloop import Rig
from poseloop.errors import PoseloopError
from poseloop_trainer.assembly import find_modes
from poseloop_trainer.commands.modes import modes
from support import DATA, poseloop

# The paper's answer, then the pose that Newton's method reaches from the paper's start.
TABLE_4 = [
    ([0, 0, 0, 40.5, -67.5, -67.5], [-26.21, 22.19, 11.93, 36.52, -63.49, -60.54]),
    ([240, -100, -201, -78, -70, -70], [404.83, -347.66, -40.65, -59.92, -49.79, -8.94]),
    ([240, 100, -201, 68, -70, -70], [225.69, 201.14, -171.46, 44.28, -59.52, -42.18]),
]


def misses(expected, found):
    return np.abs(np.array(expected)[:, None] - found).max(axis=2).min(axis=1)


def rows(text):
    cells = [line.split(",") for line in text.splitlines()[1:]]
    return np.array([row[:6] for row in cells], float), [row[6] for row in cells]


@pytest.mark.parametrize("seed", range(3))
def test_all_forty_of_dietmaiers_poses(seed):
    rig = Rig.load(DATA / "dietmaier-40.toml")
    regular, singular = find_modes(rig, reference.inverse(rig, rig.home), seed)
    assert (len(regular), len(singular)) == (40, 0)
    known = np.loadtxt(DATA / "dietmaier-40-poses.csv", delimiter=",", skiprows=1)
    assert misses(known, regular).max() < 1e-5


@pytest.mark.parametrize("answers", TABLE_4)
def test_both_answers_to_each_case_of_table_4(answers):
    rig = Rig.load("ybt6-250")
    q = reference.inverse(rig, answers[0])
    regular, _ = find_modes(rig, q)
    assert misses(answers, regular).max() < 0.01
    assert np.abs(reference.inverse(rig, regular) - q).max() < 1e-8


def test_the_command_takes_negative_values():
    pose = [-8, -8, 128.9, -4, -4, -14.3]
    q = reference.inverse(Rig.load("nichub-cranks"), pose)
    run = poseloop("modes", "nichub-cranks", *(f"{value:.12e}" for value in q[:3]), *q[3:])
    poses, places = rows(run.stdout)
    assert (run.returncode, places.count("inside")) == (0, 1)
    assert poses[places.index("inside")] == pytest.approx(pose)


def test_a_hybrid_has_one_pose_inside_though_its_mirror_image_is_within_travel(capsys):
    pose = [40, -140, 3300, 0.7, 1.2, -14]
    modes("sg3", *np.round(reference.inverse(Rig.load("sg3"), pose, lift=2050), 3))
    poses, places = rows(capsys.readouterr().out)
    assert places.count("inside") == 1
    assert poses[places.index("inside")] == pytest.approx(pose, abs=0.01)
    assert np.any(np.abs(poses[:, 2] - 1600) < 50)


def test_a_continuous_motion_is_named_not_listed(capsys):
    """With equal legs, this geometry has a self-motion far from its workspace."""
    rig = Rig.load("rubin-test")
    modes("rubin-test", *reference.inverse(rig, rig.home))
    printed = capsys.readouterr()
    assert "continuous motion" in printed.err
    assert rows(printed.out)[1].count("singular") == 1


@pytest.mark.parametrize(
    ("q", "message"),
    [
        ([1154] * 5, "has 6 actuators; got 5"),
        ([1154] * 5 + [float("nan")], "must be finite"),
        ([1.154] * 6, "no pose was found"),
        ([-1154] * 6, "no pose was found"),
    ],
)
def test_bad_values_are_refused(q, message):
    with pytest.raises(PoseloopError, match=message):
        modes("ybt6-250", *q)
