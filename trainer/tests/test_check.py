"""The workspace check: what it passes, what it refuses, and that the poses it shows are real."""

import tomllib
from itertools import product

import numpy as np
import pytest
from msgspec.structs import replace

import reference
from poseloop import Rig
from poseloop.bundle import Bundle
from poseloop.errors import PoseloopError
from poseloop.mechanisms.joints import Joints
from poseloop.parts import Travel
from poseloop_trainer.check import check_rig, safe_travel
from poseloop_trainer.check.page import check_report
from poseloop_trainer.commands.check import check
from poseloop_trainer.proof import GLANCE
from poseloop_trainer.samples import sample_workspace
from reference import q_by_pose
from support import DATA

WIDE = DATA / "ybt6-250-wide.toml"


def with_travel(rig, **ranges):
    return replace(rig, travel=replace(rig.travel, **ranges))


def fault(verdict, words):
    (found,) = [fault for fault in verdict.faults if words in fault.summary]
    return found


def assert_twins(verdict):
    rig, twins = verdict.rig, fault(verdict, "share actuator values")
    one, other = reference.inverse(rig, twins.poses, twins.q[-1] if rig.lift else None)
    assert one == pytest.approx(other, abs=1e-5)
    assert np.abs(twins.poses[0] - twins.poses[1]).max() > 0.01
    margin = np.nan_to_num(verdict.pose_margin) + 1e-9
    assert np.all((twins.poses >= rig.bounds[:, 0] - margin) & (twins.poses <= rig.bounds[:, 1] + margin))


@pytest.mark.parametrize("name", Rig.shipped())
def test_shipped_rigs_pass_with_margins_that_cover_encoder_noise(name):
    rig = Rig.load(name)
    verdict = check_rig(rig, seed=1, budget=GLANCE)
    verdict.require()
    assert verdict.proof.proved == (name != "nichub-cranks")  # which `make test-proof` proves
    assert rig.contains(verdict.hard_states[:, :6], verdict.hard_states[:, 6] if rig.lift else None).all()
    assert verdict.actuator_margin == pytest.approx(5 * rig.resolutions)

    poses, q = sample_workspace(rig, 3000, np.random.default_rng(7), edge_fraction=0.5)
    jacobians = q_by_pose(rig, poses, q[:, -1] if rig.lift else None)
    jacobians = jacobians[np.isfinite(jacobians).all(axis=(1, 2))]
    sampled = (np.abs(np.linalg.pinv(jacobians)) @ verdict.actuator_margin).max(axis=0)
    assert np.all(verdict.pose_margin >= sampled)
    if not rig.lift:  # these differences hold the lift still, so they leave out its own noise
        assert verdict.resolution_error * 10 == pytest.approx(sampled, rel=0.15)


def test_the_wide_rig_is_refused_with_a_singular_pose_and_twins():
    rig = Rig.load(WIDE)
    verdict = check_rig(rig, seed=1)
    singular = fault(verdict, "crosses a singularity").poses
    assert rig.contains(singular).all()
    assert np.linalg.cond(q_by_pose(rig, singular)[0]) > 1e6
    assert_twins(verdict)


def test_the_command_reports_what_encoder_resolution_costs(capsys, tmp_path):
    check("rubin-camera", report=tmp_path / "check.html")
    printed = capsys.readouterr().out
    assert "Uniqueness: proved" in printed and "encoder counts of 0.001 mm" in printed
    assert "Worst pose error" in (tmp_path / "check.html").read_text()


def test_a_rig_whose_budget_runs_out_is_given_a_travel_that_is_proved(tmp_path):
    rig = Rig.load("nichub-cranks")
    verdict = check_rig(rig, budget=GLANCE)
    printed = verdict.describe()
    assert verdict.passed and "Uniqueness: searched, not proved" in printed
    travel = tomllib.loads(printed[printed.index("[travel]") : printed.index("The condition")])["travel"]
    assert 4 < travel["yaw"][1] < 43
    check_report(verdict).save(tmp_path / "check.html")
    page = (tmp_path / "check.html").read_text()
    assert 'class="partial"><b>NOT PROVED' in page and "A travel that is proved" in page
    smaller = with_travel(rig, **{axis: tuple(ends) for axis, ends in travel.items()})
    assert check_rig(smaller, budget=GLANCE).proof.proved


def test_swivel_and_clearance_are_reported_and_home_must_keep_them():
    rig = replace(Rig.load("ybt6-250"), platform_cone=40.0, leg_diameter=100.0)
    joints, corners = Joints(rig.mechanism), np.array(list(product(*rig.bounds)))
    facts = check_rig(rig).joint_facts
    assert (
        facts["Platform swivel"] == f"{joints.swivels(corners)[:, 1].max():.1f} deg at worst; the cone is 40"
    )
    assert facts["Leg clearance"].startswith(f"{joints.distances(corners).min() - 100:.4g} mm")
    assert "moves past their limits are refused" in facts["Reachable"]
    assert fault(check_rig(replace(rig, leg_diameter=400.0)), "mm apart, and leg_diameter is 400")
    upright = tuple(replace(leg, base_axis=(0, 0, -1)) for leg in rig.legs)
    assert fault(
        check_rig(replace(rig, legs=upright, base_cone=20.0)), "leg 1 is 27.5 degrees from its base_axis"
    )


def test_stored_files_of_format_2_keep_their_joints_and_their_proof():
    rig, bundle = Rig.load(DATA / "format-2/jointed.toml"), Bundle.load(DATA / "format-2/jointed.bundle")
    assert (rig.base_cone, rig.leg_diameter, rig.legs[0].platform_axis) == (60, 50, (0, 0, 1))
    assert bundle.rig == rig and bundle.proved and bundle.description["format"] == 2


def test_the_report_never_replaces_the_rig_file(tmp_path):
    path = tmp_path / "rig.toml"
    path.write_bytes(WIDE.read_bytes())
    with pytest.raises(PoseloopError, match="already an input"):
        check(str(path), report=path)
    assert path.read_bytes() == WIDE.read_bytes()


def test_twins_are_found_when_the_strokes_hide_the_singularity_between_them():
    """The mirror image below the base is within stroke, and every pose on the way there is not."""
    rig = Rig.load("rubin-camera")
    assert_twins(check_rig(with_travel(rig, z=(-13.1, 830.0))))


def test_twins_are_found_on_islands_too_small_to_sample():
    """Short strokes leave only specks of workspace, around Dietmaier's poses, and no singularity in sight."""
    rig = Rig.load(DATA / "dietmaier-40.toml")
    strokes = reference.inverse(rig, rig.home)[:, None] + [-1e-5, 1e-5]
    legs = tuple(replace(leg, stroke=tuple(ends)) for leg, ends in zip(rig.legs, strokes, strict=True))
    travel = Travel(*[(-0.5, 0.5)] * 3, *[(-40.0, 40.0)] * 3)
    assert_twins(check_rig(replace(rig, legs=legs, travel=travel, resolution=1e-8)))


def test_a_hybrid_whose_planar_stage_turns_past_a_quarter_is_refused():
    rig = Rig.load("sg3")
    slides = tuple(replace(slide, stroke=(-1500.0, 1500.0)) for slide in rig.slides)
    verdict = check_rig(with_travel(replace(rig, slides=slides), yaw=(-100.0, 100.0)))
    assert abs(fault(verdict, "singularity").poses[0, 5]) == pytest.approx(90, abs=0.5)
    assert_twins(verdict)


def test_a_hybrids_samples_never_hang_below_its_base():
    poses, q = sample_workspace(Rig.load("sg3"), 5000, np.random.default_rng(0))
    assert np.all(poses[:, 2] - q[:, 7] - 400 > 600)


def test_the_search_covers_the_margin_for_noise():
    """A quarter turn is singular. 89 degrees is clear of it, but not by five coarse counts."""
    still = dict.fromkeys(["x", "y", "z", "roll", "pitch"], (0.0, 0.0))
    rig = with_travel(Rig.load("ybt6-250"), **still, yaw=(0.0, 89.0))
    assert check_rig(rig).passed
    assert fault(check_rig(replace(rig, resolution=0.1)), "check the rig's resolution")


def test_a_home_out_of_stroke_is_refused():
    rig = replace(Rig.load("ybt6-250"), home=(0, 0, 700, 0, 0, 0))
    with pytest.raises(PoseloopError, match=r"Home is not in the workspace: actuator 1 needs 1804\.\d+ mm"):
        check_rig(rig).require()
    assert safe_travel(rig) is None


def test_a_home_on_the_end_of_its_strokes_passes_though_they_are_rounded():
    rig = Rig.load("ybt6-250")
    assert check_rig(
        replace(rig, legs=tuple(replace(leg, stroke=(1154.708, 1400.0)) for leg in rig.legs))
    ).passed


def test_parallel_legs_are_refused_with_no_travel_to_offer():
    rig = Rig.load("ybt6-250")
    legs = tuple(replace(leg, platform=(*leg.base[:2], 0.0)) for leg in rig.legs)
    verdict = check_rig(replace(rig, legs=legs))
    assert fault(verdict, "singular at home")
    assert "[travel]" not in verdict.describe()


@pytest.mark.parametrize("spread", [1.0, 1.3])
def test_a_hybrid_whose_legs_cannot_resist_yaw_needs_a_guide(spread):
    rig = Rig.load("sg3")
    legs = tuple(replace(leg, base=tuple(spread * value for value in leg.platform)) for leg in rig.legs)
    assert fault(check_rig(replace(rig, legs=legs)), "yaw_guided = true")
    assert check_rig(replace(rig, legs=legs, yaw_guided=True)).passed


def test_a_turn_past_120_degrees_is_refused():
    verdict = check_rig(with_travel(Rig.load("ybt6-250"), yaw=(-20.0, 130.0)))
    pose = fault(verdict, "the solver serves 120").poses[0]
    assert np.degrees(np.arccos((np.trace(reference.rotation(verdict.rig, pose)) - 1) / 2)) > 130
