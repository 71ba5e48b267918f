"""Changing the pose offset, which has its own registers and heartbeat, and so goes on beside any command."""

import numpy as np
from numpy.typing import ArrayLike

from poseloop import PoseloopError
from poseloop_edge.client.handshake import Commander, CommandError, as_numbers
from poseloop_edge.client.reading import Reading
from poseloop_edge.motion.codes import Progress
from poseloop_edge.plc.register_map import OFFSET_CHANGE, OFFSET_STATE, THIS_CLIENT


class OffsetChanger(Commander):
    _offset_heartbeat = _offset_sequence = 0
    _offset_values: ArrayLike = (0.0,) * 6
    _offset_under_way = False

    def read_offset(self) -> Reading:
        """The offset that is applied now, and how its last change has gone."""
        reading = self.read_blocks(OFFSET_STATE)
        reading.offset = reading.offset.astype(np.float32).astype(str).astype(float)  # as it was typed
        return reading

    def set_offset(self, offset: ArrayLike, *, wait: bool = True) -> Reading:
        """Add these six amounts, in the base frame, to every pose from now on. They replace the last.

        It returns once they are applied. Unless `wait`, it returns once they are accepted, and the change goes on
        for as long as this client polls or waits for a command.
        """
        values = np.clip(
            as_numbers(offset, 6), -1e38, 1e38
        )  # a REAL holds no more, and the runtime refuses it
        with self.stopping_if_interrupted():
            self.require_same_run(self.read_state())  # which also refuses another word order
            self._write_offset()  # on a new connection, this only tells the runtime our sequence number
            self._offset_sequence, self._offset_values = self._offset_sequence % 0xFFFF + 1, values
            self._write_offset()
            self._offset_under_way = True
            self.follow(lambda state: self._offset_has_got(state, Progress.DONE if wait else Progress.BUSY))
            return self.read_offset()

    def beat(self) -> None:
        super().beat()
        if self._offset_under_way:
            self._keep_offset_going()

    def close(self) -> None:
        super().close()
        self._offset_under_way = False

    def _offset_has_got(self, state: Reading, far_enough: Progress) -> bool:
        self.require_same_run(state)
        if state.commander == THIS_CLIENT and not state.at_rest:
            super().beat()
        reading = self._keep_offset_going()
        if reading.offset_sequence != self._offset_sequence or reading.offset_progress == Progress.NONE:
            raise PoseloopError("the connection was lost, or another client has changed the offset")
        if reading.offset_progress in (Progress.ABORTED, Progress.ERROR):
            raise CommandError(
                reading.offset_cause, reading.offset_subject, reading.offset_limit, state.fault
            )
        return bool(reading.offset_progress >= far_enough)

    def _keep_offset_going(self) -> Reading:
        reading = self.read_offset()
        ours = reading.offset_sequence == self._offset_sequence
        self._offset_under_way = ours and reading.offset_progress in (Progress.ACCEPTED, Progress.BUSY)
        if self._offset_under_way:
            self._write_offset()
        return reading

    def _write_offset(self) -> None:
        self._offset_heartbeat = (self._offset_heartbeat + 1) & 0xFFFF
        fields = {
            "offset_heartbeat": self._offset_heartbeat,
            "offset_request": self._offset_sequence,
            "offset_values": self._offset_values,
        }
        self.connection.write_block(OFFSET_CHANGE, fields)
