"""Errors put into the real planner reach no drive, and stop the motion with a named fault."""

import dataclasses
import math
import struct

import numpy as np
import pytest

from installation import Installation
from poseloop import PoseloopError
from poseloop_edge.motion.codes import Cause, Code, Demand, State
from poseloop_edge.trajectory.hops import Hop
from poseloop_edge.trajectory.moves import Straight

UP = (0, 0, 20, 0, 0, 0)
TARGET_ADDRESS = 11


def spoil_moves(monkeypatch, error):
    """From a move's 20th period on, `error(q)` replaces actuator 3's set-point."""
    calls = iter(range(-20, 10**9))

    class Spoilt(Straight):
        def advance(self):
            q = list(super().advance())
            if next(calls) >= 0:
                q[2] = error(q[2])
            return q

    monkeypatch.setattr("poseloop_edge.trajectory.planner.Straight", Spoilt)


def targets_received(p):
    """A list for each generic drive, in its actuator's unit."""
    received = [[] for _ in p.runtime.site.drives]
    for _, index, address, words in p.sim.writes():
        if address == TARGET_ADDRESS:
            drive, (counts,) = p.runtime.site.drives[index], struct.unpack(">i", struct.pack(">2H", *words))
            received[index].append(drive.zero + counts / drive.counts_per_unit)
    return received


def assert_stopped_by(p, cause, subject):
    p.until(lambda: p.record["state"] == State.FAULT)
    assert (p.record["fault"], p.record["fault_subject"]) == (cause, subject)
    assert all(drive.enabled and not drive.moving for drive in p.sim.drives())


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (lambda q: math.nan, Cause.OUTPUT_NOT_FINITE),
        (lambda q: -math.inf, Cause.OUTPUT_NOT_FINITE),
        (lambda q: 6154.0, Cause.OUTPUT_STROKE),
        (lambda q: q + 0.5, Cause.OUTPUT_STEP),
        (lambda q: q - 0.5, Cause.OUTPUT_STEP),
        (lambda q: q + 0.02, Cause.OUTPUT_ACCELERATION),
    ],
)
def test_a_bad_set_point_is_sent_to_no_drive(tmp_path, monkeypatch, error, cause):
    with Installation(tmp_path, period_ms=4, limits={"actuator_speed": 100.0}) as p:
        p.client.enable()
        start = p.sim.truth().q
        spoil_moves(monkeypatch, error)
        with pytest.raises(PoseloopError, match=cause.name):
            p.client.move(UP)
        assert_stopped_by(p, cause, 3)
        received = np.array(targets_received(p))  # ragged, had any drive got its part of the bad one
        assert np.abs(np.diff(received)).max() <= 0.401
        assert 0 < np.abs(received.T - start).max() < 1
        assert all(drive.halted for drive in p.sim.drives())

        monkeypatch.undo()
        p.client.reset()
        p.client.move(UP)


def test_a_smooth_path_past_the_stroke_ends_at_it(tmp_path):
    with Installation(tmp_path, period_ms=4) as p:
        # The planner believes in a longer stroke than actuator 2 has.
        strokes = p.rig.strokes.copy()
        end = strokes[1, 1] = p.sim.truth().q[1] + 5
        p.runtime.bank.fit(strokes, p.runtime.loop.supervisor.limits)
        p.client.enable()
        with pytest.raises(PoseloopError, match="OUTPUT_STROKE"):
            p.client.move(UP)
        assert_stopped_by(p, Cause.OUTPUT_STROKE, 2)
        assert end - 1 < max(targets_received(p)[1]) <= end + p.runtime.loop.supervisor.limits.in_position[1]


def test_a_drive_that_is_not_armed_is_not_moved(tmp_path):
    with Installation(tmp_path) as p:
        p.client.enable()
        # The supervisor lets go of a drive, and then runs a move with it.
        p.client.start(Code.MOVE, UP)
        p.until(lambda: p.record["state"] == State.MOVING)
        p.runtime.loop.supervisor.outputs.demand(1 << 4, Demand.NONE)
        p.step()
        p.sim.writes()
        with pytest.raises(PoseloopError, match="OUTPUT_NOT_ARMED"):
            p.client.finish()
        assert_stopped_by(p, Cause.OUTPUT_NOT_ARMED, 5)
        received = targets_received(p)
        assert received[4] == [] and np.abs(p.sim.truth().pose).max() < 0.002


@pytest.mark.parametrize(
    ("field", "error", "cause"),
    [
        ("goal", lambda _: math.nan, Cause.OUTPUT_NOT_FINITE),
        ("goal", lambda _: 6154.0, Cause.OUTPUT_STROKE),
        ("goal", lambda q: q + 200, Cause.OUTPUT_STEP),
        ("speeds", lambda _: 101.0, Cause.OUTPUT_RATE),
        ("speeds", lambda _: math.nan, Cause.OUTPUT_RATE),
        ("accelerations", lambda _: 401.0, Cause.OUTPUT_RATE),
        ("accelerations", lambda _: -1.0, Cause.OUTPUT_RATE),
    ],
)
def test_a_bad_point_to_point_move_starts_no_drive(tmp_path, monkeypatch, field, error, cause):
    between = Hop.between

    def spoilt(*arguments):
        hop = between(*arguments)
        *good, last = getattr(hop, field)
        return dataclasses.replace(hop, **{field: [*good, error(last)]})

    with Installation(tmp_path, sim={"profile": "oriental-az"}, limits={"actuator_speed": 100.0}) as p:
        p.client.enable()
        start = p.sim.truth().q
        monkeypatch.setattr(Hop, "between", spoilt)
        with pytest.raises(PoseloopError, match=cause.name):
            p.client.move(UP)
        assert_stopped_by(p, cause, 6)
        np.testing.assert_array_equal(p.sim.truth().q, start)


def test_a_new_geometry_moves_the_unwrapping_and_disarms_but_keeps_zero_and_trust(tmp_path):
    with Installation(tmp_path) as p:
        bank, (first, second, *_) = p.runtime.bank, p.runtime.bank.actuators
        p.client.enable()
        first.set_value(first.q + 1)
        second.position.trust.suspect = 1
        zeros, counts, scale = bank.zeros, first.position.counts, first.position.scale
        bank.fit(p.rig.strokes + scale.wrap / scale.counts_per_unit, p.runtime.loop.supervisor.limits)
        assert first.position.counts == counts + scale.wrap
        assert bank.zeros == zeros and second.position.trust.suspect
        assert not any(actuator.guard.armed for actuator in bank.actuators)
