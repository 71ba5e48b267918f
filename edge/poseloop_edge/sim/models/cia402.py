"""A CiA 402 drive: the state machine, and the profile position, homing and cyclic position modes.

Its states, transitions, handshake and homing bits agree with ros2_canopen; the rest is recalled from the standard.
Where the standard leaves a choice, it takes the one that is hardest on a master.
"""

from collections.abc import Sequence

from poseloop_edge.plc.dispatch import Refused
from poseloop_edge.portable import codec
from poseloop_edge.sim.device import Device
from poseloop_edge.sim.models.words import Words, signed

DEVICE_TYPE, ERROR_CODE, CONTROL, STATUS, QUICK_STOP_OPTION = 0x1000, 0x603F, 0x6040, 0x6041, 0x605A
MODE, MODE_DISPLAY, POSITION, TARGET, HOMING_METHOD = 0x6060, 0x6061, 0x6064, 0x607A, 0x6098
SPEED, ACCEL, DECEL, QUICK_STOP_DECEL = 0x6081, 0x6083, 0x6084, 0x6085

_MODES = _NO_MODE, _PROFILE_POSITION, _HOMING, _CYCLIC_POSITION = 0, 1, 6, 8
_SWITCH_ON, _VOLTAGE, _NO_QUICK_STOP, _OPERATE, _START, _AT_ONCE, _RELATIVE, _RESET, _HALT = (
    1 << bit for bit in range(9)
)
_HOME_IS_HERE = (35, 37)
_SERVO_DRIVE = 0x0002_0192
_OVERCURRENT = 0x2310
_POWERED_AND_REMOTE = 1 << 4 | 1 << 9

# The states. Each has the value of its bits in the status word.
_SWITCH_ON_DISABLED, _READY_TO_SWITCH_ON, _SWITCHED_ON, _OPERATION_ENABLED = 0x40, 0x21, 0x23, 0x27
_QUICK_STOP_ACTIVE, _FAULT_REACTION_ACTIVE, _FAULT = 0x07, 0x0F, 0x08
_WITH_TORQUE = (_OPERATION_ENABLED, _QUICK_STOP_ACTIVE, _FAULT_REACTION_ACTIVE)

# How long a command must stand before the drive has taken each step up. The last waits for the brake.
_CLIMB_NS = {
    (_SWITCH_ON_DISABLED, _READY_TO_SWITCH_ON): 3_000_000,
    (_READY_TO_SWITCH_ON, _SWITCHED_ON): 3_000_000,
    (_SWITCHED_ON, _OPERATION_ENABLED): 30_000_000,
}

_SetPoint = tuple[int, int, int, int]  # target, speed, acceleration, deceleration


class Cia402(Device):
    """A subclass carries the objects: it reads with `get`, and writes to `objects` and then calls `obey`."""

    def lose_torque(self) -> None:
        if not self.motor.fault:
            self._enter(_SWITCH_ON_DISABLED, self.now_ns)

    def power_up(self) -> None:
        self.objects = dict.fromkeys((CONTROL, MODE, TARGET, SPEED, ACCEL, DECEL, QUICK_STOP_DECEL), 0)
        self.objects |= {QUICK_STOP_OPTION: 2, HOMING_METHOD: 17, DEVICE_TYPE: _SERVO_DRIVE}
        self._state, self._since_ns = _SWITCH_ON_DISABLED, self.now_ns
        self._control = self._mode = 0
        self._set_points: list[_SetPoint] = []  # the one under way or halted, and the one that waits
        self._acknowledged = self._abandoned = False

    def accepts(self, target: int) -> bool:
        """Whether it takes an absolute set-point."""
        return True

    def get(self, index: int) -> int:
        if index == STATUS:
            return self._status()
        if index == POSITION:
            return self.motor.counts()
        if index == ERROR_CODE:
            return _OVERCURRENT * self.motor.fault
        return self._mode if index == MODE_DISPLAY else self.objects[index]

    def obey(self) -> None:
        control, before = self.objects[CONTROL], self._control
        rising, heading = control & ~before, self._next_state()
        self._control = control
        if self._next_state() != heading:
            self._since_ns = self.now_ns
        # A quick stop that the drive began by itself lasts until the master has taken it over.
        self._abandoned &= control & 0xF == 0xF
        if rising & _RESET and self._state == _FAULT:
            self.motor.fault = False
            self._enter(_SWITCH_ON_DISABLED, self.now_ns)
        if self.objects[MODE] != self._mode and self.objects[MODE] in _MODES:
            self._mode = self.objects[MODE]
            self._stop(DECEL)
        self.react()
        if self._state == _OPERATION_ENABLED:
            self._operate(rising, before & ~control)

    def react(self) -> None:
        motor = self.motor
        if motor.timed_out and self._state == _OPERATION_ENABLED:
            self._abandoned = True
            self._enter(_QUICK_STOP_ACTIVE, self.now_ns)
        motor.timed_out = False
        while (state := self._next_state()) != self._state:
            climb_ns = _CLIMB_NS.get((self._state, state), 0)
            if self._since_ns + climb_ns > self.now_ns:
                break
            self._enter(state, self._since_ns + climb_ns if climb_ns else self.now_ns)
        if self._state == _OPERATION_ENABLED and self._mode == _CYCLIC_POSITION:
            motor.aim(self.objects[TARGET])  # it keeps to that count, wherever a jump has put it
        if self._set_points and not (motor.ramping() or motor.halted):
            del self._set_points[0]
            self._run()
        self._acknowledged &= bool(self._control & _START) or len(self._set_points) > 1

    def _next_state(self) -> int:
        state, control, motor = self._state, self._control, self.motor
        if motor.fault:
            reacting = state in _WITH_TORQUE and (state != _FAULT_REACTION_ACTIVE or motor.ramping())
            return _FAULT_REACTION_ACTIVE if reacting else _FAULT
        if control & _RESET:
            return state
        if not control & _VOLTAGE:
            return _SWITCH_ON_DISABLED
        if state == _QUICK_STOP_ACTIVE:
            if self.objects[QUICK_STOP_OPTION] < 5:
                return state if motor.ramping() else _SWITCH_ON_DISABLED
            return _OPERATION_ENABLED if control & 0xF == 0xF and not self._abandoned else state
        if not control & _NO_QUICK_STOP:
            return _QUICK_STOP_ACTIVE if state == _OPERATION_ENABLED else _SWITCH_ON_DISABLED
        if not control & _SWITCH_ON:
            return _READY_TO_SWITCH_ON
        if state == _SWITCH_ON_DISABLED:
            return state
        operate = control & _OPERATE and state != _READY_TO_SWITCH_ON
        return _OPERATION_ENABLED if operate else _SWITCHED_ON

    def _enter(self, state: int, at_ns: int) -> None:
        self._state, self._since_ns = state, at_ns
        if (state in _WITH_TORQUE) != self.motor.enabled:
            self.motor.switch(state in _WITH_TORQUE)
        slow = self.objects[QUICK_STOP_OPTION] in (1, 5) or not self.objects[QUICK_STOP_DECEL]
        self._stop(DECEL if slow else QUICK_STOP_DECEL)
        if state == _OPERATION_ENABLED:
            self._operate(0, 0)

    def _stop(self, ramp: int) -> None:
        self._set_points.clear()
        self.motor.stop(self.objects[ramp])

    def _operate(self, rising: int, falling: int) -> None:
        motor, control = self.motor, self._control
        if self._mode == _CYCLIC_POSITION:
            # Here the master makes the ramps, so the halt bit means nothing.
            motor.halt()
            motor.halted = False
            motor.aim(self.objects[TARGET])
        elif self._mode == _HOMING:
            if control & _HALT or not control & _START:
                motor.halt()
            elif rising & _START and self.objects[HOMING_METHOD] in _HOME_IS_HERE:
                motor.set_home()
            elif rising & _START:
                motor.start_homing()
        elif self._mode == _PROFILE_POSITION:
            replaced = rising & _START and not self._acknowledged and self._take_set_point()
            if rising & _HALT:
                motor.stop(self.objects[DECEL])
            elif replaced or falling & _HALT:
                self._run()

    def _take_set_point(self) -> bool:
        """True if it is now the one to run."""
        target, speed, accel, decel = (self.objects[index] for index in (TARGET, SPEED, ACCEL, DECEL))
        if self._control & _RELATIVE:
            target += self._set_points[-1][0] if self._set_points else self.motor.counts()
        elif not self.accepts(target):
            return False
        if self._control & _AT_ONCE:
            self._set_points.clear()
        self._set_points.append((target, speed, accel, decel))
        self._acknowledged = True
        return len(self._set_points) == 1

    def _run(self) -> None:
        if self._set_points and not self._control & _HALT:
            self.motor.start_move(*self._set_points[0])

    def _status(self) -> int:
        motor, operating = self.motor, self._state == _OPERATION_ENABLED
        by_mode = {
            _PROFILE_POSITION: self._acknowledged,
            _HOMING: motor.homed,
            _CYCLIC_POSITION: operating,
        }
        reached = not motor.moving() and not (operating and self._mode == _CYCLIC_POSITION)
        return self._state | _POWERED_AND_REMOTE | reached << 10 | by_mode.get(self._mode, False) << 12


class MappedCia402(Cia402):
    """Its objects are mapped to registers. Status bit 15 and the timeout are a maker's own, as is usual."""

    functions = (codec.READ_HOLDING, codec.READ_INPUT, codec.WRITE_ONE, codec.WRITE_MANY, codec.READ_WRITE)

    # The register of each object, and how many it takes.
    _SENT = (
        (5000, STATUS, 1),
        (5001, MODE_DISPLAY, 1),
        (5002, POSITION, 2),
        (5004, ERROR_CODE, 1),
        (5005, DEVICE_TYPE, 2),
    )
    _RECEIVED = (
        (6000, CONTROL, 1),
        (6001, MODE, 1),
        (6002, TARGET, 2),
        (6004, SPEED, 2),
        (6006, ACCEL, 2),
        (6008, DECEL, 2),
        (6010, QUICK_STOP_OPTION, 1),
        (6011, HOMING_METHOD, 1),
    )
    _LOW_WORDS = frozenset(at + 1 for at, _, size in _RECEIVED if size == 2)
    _TIMEOUT_MS = 6012

    def power_up(self) -> None:
        super().power_up()
        self._words = Words(range(6000, 6013), range(5000, 5007))
        self._publish(self._RECEIVED)

    def holds(self, holding: bool, address: int, count: int) -> bool:
        return self._words.holds(address, count)

    def read(self, holding: bool, address: int, count: int) -> Sequence[int]:
        self._publish(self._SENT)
        self._words[5000] |= self.motor.homed << 15
        return self._words.span(address, count)

    def act(self, address: int, words: Sequence[int]) -> None:
        written = range(address, address + len(words))
        if written.start in self._LOW_WORDS or written.stop in self._LOW_WORDS:
            raise Refused(codec.ILLEGAL_ADDRESS)
        self._words.take(address, words)
        for at, index, size in self._RECEIVED:
            self.objects[index] = self._words.long(at) if size == 2 else self._words[at]
        self.objects[MODE] = signed(self.objects[MODE], 8)
        self.motor.watchdog_ms = self._words[self._TIMEOUT_MS]
        self.obey()

    def _publish(self, mapping: Sequence[tuple[int, int, int]]) -> None:
        for at, index, size in mapping:
            if size == 2:
                self._words.set_long(at, self.get(index))
            else:
                self._words[at] = self.get(index) & 0xFFFF
