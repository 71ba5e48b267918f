"""What a program asks of the platform, one method for each thing."""

import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import BinaryIO, Literal

from numpy.typing import ArrayLike

from poseloop import PoseloopError
from poseloop.arrays import Floats
from poseloop.errors import InputError
from poseloop.files import StrPath
from poseloop_edge.client import playing
from poseloop_edge.client.following import Run
from poseloop_edge.client.handshake import CommandError, as_numbers
from poseloop_edge.client.offsets import OffsetChanger
from poseloop_edge.client.patterns import Pattern
from poseloop_edge.client.reading import Reading
from poseloop_edge.client.scan_table import Scan, table_file
from poseloop_edge.client.scanning import Scanner, ScanSettings, Signal
from poseloop_edge.client.streaming import TargetStream
from poseloop_edge.client.targets import move_fields, speed_fields
from poseloop_edge.motion.codes import FRAMES, Cause, Code, Progress
from poseloop_edge.motion.names import name_in, name_words
from poseloop_edge.motion.timed import DELAY_S
from poseloop_edge.plc.register_map import RECORD, RECORD_FOR, REFUSAL, SAVED, SHOW_NAME
from poseloop_edge.recorder.folder import recordings


class Client(OffsetChanger):
    """One connection to a runtime, for one thread.

    A command returns when it is done, and raises CommandError otherwise.
    """

    last_scan: Scan | None = None  # has its points even if it was interrupted

    def enable(self) -> Reading:
        """Switch torque on, holding the measured position."""
        return self.command(Code.ENABLE)

    def disable(self) -> Reading:
        """Switch torque off. Refused unless at standstill."""
        return self.command(Code.DISABLE)

    def reset(self) -> Reading:
        """Clear a latched fault."""
        return self.command(Code.RESET)

    def move(
        self,
        pose: ArrayLike | Mapping[str, float],
        *,
        relative: bool = False,
        frame: Literal["work", "tool"] = "work",
        speed: float = 1.0,
        hold: bool = False,
        linear_speed: float | None = None,
        turn_speed: float | None = None,
        blend: bool = False,
        wait: bool = True,
    ) -> Reading:
        """Move in a straight line, and return once in position. `hold` allows it in recovery.

        `pose` is six numbers, some axes such as `{"z": 5}`, or a saved pose's name. A move in the tool frame is
        always relative. `speed` is a fraction of the limits; `linear_speed` and `turn_speed` are in lengths and
        degrees a second. With `blend` it takes over from a move that is under way. Unless `wait`, it returns once
        the path has passed its check: then call `poll` or `finish`.
        """
        code, values, fields = move_fields(pose, relative, frame)
        fields |= speed_fields(linear_speed, turn_speed) | {"speed": speed, "hold": hold, "blend": blend}
        if wait:
            return self.command(code, values, **fields)
        with self.stopping_if_interrupted():
            self.start(code, values, **fields)
            return self.follow(lambda now: self.is_done(now) or now.progress == Progress.BUSY, self.beat)

    def jog(self, actuator: int, distance: float, *, speed: float = 1.0) -> Reading:
        """Move one actuator, counted from 1. It needs no pose, and holds to run while it lasts."""
        return self.command(Code.JOG, [distance], actuator=actuator, speed=speed, hold=True)

    def home(self, actuator: int = 0) -> Reading:
        """Have one drive find its reference, with any coupled to it, or all for 0."""
        return self.command(Code.HOME, actuator=actuator, hold=True)

    def realign(self, actuator: int = 0) -> Reading:
        """Bring a hybrid's legs into agreement by moving this one, or for 0 the one that fell behind."""
        return self.command(Code.REALIGN, actuator=actuator, hold=True)

    def zero(self, actuator: int, value: float) -> Reading:
        """Declare that an actuator is now at `value`. Returns once that is saved."""
        return self.command(Code.ZERO, [value], actuator=actuator)

    def set_frame(self, which: Literal["pivot", "work", "tool"], values: ArrayLike) -> Reading:
        """Set the pivot (a point) or a frame (a pose). Nothing moves. Returns once that is saved."""
        if which not in FRAMES:
            raise InputError(f"the frame is {which!r}; it must be one of {', '.join(FRAMES)}")
        return self.command(FRAMES[which], as_numbers(values, 3 if which == "pivot" else 6))

    def save_pose(self, name: str, pose: ArrayLike | None = None) -> Reading:
        """Save the place that a work pose now means, or else the present one. No change of frame moves it."""
        if pose is None:
            return self.command(Code.SAVE_HERE, name=name_words(name))
        return self.command(Code.SAVE_POSE, as_numbers(pose, 6), name=name_words(name))

    def save_frames(self, name: str) -> Reading:
        """Save the pivot and both frames, as they are, under one name."""
        return self.command(Code.SAVE_FRAMES, name=name_words(name))

    def use_frames(self, name: str) -> Reading:
        """Set the pivot and both frames to saved ones. Nothing moves."""
        return self.command(Code.USE_FRAMES, name=name_words(name))

    def forget_pose(self, name: str) -> Reading:
        return self.command(Code.FORGET_POSE, name=name_words(name))

    def forget_frames(self, name: str) -> Reading:
        return self.command(Code.FORGET_FRAMES, name=name_words(name))

    def saved(self) -> list[Reading]:
        """The saved poses and then the saved frames, each in the order of their names."""
        entries = []
        for number in range(1, self.read_blocks(SAVED).names + 1):
            self.connection.write(SHOW_NAME.start, [number])
            entries.append(entry := self.read_blocks(SAVED))
            entry.name = name_in(entry.name)
        return [entry for entry in entries if entry.name_kind]

    def reach(self, pose: ArrayLike) -> Floats:
        """The actuator values at a pose. Raises CommandError if a move there would be refused."""
        return self._query(Code.REACH, as_numbers(pose, 6))[: len(self.site.drives)]

    def travel(self) -> Floats:
        """(6, 2): how far each axis can still move, down and up."""
        return self._query(Code.TRAVEL, ()).reshape(6, 2)

    def stream(self, poses: Iterable[ArrayLike]) -> Reading:
        """Follow each pose as the iterable yields it, and return once in position at the last.

        A list or an array is played at one pose a period. If any pose is refused, it stops and raises.
        """
        with self.stopping_if_interrupted():
            return TargetStream(self).run(poses)

    def play(
        self,
        times: ArrayLike,
        poses: ArrayLike,
        *,
        speed: float = 1.0,
        scale: float = 1.0,
        bandwidth: float | None = None,
        dry_run: bool = False,
        capture: bool = False,
        watch: playing.Watch | None = None,
    ) -> Run:
        """Check a table of times in seconds and work poses, go to its first row, and play it.

        Raises TrajectoryError, with nothing moved, if it passes a limit. `capture` keeps every cycle in the
        run's `samples`, and `watch` is given the new ones at each poll.
        """
        settings = playing.Settings(speed, scale, bandwidth, capture=capture, watch=watch)
        with self.stopping_if_interrupted():
            return playing.play(self, playing.table_of(times, poses), settings, dry_run)

    def track(
        self,
        targets: Iterable[tuple[float, ArrayLike]],
        *,
        delay: float = DELAY_S,
        bandwidth: float | None = None,
        capture: bool = False,
        watch: playing.Watch | None = None,
    ) -> Run:
        """Follow live (time, pose) pairs. Each is reached `delay` seconds after it was due to be yielded."""
        settings = playing.Settings(bandwidth=bandwidth, delay=delay, capture=capture, watch=watch)
        with self.stopping_if_interrupted():
            return playing.track(self, targets, settings)

    def scan(
        self,
        pattern: Pattern,
        signal: Signal | None = None,
        *,
        fly: bool = False,
        speed: float | None = None,
        dwell: float = 0.0,
        readings: int = 1,
        climb: bool = False,
        output: StrPath | BinaryIO | None = None,
        dry_run: bool = False,
    ) -> Scan:
        """Check a `raster` or a `spiral` about the commanded pose, and take its points, at rest or on the `fly`.

        `signal` gives a number at each; `climb` then goes to its peak. At each stop it waits `dwell` seconds and
        averages `readings`. `speed` is in the axes' units a second. `output` is a new CSV file.
        """
        settings = ScanSettings(signal, fly, speed, dwell, readings, climb)
        with table_file(output) as file, self.stopping_if_interrupted():
            scanner = Scanner(self, pattern, settings, file)
            self.last_scan = scanner.scan
            scanner.run(dry_run)
        return scanner.scan

    def request_recording(self, seconds: float | None = None) -> Path | None:
        """Have the runtime save its last 30 s, or else the next `seconds`, which Ctrl-C cuts short.

        Returns the file, or None if that is on another machine.
        """
        earlier = set(recordings(self.site.recordings_dir))
        before, counts = self.read(), self.read_blocks(REFUSAL)
        if seconds is None:
            self.connection.write(RECORD, [0])
            self.connection.write(RECORD, [1])
            self.wait_until(lambda _: self.read_blocks(REFUSAL).record_answers != counts.record_answers, 60.0)
        elif not 0 < seconds < 1e30:
            raise InputError(f"seconds is {seconds}; give a number above 0")
        elif counts.recording:
            raise PoseloopError("the runtime is making a long recording already; wait for that to end")
        else:
            self._record_for(seconds)
        if self.read().recordings_failed != before.recordings_failed:
            raise PoseloopError("the runtime could not save the recording; its log says why")
        saved = (path for path in reversed(recordings(self.site.recordings_dir)) if path not in earlier)
        return next((path for path in saved if path.stem.endswith("-request")), None)

    def _record_for(self, seconds: float) -> None:
        def ask(*lengths: float) -> None:
            for length in lengths:
                self.connection.write_block(RECORD_FOR, {"record_seconds": length})
            while self.read_blocks(REFUSAL).recording:
                time.sleep(0.1)

        try:
            ask(0.0, seconds)
        except KeyboardInterrupt:
            self.close()  # it may be within a reply
            ask(seconds, 0.0)

    def _query(self, code: Code, values: ArrayLike) -> Floats:
        self.command(code, values)
        details = self.read_details()
        if details.answer_sequence != self.sequence:
            raise CommandError(Cause.SUPERSEDED)
        answer: Floats = details.answer
        return answer
