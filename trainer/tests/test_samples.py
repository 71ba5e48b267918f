"""Samples lie in the workspace, fill it evenly and reach its edges."""

import msgspec
import numpy as np
import pytest

import reference
from poseloop import Rig
from poseloop.errors import InputError
from poseloop.parts import Travel
from poseloop_trainer.samples import sample_workspace


def near_limits(values, limits):
    """How many coordinates of each row are at a limit."""
    return (np.abs(values[..., None] - limits).min(axis=-1) <= 1e-5 * np.ptp(limits, axis=1)).sum(axis=1)


@pytest.mark.parametrize("name", Rig.shipped())
def test_samples_are_in_the_workspace_and_a_quarter_on_its_edge(name):
    rig = Rig.load(name)
    poses, q = sample_workspace(rig, 4000, np.random.default_rng(0))
    lift = q[:, -1] if rig.lift else None
    assert rig.contains(poses, lift).all()
    assert q == pytest.approx(reference.inverse(rig, poses, lift), abs=1e-6)
    if name != "nichub-cranks":  # its edge is mostly dead centre, which is no stroke limit
        assert np.mean(near_limits(poses, rig.bounds) + near_limits(q, rig.strokes) > 0) == pytest.approx(
            0.25, abs=0.01
        )


def test_edges_include_corners_of_the_travel_and_limits_of_every_stroke():
    rig = Rig.load("ybt6-250")
    poses, _ = sample_workspace(rig, 2000, np.random.default_rng(1), edge_fraction=1)
    assert set(near_limits(poses, rig.bounds)) == {1, 2, 3, 4, 5, 6}
    rig = Rig.load("rubin-camera")
    _, q = sample_workspace(rig, 2000, np.random.default_rng(1), edge_fraction=1)
    assert np.stack([q.min(axis=0), q.max(axis=0)], axis=1) == pytest.approx(rig.strokes, abs=1e-4)


def test_a_tiny_share_of_the_box_is_filled_evenly():
    """With travel to spare the strokes alone bound the workspace, so q is spread evenly over them."""
    rig = msgspec.structs.replace(
        Rig.load("rubin-camera"), travel=Travel(*[(-400, 400)] * 2, (-100, 100), *[(-10, 10)] * 3)
    )
    poses, q = sample_workspace(rig, 20_000, np.random.default_rng(2), edge_fraction=0)
    assert len(np.unique(poses[:, 0])) > 19_900
    shares = (q - rig.strokes[:, 0]) / np.ptp(rig.strokes, axis=1)
    for level in (0.1, 0.5, 0.9):
        assert np.quantile(shares, level, axis=0) == pytest.approx(np.full(6, level), abs=0.06)


def test_a_hybrid_is_sampled_at_every_lift_height():
    _, q = sample_workspace(Rig.load("sg3"), 5000, np.random.default_rng(3))
    assert np.histogram(q[:, 7], 10, (0, 2600))[0].min() > 250


@pytest.mark.parametrize("count", [0, 1, 3])
def test_small_counts(count):
    poses, q = sample_workspace(Rig.load("ybt6-250"), count, np.random.default_rng(4), edge_fraction=1)
    assert poses.shape == q.shape == (count, 6)


def test_an_empty_workspace_is_refused():
    rig = msgspec.structs.replace(Rig.load("ybt6-250"), home=(0, 0, 5000, 0, 0, 0))
    with pytest.raises(InputError, match="workspace is empty"):
        sample_workspace(rig, 10, np.random.default_rng(5))
