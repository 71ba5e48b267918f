"""Do small moves on each axis arrive, and come back?"""

import time

import numpy as np
import pytest

from poseloop.parts import AXES
from poseloop_edge.client import CommandError
from poseloop_edge.motion.codes import Cause


@pytest.mark.parametrize("axis", AXES)
def test_a_small_move_there_and_back(moving, axis, record_property):
    client, index = moving.client, AXES.index(axis)
    step, start = moving.small_step(index), work_pose(moving)
    started = time.monotonic()
    assert client.move(start + step).in_position
    seconds, moved = time.monotonic() - started, work_pose(moving) - start
    if moving.sim:
        np.testing.assert_allclose(moving.sim.truth().pose, start + step, atol=0.05 * abs(step[index]) + 0.01)
    client.move(start)
    returned = work_pose(moving) - start
    record_property("move", f"{step[index]:.4g} asked, {moved[index]:.4g} made in {seconds:.2f} s")
    record_property("back at the start within", f"{abs(returned[index]):.2g}")
    assert moved[index] == pytest.approx(step[index], rel=0.05)
    assert abs(returned[index]) <= 0.05 * abs(step[index])


def test_a_pose_beyond_the_travel_is_out_of_reach(moving):
    # Only asked about, so that even a broken check could move nothing.
    beyond = work_pose(moving) + np.eye(6)[0] * (
        1.1 * moving.client.travel()[0, 1] + np.ptp(moving.small_step(0))
    )
    with pytest.raises(CommandError) as refusal:
        moving.client.reach(beyond)
    assert refusal.value.cause in (Cause.TRAVEL, Cause.STROKE, Cause.DEAD_CENTRE)


def work_pose(plant):
    while not np.isfinite(pose := plant.client.read_details().work_pose).all():
        plant.good_reading()
    return pose
