"""The kernel's source, interpreted: against independent answers, and against its compiled builds."""

import math
from itertools import permutations

import numpy as np
import pytest

import reference
from cases import BUILDS, HEXAPODS, RIGS, altered, sines, solver_for, workspace
from poseloop import Solver
from poseloop.compiled.native import Kernel
from poseloop.kernel import layout, matrix, network, newton, num, rods, rows, trig
from poseloop.loading import build_model

PAPER_FACTORS = {
    "factors": [0.859, 1.06, 0.94, 1.07, 0.75, 1.16, 0.9, 0.755],
    "shrink": [0.43, 0.35, 0.68, 0.849, 0.525, 0.955, 0.523, 0.488],
}


def model_of(bundle):
    return build_model(bundle)


def test_trigonometry_matches_libm():
    rng = np.random.default_rng(0)
    for angle in [*rng.uniform(-360, 360, 2000), *range(-360, 361, 15)]:
        assert trig.sin(angle) == pytest.approx(math.sin(math.radians(angle)), abs=2e-15)
        assert trig.cos(angle) == pytest.approx(math.cos(math.radians(angle)), abs=2e-15)
    for y, x in [*rng.normal(size=(4000, 2)), (0, 1), (1, 0), (-1, 0), (0, -1), (1, 1), (1e-300, 1)]:
        assert trig.atan2(y, x) == pytest.approx(math.degrees(math.atan2(y, x)), abs=6e-14)


def test_inversion_and_polishing_match_numpy():
    square = np.random.default_rng(1).normal(size=(6, 6)) + 3 * np.eye(6)
    inverse = square.T.ravel().tolist()
    matrix.invert(inverse, [0.0] * 6, 1e-6)
    np.testing.assert_allclose(np.reshape(inverse, (6, 6)).T, np.linalg.inv(square), atol=1e-13)
    inverse = [entry * 1.001 for entry in inverse]
    remainder = num.blank(36)
    matrix.defect(inverse, square.T.ravel().tolist(), remainder)
    smallest = np.linalg.svd(square)[1][-1]
    assert smallest / 2.5 < matrix.least_gain(inverse, np.linalg.norm(remainder), 1.0) < smallest
    matrix.polish(inverse, remainder)
    np.testing.assert_allclose(np.reshape(inverse, (6, 6)).T, np.linalg.inv(square), rtol=2e-6)


def test_the_guard_adds_to_the_diagonal_of_a_singular_matrix():
    square = np.random.default_rng(2).normal(size=(6, 6))
    square[5] = square[0] - square[3]
    inverse = square.T.ravel().tolist()
    matrix.invert(inverse, [0, 0, 0, 0, 0, -3.0], 1e-6)
    square[5, 5] += 2e-6 + matrix.GUARD_GAIN * 3
    np.testing.assert_allclose(np.reshape(inverse, (6, 6)).T, np.linalg.inv(square), atol=1e-8)


@pytest.mark.parametrize("simd", BUILDS)
def test_any_pivot_order_gives_the_true_pose_or_none(simd):
    """The Sardinia rig's legs lie along the axes, so most orders meet a pivot of exactly zero at home."""
    rig = solver_for("sardinia-subreflector").rig
    poses, q = workspace(rig, 16)
    poses[0], q[0] = rig.home, reference.inverse(rig, rig.home)
    solved = 0
    for order in list(permutations(range(6)))[::30]:
        result = Solver(altered(rig.name, order=order, reuse_steps=[]), simd).solve(q)
        assert np.abs(result.pose - poses)[result.ok].max() < 1e-7
        solved += result.ok.sum()
    assert solved > 0.95 * 24 * 16


@pytest.mark.parametrize("name", ["ybt6-250", "nichub-cranks", "modparadex-sliders"])
def test_the_jacobian_matches_finite_differences(name):
    solver = solver_for(name)
    placed = num.blank(rods.RODS_SIZE)
    rods.place_rods(model_of(solver.bundle), workspace(solver.rig, 1)[1][0].tolist(), placed)
    x = np.random.default_rng(3).normal(0, 0.2, 6)

    def errors(at):
        found = num.blank(6)
        rods.evaluate(placed, at.tolist(), found)
        return np.array(found)

    jacobian = num.blank(36)
    rods.linearise(placed, x.tolist(), jacobian)
    differences = [(errors(x + nudge) - errors(x - nudge)) / 2e-6 for nudge in 1e-6 * np.eye(6)]
    np.testing.assert_allclose(np.reshape(jacobian, (6, 6)), differences, atol=1e-8)


def test_a_downhill_step_scales_the_eight_components_of_the_dual_quaternion():
    def dual_quaternion(x):
        return np.array([1, *x[3:], -x[3:] @ x[:3] / 2, *x[:3] / 2]) / np.sqrt(1 + x[3:] @ x[3:])

    x, step = np.random.default_rng(4).normal(0, 0.2, (2, 6))
    tangent = (dual_quaternion(x + 1e-6 * step) - dual_quaternion(x - 1e-6 * step)) / 2e-6
    real, dual = np.split(dual_quaternion(x) - PAPER_FACTORS["factors"] * tangent, 2)
    dual -= real * (real @ dual) / (real @ real)
    moved = num.blank(6)
    newton.scaled_step(x.tolist(), step.tolist(), PAPER_FACTORS["factors"], moved)
    np.testing.assert_allclose(moved, np.array([*2 * dual[1:], *real[1:]]) / real[0], atol=1e-9)


@pytest.mark.parametrize("simd", BUILDS)
def test_downhill_steps_shrink_until_the_residual_falls(simd):
    """Steps four times too long diverge, unless they are cut down."""
    poses, q = workspace(solver_for("ybt6-250").rig, 50)

    def solve(shrink, each_row=False):
        tables = {"factors": np.full(8, 4.0), "shrink": np.full(8, shrink)}
        solver = Solver(altered("ybt6-250", tables, downhill_steps=9, budget=9, reuse_steps=[]), simd)
        return np.array([solver.solve(row).pose for row in q]) if each_row else solver.solve(q).pose

    assert np.isnan(solve(1.0)).all()
    np.testing.assert_allclose(solve(0.25), poses, atol=1e-7)
    np.testing.assert_allclose(solve(0.25, each_row=True), poses, atol=1e-7)


@pytest.mark.parametrize("name", RIGS)
def test_the_interpreter_agrees_with_every_build(name):
    bundle = altered(name, PAPER_FACTORS, downhill_steps=1)
    q = np.vstack([sines(bundle.rig, 12)[1], workspace(bundle.rig, 12)[1]])
    q[14, 0], q[17, 1] = np.nan, -1e4
    model, values = model_of(bundle), q.ravel().tolist()
    cold, tracked, guesses = num.Answers(len(q)), num.Answers(len(q)), [0.0] * (6 * len(q))
    rows.solve_rows(model, values, 0, len(q), cold)
    rows.track_rows(model, [0.0] * rows.STATE_SIZE, values, 0, len(q), tracked)
    rows.guess_rows(model, values, 0, 12, guesses)
    assert sum(status == 1 for status in cold.status) == len(q) - 2
    for simd in BUILDS:
        solver = Solver(bundle, simd)
        np.testing.assert_allclose(solver.guess(q[:12]).ravel(), guesses[:72], atol=1e-9)
        for answers, result in ((cold, solver.solve(q)), (tracked, solver.tracker().run(q))):
            assert result.status.tolist() == answers.status
            np.testing.assert_allclose(
                result.pose[result.ok], np.reshape(answers.pose, (-1, 6))[result.ok], atol=1e-6
            )


def test_the_trackers_state_holds_all_that_it_keeps():
    from poseloop.kernel import tracking

    assert tracking.END == rows.STATE_SIZE == layout.STATE_VECTORS * num.PARTS


@pytest.mark.parametrize("name", HEXAPODS)
def test_single_precision_moves_a_jacobian_by_less_than_a_draft_allows(name):
    solver = solver_for(name)
    model, order = np.array(build_model(solver.bundle)), solver.bundle.description["order"]
    assert model[layout.DRAFT_STEPS] > 0

    def jacobian(kind, q, x):
        placed, found = num.blank(rods.RODS_SIZE), num.blank(36)
        rods.place_rods(model.astype(kind), q.astype(kind), placed)
        rods.linearise(placed, x.astype(kind), found)
        return np.array(found)

    for q in workspace(solver.rig, 20)[1][:, order]:
        x = num.blank(6)
        network.guess_hexapod(model, q, x)
        x = np.float32(x)
        moved = np.linalg.norm(jacobian(np.float32, q, x) - jacobian(np.float64, q, x))
        assert 1e-8 < moved < model[layout.DRAFT_ROUNDING] / 2


@pytest.mark.parametrize("simd", BUILDS)
@pytest.mark.parametrize("name", ["ybt6-250", "nichub-cranks", "rubin-camera"])
def test_a_draft_gives_up_its_rounding_and_a_useless_one_costs_only_steps(name, simd):
    bundle = solver_for(name).bundle
    poses, q = workspace(bundle.rig, 500)
    model = np.array(build_model(bundle))
    drafted = Kernel(model, simd).solve(q)

    model[layout.DRAFT_ROUNDING] *= 2
    assert np.all(Kernel(model, simd).solve(q).error_bound >= drafted.error_bound)
    assert Kernel(model, simd).solve(q).error_bound.sum() > drafted.error_bound.sum()

    model[layout.DRAFT_ROUNDING] = 1e3
    for result in (drafted, Kernel(model, simd).solve(q)):
        assert result.ok.all()
        np.testing.assert_allclose(result.pose, poses, atol=1e-6)
