"""Leadshine's RS-485 servos, set to PR mode, with a brake and with no input wired.

The registers are those of public drivers for the iSV2-RS and EL7-RS, and of the CS2RS and ELD2 manuals.
"""

from collections.abc import Sequence

from poseloop_edge.portable import codec
from poseloop_edge.sim.device import Device
from poseloop_edge.sim.models.words import Words, bits

_MODE, _PULSES_PER_REV, _AUXILIARY, _ALARM, _STATUS = 0x0003, 0x0017, 0x0033, 0x0B03, 0x0B05
_TRIGGER, _STOP_RAMP, _COMMANDED, _POSITION, _PATHS = 0x6002, 0x6017, 0x602A, 0x602C, 0x6200
_INPUT_FUNCTIONS = range(0x0401, 0x0411, 2)
_PATH_WORDS = 8
_PATH_TRIGGER = _PATHS + _PATH_WORDS - 1

_PR_MODE, _CLEAR_ALARM = 6, 0x1111
_SERVO_ON, _NORMALLY_CLOSED = 0x03, 0x80
_RUN_PATH, _HOME, _HOME_HERE, _STOP = 0x10, 0x20, 0x21, 0x40
_POSITIONING, _RELATIVE = 1, 0x40
_OVERLOAD, _INPUT_ALLOCATION = 0x100, 0x210


class LeadshineIsv2(Device):
    """It has no enable register. It has torque while the input whose function is servo-on is active."""

    functions = (codec.READ_HOLDING, codec.WRITE_ONE, codec.WRITE_MANY)
    factory_inputs: Sequence[tuple[int, int]] = ((0x0405, _SERVO_ON),)

    def power_up(self) -> None:
        self._servo_on = False
        paths = range(_PATHS, _PATHS + 16 * _PATH_WORDS)
        writable = [_AUXILIARY, *range(0x0400, 0x0410), _TRIGGER, _STOP_RAMP, *paths]
        settings = [_MODE - 1, _MODE, _PULSES_PER_REV - 1, _PULSES_PER_REV]
        self._words = Words(writable, [*settings, *range(0x0B00, 0x0B08), *range(_COMMANDED, _POSITION + 2)])
        self._words.update([(_MODE, _PR_MODE), (_STOP_RAMP, 50), *self.factory_inputs])
        self._words.set_long(_PULSES_PER_REV - 1, self.motor.counts_per_rev())

    def holds(self, holding: bool, address: int, count: int) -> bool:
        return self._words.holds(address, count)

    def read(self, holding: bool, address: int, count: int) -> Sequence[int]:
        motor, words = self.motor, self._words
        words[_STATUS] = bits(
            {0: not motor.fault, 1: motor.enabled, 2: motor.fault, 3: motor.homed, 4: not motor.moving()}
        )
        words.set_long(_COMMANDED, motor.counts())
        words.set_long(_POSITION, motor.counts())
        return words.span(address, count)

    def act(self, address: int, words: Sequence[int]) -> None:
        written = self._words.take(address, words)
        if _AUXILIARY in written and self._words[_AUXILIARY] == _CLEAR_ALARM:
            self._words[_ALARM], self.motor.fault = 0, False
        if address in _INPUT_FUNCTIONS:
            self._servo_on = self.motor.enabled
        self.react()
        for trigger in (_TRIGGER, _PATH_TRIGGER):
            if trigger in written:
                self._trigger(self._words[trigger])

    def react(self) -> None:
        motor, words = self.motor, self._words
        servo_on = [words[at] for at in _INPUT_FUNCTIONS if words[at] & ~_NORMALLY_CLOSED == _SERVO_ON]
        if not words[_ALARM] and (motor.fault or len(servo_on) > 1):
            words[_ALARM], motor.fault = _OVERLOAD if motor.fault else _INPUT_ALLOCATION, True
        torque = not motor.fault and servo_on == [_SERVO_ON | _NORMALLY_CLOSED]
        if torque != self._servo_on:
            self._servo_on = torque
            motor.switch(torque)
            motor.halt()

    def _trigger(self, command: int) -> None:
        motor, words = self.motor, self._words
        if command == _STOP:
            motor.stop(self._rate(words[_STOP_RAMP]))
        elif command == _HOME:
            motor.start_homing()
        elif command == _HOME_HERE:
            motor.set_home()
        elif command & ~0xF == _RUN_PATH:
            path = _PATHS + _PATH_WORDS * (command & 0xF)
            kind, _, _, rpm, accel_ms, decel_ms = words.span(path, 6)
            if kind & 0xF == _POSITIONING:
                target = words.long(path + 1) + (motor.counts() if kind & _RELATIVE else 0)
                speed = rpm * motor.counts_per_rev() / 60
                motor.start_move(target, speed, self._rate(accel_ms), self._rate(decel_ms))

    def _rate(self, ms_per_1000_rpm: int) -> float:
        return 1e6 * self.motor.counts_per_rev() / 60 / max(ms_per_1000_rpm, 1)


class LeadshineEl7(LeadshineIsv2):
    factory_inputs = ((0x0405, 0x08), (0x0409, _SERVO_ON))
