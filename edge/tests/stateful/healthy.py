"""Healthy machines at work on a rough network and a busy computer. Nothing may raise an alarm."""

import random
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

from poseloop import PoseloopError, Status
from poseloop_edge.motion.codes import Cause, Code
from stateful.operator import Operator
from stateful.oracle import Violation
from stateful.setups import Setup

# A reply that is lost or late marks that cycle's pose, and perhaps the next, and is no alarm. After a
# late set-point the hybrid's legs really do disagree, for a moment.
_HARMLESS = Status.OK, Status.NO_DATA, Status.DRIVE_SILENT, Status.DRIVE_BAD_REPLY, Status.LEGS_DISAGREE
_OUT_OF_REACH = Cause.TRAVEL, Cause.STROKE, Cause.DEAD_CENTRE, Cause.PATH_UNPROVEN


def work(seed, seconds, tally=None):
    """Returns the tally. Some seeds only watch, while another master moves the platform."""
    tally, dice, setup = Counter() if tally is None else tally, random.Random(seed), Setup.of(seed)
    if setup.period_ms:
        setup = replace(setup, period_ms=dice.choice((setup.period_ms, setup.period_ms, 20, 50, 100)))
    watching = seed % 9 == 8 and setup.profile == "generic"
    timing = {"latency_us": dice.choice((150, 500)), "jitter_us": dice.choice((50, 200, 400))}
    sim = {"lag_ms": dice.choice((2, 10, 30)), "demo_motion": watching}
    with (
        tempfile.TemporaryDirectory() as folder,
        setup.install(Path(folder), seed, sim=sim, **timing) as plant,
    ):
        op, statuses, began_ns = Operator(plant, seed, tally, poll_s=0.15), [], plant.now_ns
        plant.each_cycle[:] = [lambda: statuses.append(plant.record["status"])]
        try:
            op.start_runtime()
            op.client.wait_until(lambda reading: reading.ok, 5)
            _hiccup(op)
            if not watching:
                op.client.enable()
            while plant.now_ns - began_ns < seconds * 1e9:
                op.wait(1.0) if watching else _one_job(op)
                _require_no_alarm(op, statuses)
        except Exception as error:
            error.add_note("\n".join([f"seed {seed}: {setup} {timing} {sim}", *op.history]))
            raise
        finally:
            tally["simulated s"] += round((plant.now_ns - began_ns) / 1e9)
    return tally


def _hiccup(op):
    """Now and then a reply is lost or late, or the loop wakes late."""
    kind = op.dice.choice(("drop", "delay", "bad_crc", "miss"))
    op.note(kind)
    op.tally["hiccups"] += 1
    if kind == "miss":
        op.plant.stall(op.dice.choice((2, 2, 3)) * op.site.period_s, wait=False)
    else:
        op.plant.sim.inject(op.leg().number - 1, kind, seconds=op.dice.uniform(0, 1.2) * op.site.period_s)
    op.later(op.site.period_s * op.dice.uniform(8, 200), lambda: _hiccup(op))


def _one_job(op):
    client, job = op.client, op.dice.choices(("move", "stream", "stop", "rest"), (8, 1, 2, 1))[0]
    op.note(job)
    try:
        if job == "move":
            client.move(op.target(op.dice.choice((0.05, 1, 4))), speed=op.dice.choice((1, 1, 0.3)))
        elif job == "stream":
            client.stream(_stream(op))
        elif job == "stop":
            client.start(Code.MOVE, op.target(4))
            op.work(op.dice.uniform(0, 1))
            client.command(Code.STOP)
        else:
            op.wait(op.dice.uniform(0, 2))
        op.tally[f"done: {job}"] += 1
    except PoseloopError as error:
        if getattr(error, "cause", None) not in (*_OUT_OF_REACH, Cause.CANNOT_STREAM, Cause.STREAM_STOPPED):
            raise Violation("false alarm", str(error)) from None
        op.wait(0.3)


def _stream(op):
    for _ in range(3):
        pose = op.target(0.5)
        for _ in range(4):
            yield pose
            op.wait(0.03)


def _require_no_alarm(op, statuses):
    seen = Counter(map(int, statuses))
    statuses.clear()
    op.tally.update({f"cycles: {Status(status).name}": count for status, count in seen.items()})
    if fault := op.plant.record["fault"]:
        raise Violation("false alarm", Cause(fault).name)
    if alarms := [Status(status).name for status in seen if status not in _HARMLESS]:
        raise Violation("false alarm", alarms[0])
