"""Sending a command, keeping the heartbeat going, and hearing how the command ended."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from poseloop import PoseloopError
from poseloop.arrays import Floats
from poseloop.errors import InputError
from poseloop.parts import AXES
from poseloop_edge.client.reading import Reader, Reading
from poseloop_edge.motion.codes import Cause, Code, Progress, explain
from poseloop_edge.plc.connection import Transport
from poseloop_edge.plc.register_map import COMMAND, EXTENDED, HEARTBEAT, RELEASE, STOP
from poseloop_edge.site import Site

# These assume nothing of what came before them. A restarted runtime needs an enable, so that takes note of it.
_FRESH_STARTS = (Code.ENABLE, Code.DISABLE, Code.STOP, Code.RESET)

_NO_OPTIONS = {name: zero for name, zero in EXTENDED.zeros().items() if name not in COMMAND.zeros()}


class CommandError(PoseloopError):
    """A command that was refused or ended early. `cause`, `subject` and `limit` are the runtime's.

    If a streamed pose was refused, `index` is its place in the stream, from 0.
    """

    index: int | None = None

    def __init__(self, cause: Cause, subject: int = 0, limit: float = 0.0, fault: Cause = Cause.NONE) -> None:
        text = explain(cause, subject, float(f"{limit:.7g}"))
        if cause == Cause.FAULT_LATCHED and fault:
            text += f" The fault is {explain(fault, subject)}"
        super().__init__(text)
        self.cause, self.subject, self.limit = cause, subject, limit


class RestartError(PoseloopError):
    """The runtime has restarted since this client's last command."""

    def __init__(self) -> None:
        super().__init__(
            "the runtime has restarted since this client's last command, and nothing was repeated; "
            "check where the platform is, and enable it again"
        )


class Commander(Reader):
    """The heartbeat changes only inside these calls, so a program that hangs or dies stops its motion."""

    def __init__(self, site: Site, transport: Transport | None = None) -> None:
        super().__init__(site, transport)
        self._block = COMMAND.zeros()
        self._layout = COMMAND  # of the last command
        self._boot_id = 0  # of the runtime that was sent the last command

    @property
    def sequence(self) -> int:
        """The number of the last command. They run from 1 to 65535, and round again."""
        return int(self._block["sequence"])

    def close(self) -> None:
        super().close()
        self._boot_id = 0

    def command(self, code: Code, values: ArrayLike = (), **fields: Any) -> Reading:
        """`start` and `finish`. If Ctrl-C interrupts it, the motion is stopped first."""
        with self.stopping_if_interrupted():
            self.start(code, values, **fields)
            return self.finish()

    def start(self, code: Code, values: ArrayLike = (), **fields: Any) -> None:
        """Send a command and return at once. Call `poll` at least every heartbeat_ms while it runs.

        `fields` are `actuator`, `speed`, `hold`, and the options of the extended command block.
        """
        reading = self.read_state()  # refuses another word order, in which the values would be misread
        if code in _FRESH_STARTS or not self._boot_id:
            self._boot_id = reading.boot_id
        self.require_same_run(reading)
        self.beat()  # on a new connection, this only tells the runtime our sequence number
        self.send(code, values, **fields)

    def poll(self) -> Reading:
        """Change the heartbeat, and read."""
        self.beat()
        return self.read()

    def finish(self) -> Reading:
        """Keep the heartbeat going until the last command is done."""
        return self.follow(self.is_done, self.beat)

    def stop(self) -> Reading:
        """Stop, whoever commands, and return at standstill. It lifts no stop but its own."""
        self.connection.write(STOP, [1])
        try:
            return self.follow(lambda now: now.at_rest and (now.stop_held or now.fault == Cause.CONTROL_LOST))
        finally:
            self.connection.write(STOP, [0])

    def release_stops(self) -> Reading:
        """Lift the stops of clients that have gone. Raises if one that is still connected holds stop."""
        for level in (0, 1):
            self.connection.write(RELEASE.start, [level])
        cycle = self.read_state().cycle
        reading = self.follow(lambda now: (now.cycle - cycle) % 2**32 >= 2)
        if reading.stop_held:
            raise PoseloopError(
                "stop is held by a client that is still connected, and only that can lift it; "
                f"{self.site.state_dir / 'stops.toml'} names it"
            )
        return reading

    # The steps that commands are made of

    def send(
        self,
        code: Code,
        values: ArrayLike,
        actuator: int = 0,
        speed: float = 1.0,
        hold: bool = False,
        **options: Any,
    ) -> None:
        """Write the next command, with nothing read first."""
        if not 0 < speed <= 1:
            raise InputError(f"speed is {speed}; give a fraction of the limits, above 0 and up to 1")
        if actuator not in range(len(self.site.drives) + 1):
            raise InputError(f"actuator is {actuator}; this site has 1 to {len(self.site.drives)}")
        if unknown := options.keys() - _NO_OPTIONS:
            raise TypeError(f"a command has no field {unknown.pop()!r}")
        block = self._block | _NO_OPTIONS | options
        block.update(
            sequence=self.sequence % 0xFFFF + 1,
            code=code,
            values=[*np.ravel(values), *[0.0] * 6][:6],
            actuator=int(actuator),
            speed=max(speed, 1e-30),  # smaller ones round to a REAL's 0, which means full speed
            hold=int(hold),
        )
        try:
            EXTENDED.pack(block, low_first=False)  # now, since every later heartbeat repeats it
        except (struct.error, OverflowError) as error:
            raise InputError(f"the command's values do not fit its registers: {error}") from None
        self._block, self._layout = block, EXTENDED if any(options.values()) else COMMAND
        try:
            self.beat()
        except PoseloopError:
            self._block["code"] = 0  # reported as failed, so no later heartbeat may deliver it
            raise

    def beat(self) -> None:
        self._block["heartbeat"] = (self._block["heartbeat"] + 1) & 0xFFFF
        words = self._layout.pack(self._block, self.site.plc.low_first)
        self.connection.write(self._layout.start + HEARTBEAT, words[HEARTBEAT:])

    def is_done(self, reading: Reading) -> bool:
        """Whether the last command is done. Raises if it never will be."""
        self.require_same_run(reading)
        if reading.sequence != self.sequence or reading.progress == Progress.NONE:
            if reading.fault:
                raise CommandError(reading.fault, reading.fault_subject)
            raise PoseloopError(
                "the connection was lost, or another client took command; nothing was repeated"
            )
        if reading.progress in (Progress.ABORTED, Progress.ERROR):
            raise CommandError(reading.cause, reading.subject, reading.limit, reading.fault)
        return bool(reading.progress == Progress.DONE)

    def abandon(self) -> bool:
        """After an error, try to stop the motion. Left to the heartbeat, it would latch a fault."""
        with suppress(PoseloopError):
            return bool(self.command(Code.STOP))
        return False

    @contextmanager
    def stopping_if_interrupted(self) -> Iterator[None]:
        """Turn an interruption into a plain stop. Left to the heartbeat, it would latch a fault."""
        try:
            yield
        except KeyboardInterrupt:
            with suppress(PoseloopError), Commander(self.site) as other:  # ours may be within a reply
                other.stop()
            self.close()
            raise

    def require_same_run(self, reading: Reading) -> None:
        """Raises once for each restart."""
        known, self._boot_id = self._boot_id, reading.boot_id
        if known not in (0, reading.boot_id):
            raise RestartError


def as_numbers(values: ArrayLike, count: int) -> Floats:
    numbers = np.asarray(values, dtype=np.float64)
    if numbers.shape != (count,):
        given = len(numbers) if numbers.ndim == 1 else f"an array of shape {numbers.shape}"
        raise InputError(f"expected {count} numbers, {' '.join(AXES[:count])}, and got {given}")
    return numbers
