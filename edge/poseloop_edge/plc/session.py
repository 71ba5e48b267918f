"""One client's registers, turned to and from the service's typed calls. It does no I/O and reads no clock."""

import logging
import math
from collections.abc import Callable, Sequence

import numpy as np

from poseloop_edge.motion.codes import Code
from poseloop_edge.plc import dispatch
from poseloop_edge.plc import register_map as registers
from poseloop_edge.plc.layout import Block
from poseloop_edge.plc.register_map import HEARTBEAT, HOLD, MIRROR, RECORD, SEQUENCE, STOP
from poseloop_edge.portable import codec
from poseloop_edge.service.arbiter import Admission, Arbiter, Message, Offer
from poseloop_edge.service.core import Service, Snapshot
from poseloop_edge.service.trace import Trace

log = logging.getLogger("poseloop")

# Any holding block but a command block is written whole, or not at all.
_WHOLE = {(block.start, block.size): block for block in registers.HOLDINGS if block not in registers.COMMANDS}


class _MustWait(Exception):
    """The request cannot be answered until control has taken a command."""


class Session(dispatch.Registers):
    """One connection. A PLC shows only an exception's number, so `complain` is given the reason."""

    functions = (codec.READ_HOLDING, codec.READ_INPUT, codec.WRITE_ONE, codec.WRITE_MANY, codec.READ_WRITE)

    def __init__(
        self,
        service: Service,
        host: str = "",
        may_write: bool = True,
        complain: Callable[[str], None] = log.info,
    ) -> None:
        self.may_write = may_write
        self._service, self._arbiter = service, service.arbiter
        self._host, self._complain = host, complain
        self._low_first = service.site.plc.low_first
        rig = service.control.solver.rig
        self._constants = registers.constants(rig.unit, rig.rotation, len(rig.actuators))
        self._constants.update(boot_id=service.boot_id, period_ms=service.site.period_ms)
        self._images = {
            block: [0] * block.size for block in registers.HOLDINGS
        }  # as this client last wrote them
        self._table, self._trace = service.control.shared.table, Trace(service.control)
        self._waiting: Message | None = None
        self._now_ns = self._arrived_ns = self._unit = 0
        self._has_asked_to_command = False

    def answer(self, frame: bytes | bytearray, now_ns: int, arrived_ns: int) -> bytearray | None:
        """The reply to a TCP frame. After None, pass the same frame again once control has had time to cycle."""
        self._now_ns, self._arrived_ns, self._unit = now_ns, arrived_ns, frame[codec.TCP_PDU_AT - 1]
        try:
            return dispatch.answer_tcp(frame, registers.UNIT_IDS, self)
        except _MustWait:
            return None

    def close(self) -> None:
        self._arbiter.forget(self)
        self._service.offset_arbiter.forget(self)

    # Reading

    def holds(self, holding: bool, address: int, count: int) -> bool:
        return bool(_locate(holding, address, count)[0])

    def read(self, holding: bool, address: int, count: int) -> Sequence[int]:
        """All of one read comes from one cycle."""
        blocks, skipped = _locate(holding, address, count)
        if blocks[0] in self._images:
            words = [word for block in blocks for word in self._images[block]]
        else:
            values = self._inputs(set(blocks))
            words = [word for block in blocks for word in block.pack(values, self._low_first)]
        return words[skipped : skipped + count]

    def _inputs(self, blocks: set[Block]) -> Snapshot:
        """The value of each of their fields."""
        values = self._cycle_inputs(blocks) if blocks - {registers.TABLE, registers.TRACE} else {}
        if registers.TABLE in blocks:
            values.update(rows_received=self._table.received, rows_room=self._table.room)
            values.update(self._table.findings._asdict())
        if registers.TRACE in blocks:
            for number, sample in enumerate(self._trace.take(len(registers.SAMPLES)), 1):
                values.update((f"{name}_{number}", value) for name, value in sample._asdict().items())
        if registers.SAVED in blocks:
            values.update(self._service.names.entry(*self._images[registers.SHOW_NAME]))
        return values

    def _cycle_inputs(self, blocks: set[Block]) -> Snapshot:
        service, recorder = self._service, self._service.recorder
        values = service.snapshot(self._now_ns)
        values.update(self._constants, pose_real=values["pose"], actuators=values["q"])
        if blocks & {registers.STATE, registers.DETAIL}:
            service.add_progress(values)
            values.update(commander=self._who_commands(), answer_sequence=values["sequence"])
            values.update(recordings=recorder.saved & 0xFFFF, recordings_failed=recorder.failed & 0xFFFF)
        if registers.REFUSAL in blocks:
            service.add_refusal(values)
            values.update(record_answers=recorder.answered & 0xFFFF, recording=recorder.recording)
        if blocks & {registers.DETAIL, registers.SETUP, registers.MOTION}:
            service.add_details(values)
        if registers.MOTION in blocks:
            service.add_motion(values)
        if registers.STROKES in blocks:
            ends = [*service.control.solver.rig.strokes.tolist(), *[(math.nan, math.nan)] * 2][:8]
            values["stroke_low"], values["stroke_high"] = zip(*ends, strict=True)
        if registers.BUNDLE in blocks:
            values["proved"] = service.control.solver.bundle.proved
        if registers.OFFSET_STATE in blocks:
            service.add_offset(values)
        values["cycle"] = values["work_cycle"] = values["cycle"] & 0xFFFFFFFF
        return values

    def _who_commands(self) -> int:
        """Many PLCs read on one connection and write on another. The two share an address and a unit id."""
        commander = self._arbiter.commander
        if not isinstance(commander, Session):
            return registers.NOBODY
        only_reads = not self._has_asked_to_command and self._unit != registers.OWN_UNIT
        ours = commander is self or (only_reads and commander._station == self._station)
        return registers.THIS_CLIENT if ours else registers.ANOTHER_CLIENT

    @property
    def _station(self) -> str:
        return f"{self._host}, unit {self._unit}"

    # Writing

    def write(self, address: int, words: Sequence[int]) -> None:
        """Stop and record act even if the rest is refused because another commands."""
        message, self._waiting = self._waiting or self._receive(address, words), None
        if message:
            self._has_asked_to_command = True
            self._submit(self._arbiter, message)

    def _receive(self, address: int, words: Sequence[int]) -> Message | None:
        """Act on the registers that any writer may use. Returns what is left, which is the commander's."""
        span = f"registers {address}-{address + len(words) - 1}"
        refused, origin = f"refused {self._host} a write to {span}", f"{self._station}, writing {span}"
        if not self.may_write:
            self._complain(f"{refused}: its address is not in plc writers")
            raise dispatch.Refused(codec.ILLEGAL_FUNCTION)  # as Modbus/TCP Security answers such a client

        if block := _WHOLE.get((address, len(words))):
            self._take_whole(block, list(words))
            return None

        for block in _covering(registers.COMMANDS, address, len(words)):
            first, end = address - block.start, address - block.start + len(words)
            written, image = dict(enumerate(words, first)), self._images[block]
            if written.get(STOP):
                self._arbiter.stops.set_level(self, origin, True, self._now_ns)  # even if malformed
            if end <= SEQUENCE or (first <= SEQUENCE and end == block.size):
                break
        else:
            self._complain(
                f"{refused}: write within a command block, and from `sequence` to its end in one request"
            )
            raise dispatch.Refused(codec.ILLEGAL_ADDRESS)

        if written.get(STOP) == 0:
            self._arbiter.stops.set_level(self, origin, False, self._now_ns)
        if written.get(RECORD, 0) not in (0, image[RECORD]):
            self._service.recorder.requested = True
        image[first:end] = words
        if end <= HEARTBEAT:
            return None
        hold = bool(written[HOLD]) if HOLD in written else None
        offer = _offer(block.unpack(image, self._low_first)) if SEQUENCE in written else None
        return self._message(written.get(HEARTBEAT), hold, offer)

    def _take_whole(self, block: Block, words: list[int]) -> None:
        before, fields = self._images[block], block.unpack(words, self._low_first)
        if block is registers.OFFSET_CHANGE:
            offer = Offer(fields["offset_request"], Code.MOVE, fields["offset_values"])
            self._submit(self._service.offset_arbiter, self._message(fields["offset_heartbeat"], offer=offer))
        elif block is registers.RELEASE and words not in ([0], before):
            log.info("%s released the stops of clients that have gone", self._host)
            self._arbiter.stops.release()
        elif block is registers.RECORD_FOR and words != before:
            self._service.recorder.record_for(fields["record_seconds"])
        elif block in (registers.ROWS, registers.ROWS_REAL):
            self._take_rows(fields, new_table=words[0] != before[0])
        self._images[block] = words

    def _take_rows(self, fields: Snapshot, new_table: bool) -> None:
        rows = np.reshape(fields["rows"], (-1, len(registers.CELLS)))
        if fields["row_count"] > len(rows):
            raise dispatch.Refused(codec.ILLEGAL_VALUE)
        self._has_asked_to_command = True
        self._submit(self._arbiter, self._message())
        if new_table:
            self._table.clear()
            self._trace.skip_to_now()
        self._table.add(fields["first_row"], rows[: fields["row_count"]], fields["ends"], self._arrived_ns)

    def _message(
        self, beat: int | None = None, hold: bool | None = None, offer: Offer | None = None
    ) -> Message:
        return Message(self._arrived_ns, self._arbiter.stops.mark(self, self._arrived_ns), beat, hold, offer)

    def _submit(self, arbiter: Arbiter, message: Message) -> None:
        admission = arbiter.submit(self, message, self._now_ns)
        if admission is Admission.WAIT:  # which only a command can be told
            self._waiting = message
            raise _MustWait
        if admission is not Admission.TAKEN:
            raise dispatch.Refused(codec.DEVICE_BUSY)


def _offer(fields: Snapshot) -> Offer:
    return Offer(**{name: fields[name] for name in Offer.__match_args__ if name in fields})


def _locate(holding: bool, address: int, count: int) -> tuple[list[Block], int]:
    """The blocks that a read covers, and how many registers of the first it leaves out."""
    mirrored = holding and address >= MIRROR
    address -= MIRROR * mirrored
    blocks = _covering(registers.HOLDINGS if holding and not mirrored else registers.INPUTS, address, count)
    return blocks, address - blocks[0].start if blocks else 0


def _covering(blocks: Sequence[Block], address: int, count: int) -> list[Block]:
    """The blocks that hold these registers, in order. Empty unless they hold every one."""
    end = address + count
    touched = [block for block in blocks if block.start < end and address < block.end]
    held = sum(min(end, block.end) - max(address, block.start) for block in touched)
    return sorted(touched, key=lambda block: block.start) if held == count else []
