"""Streams targets at their sender's pace, and hears of any that is refused."""

import time
from collections.abc import Iterable, Sized

from numpy.typing import ArrayLike

from poseloop.arrays import Floats
from poseloop.errors import InputError
from poseloop_edge.client.handshake import Commander, CommandError, as_numbers
from poseloop_edge.client.reading import Reading
from poseloop_edge.motion.codes import Cause, Code
from poseloop_edge.plc.register_map import REFUSAL


class TargetStream:
    """`progress` speaks only of the latest target, so the refusal registers are read before each next one."""

    def __init__(self, client: Commander) -> None:
        self._client = client
        self._refusals = client.read_blocks(REFUSAL).refusals
        self._sent = self._poses = 0  # the last pose is sent many times
        self._check_due = 0.0

    def run(self, poses: Iterable[ArrayLike]) -> Reading:
        try:
            return self._play(poses)
        except Exception:
            if self._sent and self._client.abandon():
                # Until targets have paused for this long, the runtime would refuse the next stream.
                time.sleep(self._client.site.limits.stream_timeout_ms / 1000)
            raise

    def _play(self, poses: Iterable[ArrayLike]) -> Reading:
        client, start, last = self._client, time.monotonic(), None
        for pose in poses:
            last = as_numbers(pose, 6)
            if isinstance(poses, Sized):  # which has no pace of its own
                time.sleep(max(start + self._poses * client.site.period_s - time.monotonic(), 0))
            if self._sent:
                self._raise_refusal()
                if time.monotonic() >= self._check_due:
                    self._check_due = time.monotonic() + client.site.period_s
                    self._is_done(client.read_state())
            self._send(last)
            self._poses += 1
        if last is None:
            raise InputError("the stream holds no pose")
        # Targets must keep coming until it has arrived, or the stream would time out.
        return client.follow(self._is_done, lambda: self._send(last))

    def _send(self, pose: Floats) -> None:
        (self._client.send if self._sent else self._client.start)(Code.STREAM, pose)
        self._sent += 1

    def _is_done(self, reading: Reading) -> bool:
        self._raise_refusal()
        return self._client.is_done(reading)

    def _raise_refusal(self) -> None:
        client = self._client
        last = client.read_blocks(REFUSAL)
        index = self._sent - 1 - (client.sequence - last.refused_sequence) % 0xFFFF
        if last.refusals == self._refusals or index < 0:
            return
        client.require_same_run(reading := client.read_state())
        error = CommandError(last.refused_cause, last.refused_subject, last.refused_limit, reading.fault)
        if last.refused_cause == Cause.FAULT_LATCHED and reading.fault and index:
            error = CommandError(reading.fault, reading.fault_subject)  # which is what ended the stream
        error.index = min(index, self._poses - 1)
        error.add_note(f"at pose {error.index} of the stream, counted from 0")
        raise error
