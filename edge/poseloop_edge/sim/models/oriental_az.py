"""The Oriental Motor AZ, with its factory settings, an electromagnetic brake, and its wrap switched off.

The addresses and bits are those that public drivers use on real drives, hideakitai/ofxModbusOriental among
them. The numbers of the input signals are those of the maker's BLV-R, where it has them. The others, and the
parameters at 0x1200 and 0x1380, are recalled.
"""

from collections.abc import Sequence

from poseloop_edge.plc.dispatch import Refused
from poseloop_edge.portable import codec
from poseloop_edge.sim.device import Device
from poseloop_edge.sim.models.words import Words, bits

# Every value has two registers. A run is five values in a row: type, position, speed and both ramps.
_DIRECT_DATA, _DIRECT_RUN, _TRIGGER, _STORED_RUN = 0x0058, 0x005A, 0x0066, 0x1800
_INPUTS, _OUTPUTS, _ALARM, _COMMANDED, _DETECTED, _FIXED_OUTPUTS = 0x7C, 0x7E, 0x80, 0xC6, 0xCC, 0x178
_RESET_ALARM, _PRESET, _CONFIGURE = 0x0180, 0x018A, 0x018C
_INPUT_FUNCTIONS, _WORD_ORDER, _TIMEOUT_MS = 0x1200, 0x1384, 0x138A

_FREE, _STOP_COFF, _STOP, _ALM_RST, _P_PRESET, _START, _HOME, _ZHOME = 1, 4, 5, 8, 9, 32, 36, 37
_FACTORY_INPUTS = (64, 65, 66, _START, _ZHOME, _STOP, _FREE, _ALM_RST, 40, 41, 42, 33, 52, 53, 56, 57)

_ABSOLUTE, _FROM_COMMANDED, _FROM_DETECTED = 1, 2, 3
_OVERLOAD, _TIMEOUT = 0x30, 0x85
_FASTEST, _STEEPEST = 4_000_000, 1_000_000_000

_WRITABLE = {
    _DIRECT_DATA: 16,
    _INPUTS: 2,
    _RESET_ALARM: 2,
    _PRESET: 4,
    _INPUT_FUNCTIONS: 32,
    _TIMEOUT_MS: 2,
    _STORED_RUN: 12,
}
_READ_ONLY = {_OUTPUTS: 4, _COMMANDED: 8, _FIXED_OUTPUTS: 8, _WORD_ORDER: 2}


class OrientalAz(Device):
    """It has current from power-up."""

    functions = (codec.READ_HOLDING, codec.WRITE_ONE, codec.WRITE_MANY, codec.READ_WRITE)
    turnaround_ns = 3_000_000
    has_absolute_encoder = True

    def power_up(self) -> None:
        self._words = words = Words(_addresses(_WRITABLE), _addresses(_READ_ONLY))
        for bit, function in enumerate(_FACTORY_INPUTS):
            words.set_long(_INPUT_FUNCTIONS + 2 * bit, function)
        for run in (_DIRECT_RUN, _STORED_RUN):
            for offset, value in enumerate((_FROM_COMMANDED, 0, 1000, 1_000_000, 1_000_000, 1000)):
                words.set_long(run + 2 * offset, value)
        self._functions: Sequence[int] = _FACTORY_INPUTS
        self._signals: set[int] = set()
        self._alarm = self._decel = 0
        self._went_home = self._current = False
        self.react()

    def holds(self, holding: bool, address: int, count: int) -> bool:
        return self._words.holds(address, count)

    def read(self, holding: bool, address: int, count: int) -> Sequence[int]:
        motor, words = self.motor, self._words
        alarm, moving, ready = self._alarm, motor.ramping(), self._may_start() and not motor.ramping()
        home_end, in_position = self._went_home and motor.homed and not moving, not motor.moving()
        echoed = words[_INPUTS + 1] & 0xF
        words[_OUTPUTS + 1] = echoed | bits({4: home_end, 5: ready, 7: alarm, 13: moving, 14: in_position})
        words[_FIXED_OUTPUTS] = bits({0: home_end, 1: motor.homed})
        words[_FIXED_OUTPUTS + 1] = bits(
            {1: alarm, 2: not alarm, 3: True, 4: ready, 6: moving, 10: in_position, 14: motor.enabled}
        )
        words[_FIXED_OUTPUTS + 3] = bits({8: True, 9: not motor.braked})
        words[_FIXED_OUTPUTS + 5] = bits({12: self._may_start()})
        words.set_long(_ALARM, alarm)
        words.set_long(_COMMANDED, motor.counts())
        words.set_long(_DETECTED, motor.counts())
        return words.span(address, count)

    def act(self, address: int, words: Sequence[int]) -> None:
        table, motor = self._words, self.motor
        idle = [command for command in (_RESET_ALARM, _PRESET, _CONFIGURE) if not table.long(command)]
        written = table.take(address, words)
        commands = [command for command in idle if table.long(command)]
        if _CONFIGURE in commands:
            self._functions = [table.long(_INPUT_FUNCTIONS + 2 * bit) for bit in range(16)]
        motor.watchdog_ms = table.long(_TIMEOUT_MS)

        signals = {function for bit, function in enumerate(self._functions) if table[_INPUTS + 1] >> bit & 1}
        rising, self._signals = signals - self._signals, signals
        if _ALM_RST in rising or _RESET_ALARM in commands:
            self._alarm, motor.fault = 0, False
        if _STOP in rising:
            motor.stop(self._decel)
        if (_P_PRESET in rising or _PRESET in commands) and not motor.ramping():
            motor.set_home()
        self.react()
        if _TRIGGER + 1 in written and table.long(_TRIGGER) == 1:
            self._run(_DIRECT_RUN)
        elif not motor.ramping():
            self._start(rising)

    def react(self) -> None:
        motor = self.motor
        if not self._alarm and (motor.fault or motor.timed_out):
            self._alarm = _OVERLOAD if motor.fault else _TIMEOUT
            motor.fault = True
        motor.timed_out = False
        current = self._alarm != _OVERLOAD and not self._signals & {_FREE, _STOP_COFF}
        if current != self._current:
            self._current = current
            motor.switch(current)
            motor.halt()
        if not current:
            motor.braked = motor.has_brake and _FREE not in self._signals

    def _may_start(self) -> bool:
        return self.motor.enabled and not self._alarm and _STOP not in self._signals

    def _start(self, rising: set[int]) -> None:
        motor = self.motor
        if _START in rising:
            self._run(_STORED_RUN)
        elif self._may_start() and _HOME in rising:
            motor.start_homing()
            self._went_home = True
        elif self._may_start() and _ZHOME in rising and motor.homed:
            self._decel = 1_000_000
            motor.start_move(0, 5000, self._decel)
            self._went_home = True

    def _run(self, address: int) -> None:
        kind, target, speed, accel, decel = (self._words.long(address + 2 * offset) for offset in range(5))
        if not (abs(speed) <= _FASTEST and 1 <= accel <= _STEEPEST and 1 <= decel <= _STEEPEST):
            raise Refused(codec.DEVICE_FAILURE)
        motor = self.motor
        if self._may_start() and (
            kind in (_FROM_COMMANDED, _FROM_DETECTED) or (kind == _ABSOLUTE and motor.homed)
        ):
            self._decel, self._went_home = decel, False
            motor.start_move(target + (0 if kind == _ABSOLUTE else motor.counts()), abs(speed), accel, decel)


def _addresses(spans: dict[int, int]) -> list[int]:
    return [at for start, count in spans.items() for at in range(start, start + count)]
