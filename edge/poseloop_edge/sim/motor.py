# cython: annotation_typing=False, infer_types=True
"""One simulated actuator: its motion, its encoder and the state of its drive."""

import bisect
import math
from collections.abc import Callable

from poseloop_edge.sim.trapezoid import Trapezoid

_HISTORY_NS = 60 * 10**9

# A long gap between reads is crossed in steps no longer than this, so that the ramps stay true.
_STEP_NS = 2_000_000

# The history is straight between steps, so a drive whose lag is shorter takes shorter ones, down to this.
_LEAST_STEP_NS = 100_000

# A push takes this long to reach the top speed.
_PUSH_RAMP_S = 0.3

_RPM_AT_FULL_SPEED = 3000
_BACK_OFF_COUNTS_PER_S = 50
_SPRING_COUNTS = 1.5


class Motor:
    """Follows `target` with a first-order lag and a speed limit. Time passes only in `advance`.

    With neither torque nor brake, its load takes it down to `floor`. `q` is the motor's side of the
    `backlash`, and `load_at` gives the other.
    """

    def __init__(
        self,
        q: float,
        home: float,
        zero: float,
        counts_per_unit: float,
        speed: float,
        lag_s: float,
        now_ns: int,
    ) -> None:
        self.q = self.target = q
        self.home = home
        self.zero = zero
        self.counts_per_unit = counts_per_unit
        self.speed = speed
        self.lag_s = lag_s
        self.enabled = self.halted = self.fault = self.homing = self.stalled = False
        self.homed = self.has_brake = True
        self.braked = True  # without a brake, the load starts propped up
        self.floor, self.fallen, self.torque_losses = q, 0.0, 0
        self.timed_out = False  # the watchdog has expired, and the drive has yet to take note
        self.encoder_error = 0.0
        self.watchdog_ms = 0
        self.back_off_ns = 0  # how long it leaves its switch, if homing starts on it
        self._backs_off_until_ns = 0
        self.lowest_target, self.highest_target = math.inf, -math.inf
        self.frozen_counts: int | None = None
        self.script: Callable[[int], float] | None = None
        self._pushed_to: float | None = None
        self._push_speed = 0.0
        self._move: Trapezoid | None = None
        self._now_ns = self._heard_ns = self._noted_ns = self._move_began_ns = now_ns
        self.backlash = 0.0
        self._times_ns, self._places, self._loads = [now_ns], [q], [q]

    def counts(self) -> int:
        """What the position register holds."""
        if self.frozen_counts is not None:
            return self.frozen_counts
        return round((self.q + self.encoder_error - self.zero) * self.counts_per_unit)

    def counts_per_rev(self) -> int:
        return math.ceil(self.speed * abs(self.counts_per_unit) * 60 / _RPM_AT_FULL_SPEED)

    def ramping(self) -> bool:
        """Whether the drive is running a move, a stop or a homing of its own."""
        return self.homing or self._move is not None

    def moving(self) -> bool:
        following = self.enabled and not (self.halted or self.fault)
        return self.ramping() or (following and self.q != self.target)

    def aim(self, counts: int) -> None:
        """Take a new target, even while torque is off: a careless master then makes it leap."""
        self.target = self.zero + counts / self.counts_per_unit - self.encoder_error
        self.lowest_target = min(self.target, self.lowest_target)
        self.highest_target = max(self.target, self.highest_target)

    def start_move(self, counts: int, speed: float, accel: float, decel: float = 0.0) -> None:
        """Run a trapezoid, in place of any under way. The rates are in counts; `decel` defaults to `accel`."""
        if self.enabled and not self.fault and speed > 0 and accel > 0:
            self.halted = self.homing = False
            self.aim(counts)
            scale = abs(self.counts_per_unit)
            self._move = self._ramp().run(self.target, speed / scale, accel / scale, (decel or accel) / scale)

    def stop(self, decel: float) -> None:
        """Trapezoid down at `decel`, in counts, and hold there."""
        if self._move and decel > 0 and not self.stalled:
            self._move = self._ramp().stop(decel / abs(self.counts_per_unit))
            self.target, self.halted = self._move.end, True
        else:
            self.halt()

    def switch(self, enabled: bool) -> None:
        """The brake opens when torque comes, and closes when it goes."""
        if enabled != self.enabled:
            self.braked = self.has_brake and not enabled
            self.torque_losses += not enabled
        self.enabled = enabled
        self.script = None
        if not enabled:
            self.halt()

    def halt(self) -> None:
        self.halted = True
        self.homing = False
        self._move = None

    def come_free(self) -> None:
        """The end of a jam. What it had wound up by pushing against that lets it spring a little way on."""
        self.stalled = False
        if self.enabled and self.halted:
            self._note(self._now_ns, self.q)
            self.q = self._toward(self.target, _SPRING_COUNTS / abs(self.counts_per_unit))
            self._note(self._now_ns, self.q)

    def start_homing(self) -> None:
        if self.enabled and not self.fault:
            self.halted = self.homed = False
            self.homing = True
            on_switch = abs(self.q - self.home) * abs(self.counts_per_unit) < 1
            self._backs_off_until_ns = self._now_ns + self.back_off_ns * on_switch

    def set_home(self) -> None:
        """Count from 0 here, and call that homed."""
        self.lose_reference()
        self.homed = True

    def push(self, q: float) -> None:
        """Move to `q` by hand."""
        self.script = None
        self._pushed_to = q

    def lose_reference(self) -> None:
        """Count from 0 here, as after a power cut."""
        self.encoder_error = self.zero - self.q
        self.homed = False

    def hear(self, now_ns: int) -> None:
        """A request has arrived, which feeds the watchdog."""
        self.advance(now_ns)
        self._heard_ns = now_ns

    def advance(self, now_ns: int) -> None:
        expires_ns = self._heard_ns + self.watchdog_ms * 1_000_000
        if self.watchdog_ms and self.enabled and now_ns > max(expires_ns, self._now_ns):
            self._run_until(expires_ns)
            self.halt()
            self.timed_out = True
        self._run_until(now_ns)

    def q_at(self, time_ns: int) -> float:
        """Where it was at a time in the last minute."""
        if self.script and time_ns >= self._times_ns[0]:
            return self.script(time_ns)
        return self.q if time_ns >= self._noted_ns else self._recall(self._places, time_ns)

    def loosen(self, backlash: float, load: float) -> None:
        """Before it has moved: give it play, with the load here."""
        self.backlash, self._loads = backlash, [load]

    def load_at(self, time_ns: int) -> float:
        if not self.backlash:
            return self.q_at(time_ns)
        return self._loads[-1] if time_ns >= self._noted_ns else self._recall(self._loads, time_ns)

    def _recall(self, places: list[float], time_ns: int) -> float:
        after = bisect.bisect(self._times_ns, time_ns)
        if not after:
            return places[0]
        start_ns, end_ns = self._times_ns[after - 1], self._times_ns[after]
        start, end = places[after - 1], places[after]
        return start + (end - start) * (time_ns - start_ns) / (end_ns - start_ns)

    def _run_until(self, end_ns: int) -> None:
        step_ns = min(max(int(self.lag_s * 1e9), _LEAST_STEP_NS), _STEP_NS)
        while self._now_ns < end_ns:
            driven = self.moving() or self._pushed_to is not None or self._falling()
            stepping = driven and not self.script and not self.stalled
            now_ns = min(end_ns, self._now_ns + step_ns) if stepping else end_ns
            q = self.script(now_ns) if self.script else self._step(now_ns) if stepping else self.q
            if q != self.q:
                if self._noted_ns != self._now_ns:
                    self._note(self._now_ns, self.q)
                self._note(now_ns, q)
            self.q, self._now_ns = q, now_ns

    def _falling(self) -> bool:
        return not (self.enabled or self.braked) and self.q > self.floor

    def _note(self, time_ns: int, q: float) -> None:
        self._times_ns.append(time_ns)
        self._places.append(q)
        load, reach = self._loads[-1], self.backlash / 2
        if self._falling():
            load = q - reach  # it is the load that pushes
        elif abs(q - load) > reach:
            load = q - math.copysign(reach, q - load)
        self._loads.append(load)
        self._noted_ns = time_ns
        if len(self._times_ns) % 4096 == 0:
            old = max(bisect.bisect(self._times_ns, time_ns - _HISTORY_NS) - 1, 0)
            del self._times_ns[:old], self._places[:old], self._loads[:old]

    def _step(self, now_ns: int) -> float:
        seconds = (now_ns - self._now_ns) / 1e9
        if self._pushed_to is not None:
            return self._along_push(self._pushed_to, seconds)
        if self._falling():
            q = self._toward(self.floor, self.speed * seconds)
            self.fallen += self.q - q
            return q
        if self.homing and now_ns < self._backs_off_until_ns:
            return self.q + _BACK_OFF_COUNTS_PER_S * seconds / abs(self.counts_per_unit)
        if self.homing:
            q = self._toward(self.home, self.speed * seconds / 2)
            if q == self.home:
                self.homing, self.homed, self.encoder_error, self.target = False, True, 0.0, q
            return q
        goal = self.target if self._move is None else self._along_move(now_ns)
        distance = abs(goal - self.q)
        if self.lag_s and distance * abs(self.counts_per_unit) > 0.01:
            distance *= -math.expm1(-seconds / self.lag_s)
        return self._toward(goal, min(distance, self.speed * seconds))

    def _along_push(self, goal: float, seconds: float) -> float:
        way, change = goal - self.q, self.speed / _PUSH_RAMP_S * seconds
        wanted = math.copysign(min(self.speed, math.sqrt(self.speed / _PUSH_RAMP_S * abs(way))), way)
        self._push_speed += min(max(wanted - self._push_speed, -change), change)
        if abs(self._push_speed) > 2 * change or abs(self._push_speed) * seconds < abs(way):
            return self.q + self._push_speed * seconds
        self._pushed_to, self._push_speed = None, 0.0
        return goal

    def _toward(self, goal: float, most: float) -> float:
        return goal if abs(goal - self.q) <= most else self.q + (most if goal > self.q else -most)

    def _along_move(self, now_ns: int) -> float:
        move, elapsed = self._move, (now_ns - self._move_began_ns) / 1e9
        assert move
        if elapsed >= move.seconds:
            self._move = None
        return move.at(elapsed)[0]

    def _ramp(self) -> Trapezoid:
        """A new one, that takes over from the one under way."""
        elapsed, self._move_began_ns = (self._now_ns - self._move_began_ns) / 1e9, self._now_ns
        return Trapezoid(*self._move.at(elapsed)) if self._move else Trapezoid(self.q, 0.0)
