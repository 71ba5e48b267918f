"""What an operator does, in any state and whether or not it is wise.

To add one, write a function of the Operator with `@operation(weight)`. Use `op.client` as a user would: faults
strike while it waits, and a PoseloopError is a fair outcome. A command that must move nothing goes in
`oracle.STILL`.
"""

import functools
import tempfile
from pathlib import Path

import numpy as np

from bundle_variants import variant
from poseloop import PoseloopError
from poseloop.parts import AXES
from poseloop_edge.client import CommandError, raster, spiral
from poseloop_edge.motion.codes import Code
from poseloop_edge.plc.register_map import STOP
from stateful import recovery

OPERATIONS = {}


def operation(weight):
    def register(function):
        OPERATIONS[function] = weight
        return function

    return register


@operation(4)
def enable(op):
    op.client.enable()


@operation(1.5)
def disable(op):
    op.client.disable()


@operation(5)
def reset(op):
    op.client.reset()


@operation(2)
def zero(op):
    recovery.zero(op, op.leg())


@operation(12)
def follow_the_advice(op):
    """The steps of a recovery, while the faults go on."""
    for _ in range(5):
        if not recovery.put_right(op, op.client.read_state()):
            return move(op)
    return None


@operation(1.5)
def home(op):
    number = op.dice.choice((0, op.leg().number))
    op.note(f"  actuator {number}")
    op.troubled |= number != 0  # one leg alone may take the platform out of its workspace
    op.client.home(number)


@operation(0.5)
def realign(op):
    op.client.realign()


@operation(3)
def jog(op):
    leg = op.leg()
    distance = op.dice.uniform(-0.15, 0.15) * leg.speed
    op.note(f"  actuator {leg.number} by {distance:.4f}")
    op.client.jog(leg.number, distance)


@operation(10)
def move(op):
    pose = op.target(op.dice.choice((0.01, 0.1, 0.3, 0.8)))
    op.client.move(pose, hold=op.dice.random() < 0.5)
    op.require_at(pose)


@operation(1)
def move_by(op):
    by = op.target(0.1) - np.nan_to_num(op.client.read_details().work_pose)
    op.client.move(by, relative=True, frame=op.dice.choice(("work", "tool")))


@operation(1)
def move_one_axis(op):
    pose, axis = op.target(0.1), op.dice.randrange(6)
    op.client.move(pose)
    pose[axis] = op.target(0.1)[axis]
    op.client.move({AXES[axis]: pose[axis]}, linear_speed=10 * op.legs[0].speed)
    op.require_at(pose)


@operation(3)
def change_target(op):
    """If a new target is refused, the old move still needs its heartbeat."""
    try:
        for _ in range(op.dice.randint(2, 3)):
            op.client.move(pose := op.target(1.0), speed=op.dice.choice((0.5, 1)), blend=True, wait=False)
            op.work(op.dice.uniform(0, 0.5))
    except CommandError:
        op.client.command(Code.STOP)
        raise
    if op.dice.random() < 0.4:
        op.client.command(Code.STOP)
        return
    op.client.finish()
    op.require_at(pose)


@operation(1)
def use_names(op):
    """A saved pose must be the same place in other frames."""
    pose, frames = op.target(0.1), dict(op.frames)
    op.client.save_pose("place", pose)
    op.client.save_frames("before")
    set_frame(op)
    op.client.move("place")
    op.frames = dict.fromkeys(frames)
    op.client.use_frames("before")
    op.frames = frames
    op.require_at(pose)


@operation(1)
def scan(op):
    centre = op.target(0.05)
    op.client.move(centre)
    width = 0.02 * op.legs[0].speed
    pattern = op.dice.choice((raster, spiral))({"x": width, "y": width}, width)
    op.client.scan(pattern, lambda: 0.0, fly=op.dice.random() < 0.3)
    op.require_at(centre)


@operation(1)
def move_out_of_reach(op):
    pose, axis = op.target(), op.dice.randrange(6)
    pose[axis] = op.rig.bounds[axis, 1] + 0.5 * np.ptp(op.rig.bounds[axis])
    op.client.move(pose)
    op.require_at(np.full(6, np.nan))


@operation(3)
def stream(op):
    """Targets that leap about, at an uneven pace."""

    def poses():
        for _ in range(op.dice.randint(1, 4)):
            last[:] = op.target(0.15)
            for _ in range(op.dice.randint(1, 3)):
                yield last
                op.wait(op.dice.uniform(0, 0.08))

    last = np.zeros(6)
    op.client.stream(poses())
    op.require_at(last)


@operation(3)
def stop_a_move(op):
    """By command, or by the stop register of another client."""
    op.client.start(Code.MOVE, op.target(2.0), hold=True)
    op.work(op.dice.uniform(0, 0.4))
    if op.dice.random() < 0.5:
        op.client.command(Code.STOP)
        return
    with op.plant.wire() as panel:
        try:
            panel.write(STOP, 1)
            op.oracle.told_to_stop()
            op.work(op.dice.choice((0, 0.1, 0.7)))
            panel.write(STOP, 0)
        except OSError:
            return
    op.client.finish()


@operation(1.5)
def set_frame(op):
    """Small enough to leave most targets in reach, and far larger than any tolerance."""
    which = op.dice.choice(list(op.frames))
    values = np.array([op.dice.uniform(-0.02, 0.02) for _ in range(6)]) * np.ptp(op.rig.bounds, axis=1).clip(
        0, 100
    )
    values[3:] *= 0.1 * (op.rig.home[2] > -1000)  # about a far origin, any turn leaves the travel
    values = values[: 3 if which == "pivot" else 6].astype(np.float32).astype(float)
    op.frames[which] = None
    op.client.set_frame(which, values)
    op.frames[which] = values


@operation(1)
def move_by_hand(op):
    leg = op.leg()
    if not leg.motor.enabled:
        op.note(f"  actuator {leg.number}")
        op.troubled = leg.pushed = True
        goal = leg.motor.home + op.dice.uniform(-0.02, 0.02) * leg.stroke
        op.plant.sim.push(leg.number - 1, goal)
        before = None  # an enable that was under way may take it from the hand, and hold it elsewhere
        while leg.motor.q != goal and (leg.motor.stalled or leg.motor.q != before):
            before = leg.motor.q
            op.wait(0.1)
            leg.drive.advance(op.plant.now_ns)
        op.oracle.let_go(leg)


@operation(1.5)
def idle(op):
    op.wait(op.dice.choice((0.02, 0.2, 0.7)))


@operation(1)
def restart(op):
    op.end_runtime(op.dice.choice(("stop", "kill")))
    op.wait(op.dice.choice((0.05, 0.5, 5)))
    op.start_runtime()


@operation(0.5)
def rename_the_site(op):
    op.end_runtime(op.dice.choice(("stop", "kill")))
    op.plant.kill()
    op.plant.site = op.plant.site.rename(op.plant.site.with_stem(f"site-{op.dice.randrange(3)}"))
    op.start_runtime()


@operation(0.7)
def deploy(op):
    """The same geometry retrained, or a calibrated one, which needs the drives disabled."""
    offset = op.dice.choice((0.0, 0.0, 0.5)) * op.legs[0].mm * (op.rig.kind != "hybrid")
    path = _variant(op.rig.name, op.dice.choice("ab"), offset)
    rig = op.know(path)
    if not op.running or op.plant.runtime.service_frozen:
        raise PoseloopError("no runtime answers")
    op.plant.deploy(path)
    op.rig = rig


@functools.cache
def _variant(rig, label, offset):
    return variant(Path(_bundles().name), f"{rig}-{label}-{offset}", rig, offset)


_bundles = functools.cache(tempfile.TemporaryDirectory)


@operation(2)
def offset(op):
    """At rest, or beside a move. Most sites allow none, and refuse it."""
    limits = op.site.limits
    amounts = np.repeat([limits.offset, limits.turn_offset], 3) * [
        op.dice.uniform(-0.3, 0.3) for _ in range(6)
    ]
    if moving := op.dice.random() < 0.5:
        op.client.start(Code.MOVE, op.target())
    try:
        np.testing.assert_allclose(op.client.set_offset(amounts).offset, amounts, rtol=1e-6)
    finally:
        if moving:  # it needs its heartbeat, though the offset be refused
            op.client.finish()


def _wavy_table(op, seconds):
    """From the present pose to a near one, with a swing on the way."""
    times = np.linspace(0, seconds, op.dice.choice((4, 12, 40)))
    here, there = np.nan_to_num(op.client.read_details().work_pose), op.target(0.1 * seconds)
    share = times / seconds + op.dice.uniform(0, 0.4) * np.sin(2 * np.pi * times / seconds)
    return times, here + share[:, None] * (there - here)


@operation(3)
def play(op):
    times, poses = _wavy_table(op, op.dice.uniform(0.4, 1.2))
    if op.dice.random() < 0.2:
        op.client.play(times, poses, dry_run=True)
    else:
        op.client.play(times, poses)
        op.require_at(poses[-1])


@operation(1)
def track(op):
    """A sender that is sometimes too slow for its delay."""

    def targets():
        for time in np.arange(0, times[-1], 0.03):
            last[:] = [np.interp(time, times, axis) for axis in poses.T]
            yield time, last
            op.wait(gap)

    (times, poses), last, gap = _wavy_table(op, 1.0), np.zeros(6), op.dice.choice((0.03, 0.03, 0.07))
    op.client.track(targets())
    op.require_at(last)
