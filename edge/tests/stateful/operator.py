"""One episode's operator, and the turn that faults take while the operator works."""

import heapq
import itertools
import random
from collections import deque
from functools import partial

import numpy as np

import reference
from installation import Wire
from poseloop import PoseloopError
from poseloop.bundle import Bundle
from poseloop_edge.client import Client
from poseloop_edge.site import Site
from stateful.oracle import Oracle, Violation

_POLL_S = 0.04  # a slow reader is cheaper, and the oracle sees every cycle without it


class WatchedClient(Client):
    """The real client. The oracle hears what it sends, and faults strike between its requests."""

    def __init__(self, operator):
        super().__init__(operator.site, Wire(operator.plant))
        self._operator = operator
        self._poll_s = max(operator.poll_s, self._poll_s)

    def send(self, code, values, actuator=0, speed=1.0, hold=False, **options):
        self._operator.oracle.sent(code, self.sequence % 0xFFFF + 1, np.ravel(values), actuator)
        super().send(code, values, actuator, speed, hold, **options)

    def command(self, code, *values, **fields):
        reading = super().command(code, *values, **fields)
        self._operator.tally[f"command: {code.name}"] += 1
        return reading

    def zero(self, actuator, value):
        op = self._operator
        for leg in self._referenced(partial(super().zero, actuator, value), [op.legs[actuator - 1]]):
            op.blind_spots.referenced(leg, abs(value - op.true_q(leg)))

    def home(self, actuator=0):
        op = self._operator
        for leg in self._referenced(partial(super().home, actuator), op.oracle.together_with(actuator)):
            op.blind_spots.referenced(leg)
            leg.zero_error = 0.0

    def _referenced(self, command, legs):
        """Carry it out. Returns those legs whose counts neither jumped nor stood frozen meanwhile."""
        began_ns = self._operator.plant.now_ns
        sound = [leg for leg in legs if leg.motor.frozen_counts is None]
        command()
        return [
            leg
            for leg in sound
            if leg.motor.frozen_counts is None and leg.shifted_ns < began_ns and not leg.shift
        ]

    def set_offset(self, offset, *, wait=True):
        self._operator.oracle.offset_sent()
        return super().set_offset(offset, wait=wait)

    def _write_offset(self):
        self._operator.oracle.beat()
        super()._write_offset()

    def beat(self):
        self._operator.oracle.beat()
        super().beat()

    def read_state(self):
        self._operator.catch_up(_POLL_S)
        return super().read_state()


class Operator:
    """What operations and mishaps are given. All chance must come from `dice`, so that a seed replays."""

    def __init__(self, plant, seed, tally, poll_s=_POLL_S):
        self.poll_s = poll_s
        self.plant, self.dice, self.tally = plant, random.Random(seed), tally
        self.site = Site.load(plant.site)
        self.oracle = Oracle(plant, self.site, tally)
        self.legs, self.blind_spots = self.oracle.legs, self.oracle.blind_spots
        self.rig = self.know(plant.bundle)  # the geometry that is deployed
        self.client = plant.client = WatchedClient(self)
        self.frames = {"pivot": np.zeros(3), "work": np.zeros(6), "tool": np.zeros(6)}  # None: not known
        self.troubled = False  # something has gone wrong since the last recovery
        self.service_froze_ns = 0
        self.history = deque(maxlen=40)
        self._agenda, self._order, self._began_ns = [], itertools.count(), plant.now_ns
        plant.each_cycle.append(self.oracle.check)

    def note(self, text):
        self.history.append(f"{(self.plant.now_ns - self._began_ns) / 1e9:9.3f} s  {text}")

    def know(self, bundle_path):
        """Tell the oracle of a bundle that may go live. Returns its rig."""
        bundle = Bundle.load(bundle_path)
        return self.oracle.rigs.setdefault(bundle.id, bundle.rig)

    # Time

    def later(self, seconds, action):
        heapq.heappush(self._agenda, (self.plant.now_ns + round(seconds * 1e9), next(self._order), action))

    def catch_up(self, seconds):
        """Do what falls due in this time, each at its own moment."""
        end_ns = self.plant.now_ns + seconds * 1e9
        while self._agenda and self._agenda[0][0] <= end_ns:
            due_ns, _, action = heapq.heappop(self._agenda)
            self.plant.sleep(max(due_ns - self.plant.now_ns, 0) / 1e9)
            action()

    def wait(self, seconds):
        """With no heartbeat."""
        end_ns = self.plant.now_ns + seconds * 1e9
        self.catch_up(seconds)
        self.plant.sleep(max(end_ns - self.plant.now_ns, 0) / 1e9)

    def work(self, seconds):
        """With the heartbeat going."""
        for _ in range(1 + int(seconds / 0.1)):
            self.client.beat()
            self.wait(seconds / (1 + int(seconds / 0.1)))

    def finish_agenda(self):
        while self._agenda:
            self.catch_up(1.0)
            self.wait(0.05)

    # The runtime's life

    @property
    def running(self):
        return bool(self.plant.runtime and self.plant.runtime.control_alive)

    def end_runtime(self, how):
        """`how` is stop, kill, kill_control or kill_service."""
        if self.running:
            self.oracle.told_to_stop()
            frozen = self.plant.runtime.service_frozen
            saving_until_ns = self.service_froze_ns if frozen else self.plant.now_ns
            getattr(self.plant, how)()
            self.tally[f"done: {how}"] += 1
            self.oracle.runtime_ended()
            saved_at_exit = how == "stop" and not (frozen or self.plant.disk_full)
            self.blind_spots.runtime_ended(saving_until_ns, saved_at_exit)

    def start_runtime(self):
        if not self.running:
            self.note("start")
            try:
                self.plant.start()
            except PoseloopError as error:
                self.note(f"  {error}")
                if not self.troubled:  # late or refused replies may keep it from starting
                    raise Violation("no recovery", str(error)) from None

    # Places

    def leg(self):
        return self.dice.choice(self.legs)

    def true_q(self, leg):
        leg.drive.advance(self.plant.now_ns)
        return self.oracle.true_q(leg)

    def target(self, seconds=0.3):
        """A work pose about this long a move from the present one, and nearer home. It may be out of reach."""
        here, rig = self.client.read_details().work_pose, self.rig
        here = here if np.isfinite(here).all() else np.array(rig.home)
        way = np.array([self.dice.uniform(low, high) for low, high in rig.bounds]) * 0.7 + 0.3 * np.array(
            rig.home
        )
        way -= here
        change = np.abs(reference.inverse(rig, here + 0.01 * way) - reference.inverse(rig, here)) * 100
        needed = np.nan_to_num(np.max(change / [leg.speed for leg in self.legs]), nan=1.0)
        return here + way * min(1.0, seconds / needed)

    def require_at(self, work_pose):
        """After a finished move: the true actuators must be where the frames that were set put this pose."""
        if any(frame is None for frame in self.frames.values()):
            return
        true = np.array([leg.motor.q if leg.ended_at is None else leg.ended_at for leg in self.legs])
        wanted = reference.inverse(
            self.rig, base_pose(self.rig, work_pose, **self.frames) + self.plant.record["offset"], true[-1]
        )
        slack = np.array(
            [2 * leg.window + leg.unseen + leg.zero_error + self.oracle.play for leg in self.legs]
        )
        if self.rig.kind == "hybrid":
            slack += slack[-1]
        if not np.all(np.abs(true - wanted) <= slack):
            raise Violation("wrong DONE", f"the actuators are off by {true - wanted}")
        self.tally["finished moves"] += 1


def base_pose(rig, pose, pivot, work, tool):
    """By docs/motion.md: a work pose (t, R) puts a point p of the tool at t + pivot + R (p - pivot)."""

    def matrix(pose):
        result = np.eye(4)
        result[:3, :3], result[:3, 3] = reference.rotation(rig, np.asarray(pose, float)), pose[:3]
        return result

    in_work = matrix(pose)
    in_work[:3, 3] += pivot - in_work[:3, :3] @ pivot
    m = matrix(work) @ in_work @ np.linalg.inv(matrix(tool))
    if rig.rotation == "Rz*Ry*Rx":
        angles = np.arctan2(m[2, 1], m[2, 2]), -np.arcsin(m[2, 0]), np.arctan2(m[1, 0], m[0, 0])
    else:
        angles = np.arctan2(-m[1, 2], m[2, 2]), np.arcsin(m[0, 2]), np.arctan2(-m[0, 1], m[0, 0])
    return np.array([*m[:3, 3], *np.degrees(angles)])
