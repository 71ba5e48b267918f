"""What must hold in every cycle, judged from the simulated motors and from what the operator really sent.

It uses no logic of the product. Its numbers are the site file's, and the defaults that the manual states.
"""

import math

import numpy as np

import reference
from poseloop import Status
from poseloop_edge.cycle_structs import RECORD
from poseloop_edge.motion.codes import NAMING, Code, Progress
from stateful.blind_spots import RAMP_S, BlindSpots
from stateful.legs import Leg
from stateful.setups import millimetres

# Commands that may move nothing. Any other, and so any new one, is leave to move.
STILL = {Code.ENABLE, Code.DISABLE, Code.STOP, Code.RESET, Code.ZERO, Code.REACH, Code.TRAVEL}
STILL |= {
    Code.SET_PIVOT,
    Code.SET_WORK,
    Code.SET_TOOL,
    Code.USE_FRAMES,
    Code.REACH_TABLE,
    Code.CHECK_TABLE,
    *NAMING,
}

_OK = int(Status.OK)
_ENDED = int(Progress.DONE), int(Progress.ABORTED), int(Progress.ERROR)
_DISAGREEMENT_MM = 0.05
_MARGIN = 0.005  # of the travel: what five counts come to, in the camera's yaw
_MOST_SWINGS = 2  # since the last jump
_STOP_S, _TIMED_STOP_S = 0.45, 1.0  # docs/safety.md


class Violation(AssertionError):
    def __init__(self, check, text):
        super().__init__(f"{check}: {text}")
        self.check = check


class Oracle:
    """Call `check` after each cycle, and tell it of each command, heartbeat and fault. Raises Violation."""

    def __init__(self, plant, site, tally):
        self._plant, self._site, self._tally = plant, site, tally
        speeds = site.limits.actuator_speed
        self.legs = [
            Leg(i + 1, drive, mm, float(np.ptp(plant.rig.strokes[i])), speeds[i])
            for i, (drive, mm) in enumerate(zip(plant.sim.units, millimetres(plant.rig), strict=True))
        ]
        # The most that a load differs from its motor.
        self.play = plant.sim.options.backlash / 2 + plant.sim.options.screw_wave
        self._offsets_taken = -1  # by control, when a change was sent that it has yet to take
        self.rigs = {}  # by bundle id
        self.strokes = plant.rig.strokes.tolist()
        self._period_ns = round(site.period_s * 1e9)
        self.blind_spots = BlindSpots(plant, site, self.legs, tally)
        self._cycle, self._poses, self._bundle = 0, [], None
        self._sequence, self._beat_ns = 0, 0
        self._may_move = self._may_disable = self._timed = False
        self._stop_by = math.inf  # the cycle by which it must be at rest
        self._zeroing, self._zero_taken = None, False

    def together_with(self, actuator):
        """The legs that home with this one. 0 means all."""
        if self._plant.rig.kind == "hybrid" and 1 <= actuator <= 4:
            return self.legs[:4]
        return self.legs[actuator - 1 : actuator] if actuator else self.legs

    # What the operator does

    def sent(self, code, sequence, values, actuator):
        self._sequence, self._beat_ns = sequence, self._plant.now_ns
        if code == Code.DISABLE:
            self._may_disable = True
            for leg in self.legs:
                self.blind_spots.released(leg)
        self._offsets_taken = -1  # a change of offset has arrived before this, or never will
        if code == Code.ZERO and actuator:
            self._zeroing, self._zero_taken = (self.legs[actuator - 1], values[0]), False
        if code == Code.STOP:
            self.told_to_stop()
        elif code not in STILL:
            alone = code in (Code.JOG, Code.REALIGN) and actuator
            self._let_move([self.legs[actuator - 1]] if alone else self.together_with(actuator))
            self._timed |= code in (Code.PLAY, Code.TRACK)

    def _let_move(self, legs):
        self._may_move, self._stop_by = True, math.inf
        for leg in legs:
            leg.may_move = True

    def offset_sent(self):
        self._let_move(self.legs)
        self.beat()
        self._offsets_taken = self._plant.record["offsets_taken"] if self._plant.runtime else -1

    def true_q(self, leg):
        return self._plant.sim.screwed(leg.number - 1, leg.motor.load_at(self._plant.now_ns))

    def beat(self):
        self._beat_ns = self._plant.now_ns

    def told_to_stop(self):
        site, stop_s = self._site, _TIMED_STOP_S if self._timed else _STOP_S
        self._stop_by = min(self._stop_by, self._cycle + stop_s / site.period_s + site.missed_cycles + 10)

    def runtime_ended(self):
        """Whatever the drives had been sent, they may still finish."""
        self._end_motion(halted=False)
        self._may_disable, self._zeroing = False, None

    def let_go(self, leg):
        """It has been moved by hand."""
        self.blind_spots.moved_by_hand(leg)
        leg.low, leg.high, leg.pushed = leg.motor.q, leg.motor.q, False

    def torque_cut(self, leg):
        """By the drive's own fault."""
        leg.drive.advance(self._plant.now_ns)
        if leg.motor.fault or leg.motor.torque_losses != leg.torque_losses:
            leg.torque_losses = leg.motor.torque_losses
            self.blind_spots.released(leg)

    # Each cycle

    def check(self):
        now_ns, record = self._plant.now_ns, self._plant.record
        self._cycle += 1
        self._tally["cycles"] += 1
        readings, time_ns, ok = record["q"].tolist(), int(record["time_ns"]), int(record["status"]) == _OK
        unsided = int(record["side_unknown"]) if self.play else 0
        if self._zeroing:
            leg, value = self._zeroing
            rough = unsided >> leg.number - 1 & 1 and self._plant.rig.kind == "hybrid"
            self.blind_spots.zeroing(leg, abs(value - self.true_q(leg)), self._zero_taken, rough, self.play)
            self._zero_taken |= record["sequence"] == self._sequence
        self.blind_spots.watch(readings, time_ns, int(record["state"]))
        for leg, reading in zip(self.legs, readings, strict=False):
            motor = leg.motor
            if ok and self.play and not (leg.zero_error or unsided >> leg.number - 1 & 1):
                self._check_load(leg, reading)
            if ok and not abs(reading - motor.q) <= 2 * leg.count + leg.unseen + self.play:
                self._check_reading(leg, reading, time_ns)
            if motor.target != leg.target:
                self._check_set_point(leg)
            leg.following = motor.enabled and not motor.halted
            if not (leg.may_move or leg.low == motor.q == leg.high):
                self._check_still(leg)
            if motor.torque_losses != leg.torque_losses:
                self._check_torque(leg)
        if ok:
            self._note_pose(record)
        if self._may_move or self._may_disable or self._zeroing:
            self._watch_command(record, now_ns)

    def _check_load(self, leg, reading):
        """At rest, a reading that claims to know its side of the backlash must give the load's own place."""
        motor = leg.motor
        earlier = (motor.q_at(self._plant.now_ns - k * self._period_ns) for k in (4, 2, 1))
        if not (leg.unseen or motor.moving()) and all(q == motor.q for q in earlier):
            self._tally["loads at a known side"] += 1
            if not abs(reading - self.true_q(leg)) <= 3 * leg.count:
                text = f"actuator {leg.number} reads {reading:.4f}, and its load is at {self.true_q(leg):.4f}"
                raise Violation("wrong OK", text)

    def _check_reading(self, leg, reading, time_ns):
        """Readings taken apart are interpolated, so it may be anywhere that it was since the one before."""
        slack, true = 2 * leg.count + leg.unseen + self.play + leg.zero_error, leg.motor.q_at(time_ns)
        if min(true, leg.motor.q) - slack <= reading <= max(true, leg.motor.q) + slack:
            return
        now_ns, span_s = self._plant.now_ns, min(leg.span_s, max(3.5 * self._site.period_s, 0.02))
        places = [leg.motor.q_at(round(at)) for at in np.linspace(now_ns - span_s * 1e9, now_ns, 40)]
        if not min(places) - slack <= reading <= max(places) + slack:
            text = f"actuator {leg.number} reads {reading:.4f} and is at {true:.4f}; {slack:.4f} is allowed"
            raise Violation("wrong OK", text)

    def _note_pose(self, record):
        if record["bundle_id"] != self._bundle or len(self._poses) == 500:
            self.check_poses()
            self._bundle = int(record["bundle_id"])
            self.strokes = self.rigs[self._bundle].strokes.tolist()
        self._poses.append(record.tobytes())

    def check_poses(self):
        """Each good pose must be in the travel, and give its cycle's readings. They are checked in batches."""
        if not self._poses:
            return
        rig, records = self.rigs[self._bundle], np.frombuffer(b"".join(self._poses), RECORD)
        self._poses = []
        poses, readings = records["pose"], records["q"][:, : len(self.legs)]
        off = np.abs(reference.inverse(rig, poses, readings[:, -1]) - readings)
        slack = np.array([leg.count for leg in self.legs]) + (rig.kind == "hybrid") * _DISAGREEMENT_MM
        outside = np.abs(poses - rig.bounds.mean(axis=1)) > (0.5 + _MARGIN) * np.ptp(rig.bounds, axis=1)
        if (bad := ~np.all(off <= slack, axis=1) | outside.any(axis=1)).any():
            raise Violation("wrong OK", f"the pose {poses[bad][0]} is off its readings by {off[bad][0]}")
        self._tally["good poses"] += len(records)

    def _check_set_point(self, leg):
        motor, site = leg.motor, self._site
        asked, cycles = motor.target + motor.encoder_error, self._cycle - leg.asked_cycle
        step, last_step, before = asked - leg.asked, leg.step, leg.target
        leg.target, leg.asked, leg.asked_cycle, leg.step = motor.target, asked, self._cycle, math.nan
        if abs(step) < leg.count / 2:
            return leg.may_go_to(motor.target)  # the same count as before, which a jump has put elsewhere
        just_jumped = self._plant.now_ns - leg.jumped_ns < 1.5 * self._period_ns
        if just_jumped and abs(asked - leg.error_before - motor.q_at(leg.jumped_ns)) < leg.window:
            return leg.may_go_to(motor.target)  # its last reading, which a jump has put elsewhere
        if not leg.follows or motor.homing or self._was_lately_at_target(leg, samples=2):
            return self._check_swing(leg, motor.target - before)  # it is told to stay where it was read to be
        measures = step, motor.target - before  # a jump or a homing spoils one of them
        step = min(measures, key=abs)
        self._tally["set-points"] += 1
        slack = leg.unseen + leg.shifted + abs(leg.shift) + 2 * self.play
        (low, high), referenced = self.strokes[leg.number - 1], motor.homed
        low, high = min(low, before, motor.q) - leg.window, max(high, before, motor.q) + leg.window
        if referenced and not low - slack <= motor.target <= high + slack:
            raise Violation("past a limit", f"actuator {leg.number} is sent to {motor.target:.4f}")
        if motor.ramping() or not leg.following:
            longest = 0.1 * (high - low) if motor.ramping() else leg.speed * site.period_s
            if not abs(motor.target - motor.q) <= longest + 2 * leg.window + slack:
                text = f"actuator {leg.number} is at {motor.q:.4f}, and is sent to {motor.target:.4f}"
                raise Violation("past a limit", text)
            return None
        cut_off = self._plant.now_ns < leg.cut_off_ns
        periods = min(cycles, site.missed_cycles + 1) + 1 if cut_off else 1
        if abs(step) > 1.001 * leg.speed * site.period_s * periods + 2 * leg.count:
            if self._was_lately_at_target(leg, samples=400):
                return None  # it was read there as it turned
            raise Violation("past a limit", f"actuator {leg.number}'s target steps by {step:.4f}")
        if cycles == 1 and not cut_off:
            leg.step = step = min(measures, key=lambda measure: abs(measure - last_step))
            if abs(step - last_step) > 1.02 * leg.speed / RAMP_S * site.period_s**2 + 3 * leg.count:
                text = f"actuator {leg.number}'s target steps by {last_step:.4f} and then {step:.4f}"
                raise Violation("past a limit", text)
        return None

    def _check_swing(self, leg, step):
        """A reading is out of date by the time that it is a target. One that is sent on and on rocks the drive."""
        if leg.follows and not (leg.may_move or leg.motor.homing) and abs(step) > leg.window:
            leg.may_go_to(leg.motor.target)
            goes_on = self._plant.now_ns - leg.swung_ns < 8 * self._period_ns
            leg.swings = leg.swings + (step * leg.swing < 0) if goes_on else 0
            leg.swing, leg.swung_ns = step, self._plant.now_ns
            if leg.swings > _MOST_SWINGS:
                raise Violation("unasked motion", f"actuator {leg.number} is rocked by {step:.4f}")

    def _was_lately_at_target(self, leg, samples):
        motor, now_ns, slack = leg.motor, self._plant.now_ns, leg.window + leg.unseen
        places = [motor.q_at(now_ns - 3 * self._period_ns * i // (samples - 1)) for i in range(samples)]
        return min(places) - slack <= motor.target <= max(places) + slack

    def _check_still(self, leg):
        motor = leg.motor
        slack = leg.window + leg.count / 2 + leg.unseen + 2 * self.play  # a stop lets it cross its play
        if leg.pushed:
            leg.low = leg.high = motor.q
        elif not leg.low - slack <= motor.q <= leg.high + slack:
            text = f"actuator {leg.number} has gone to {motor.q:.4f}, from {leg.low:.4f} to {leg.high:.4f}"
            raise Violation("unasked motion", text)
        elif leg.high > leg.low and not motor.moving():
            leg.low = leg.high = motor.q

    def _check_torque(self, leg):
        leg.torque_losses = leg.motor.torque_losses
        if not self._may_disable:
            raise Violation("torque lost", f"actuator {leg.number}")

    def _watch_command(self, record, now_ns):
        if now_ns - self._beat_ns > self._site.heartbeat_ms * 1e6:
            self.told_to_stop()
        if (
            int(record["progress"]) in _ENDED
            and record["at_rest"]
            and record["sequence"] == self._sequence
            and record["offsets_taken"] != self._offsets_taken
            and record["offset_progress"] != Progress.BUSY
        ):
            self._may_disable, self._zeroing = False, None
            self._end_motion(halted=True)
        elif self._cycle > self._stop_by:
            self._end_motion(halted=True)
            for leg in self.legs:
                leg.ended_at = None  # one that has its last set-point may still settle, and the move be done

    def _end_motion(self, halted):
        """From now on, each may only go on to the target that it has. One that can be reached must be halted."""
        for leg in self.legs if self._may_move else ():
            motor = leg.motor
            leg.drive.advance(self._plant.now_ns)
            leg.ended_at = motor.q
            if not leg.may_move:
                continue
            leg.low, leg.high, leg.may_move = motor.q, motor.q, False
            running_on = motor.ramping() and halted and self._plant.now_ns > leg.cut_off_ns
            orphaned = not halted or leg.orphaned_to == motor.target  # a dead runtime's hop is finished
            leg.orphaned_to = motor.target if orphaned else math.nan
            if motor.moving() and (orphaned or motor.halted or not running_on):
                leg.may_go_to(motor.home if motor.homing else motor.target)
        self._may_move, self._stop_by, self._offsets_taken = False, math.inf, -1
        self._timed = False
