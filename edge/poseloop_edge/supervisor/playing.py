"""The tasks of timed trajectories: checking a table, playing it, and tracking live targets."""

import math
from typing import NamedTuple

import numpy as np

from poseloop.parts import MM_PER_UNIT
from poseloop_edge.motion.codes import Cause, Progress
from poseloop_edge.motion.messages import Command, Refusal
from poseloop_edge.motion.timed import BANDWIDTH_HZ, BANDWIDTHS_HZ, DELAY_S, LONGEST_DELAY_S
from poseloop_edge.supervisor.health import Health
from poseloop_edge.supervisor.outputs import Task
from poseloop_edge.supervisor.procedures import Procedures
from poseloop_edge.trajectory.curve import Curve
from poseloop_edge.trajectory.envelope import Envelope
from poseloop_edge.trajectory.lag import DriveLag
from poseloop_edge.trajectory.moves import Motion
from poseloop_edge.trajectory.paths import A_PERIOD_US, Check, spread
from poseloop_edge.trajectory.planner import Planner
from poseloop_edge.trajectory.playback import Playback
from poseloop_edge.trajectory.ramps import slowest
from poseloop_edge.trajectory.table_buffer import LAGS, TableBuffer, TableFindings
from poseloop_edge.trajectory.table_check import TableCheck

_SLICE_US = 200

# Smoothing may always move a path by this many millimetres or degrees.
_FINEST = 0.02

# Live targets fade in over at least this long, and with about this share of each axis's limits.
_FADE_S = 2.0
_FADE_SHARE = 0.25


class _CheckedTable(NamedTuple):
    check: TableCheck
    envelope: Envelope
    first: list[float]  # the point of its first row, with the extra axis held where it is


class Playing:
    """Made anew for each geometry. Each method raises Refusal, or returns the work that is left."""

    def __init__(
        self, table: TableBuffer, planner: Planner, health: Health, procedures: Procedures, period_s: float
    ) -> None:
        self._table, self._planner, self._period = table, planner, period_s
        self._health, self._procedures, self._outputs = health, procedures, procedures.outputs
        fits = table.lags.latest()["fits"].tolist()
        self._lag = DriveLag(self._outputs.limits.count, period_s, planner.groups, fits)

    def check(self, command: Command, start: list[float]) -> Check[list[float]]:
        """The whole table, as its rows come. They are kept only if they all fit in the buffer."""
        return self._check(self._open(command, start), start)

    def play(self, command: Command, start: list[float]) -> Task:
        return self._play(command, self._open(command, start), start)

    def track(self, command: Command, start: list[float]) -> Task:
        delay_s, command.speed = command.values[2] or DELAY_S, 1.0
        if not 0 < delay_s <= LONGEST_DELAY_S:
            raise Refusal(Cause.BAD_PARAMETER, 0, LONGEST_DELAY_S)
        table, axes = self._open(command, start, live=True), self._planner.limits.axes
        way = [(a - b) / _FADE_SHARE for a, b in zip(table.check.curve.pose_of(0), start, strict=False)]
        # The fade's steepest slope, bend and twist.
        needs = (
            1.9 * slowest(way, axes.speed),
            5.8 * slowest(way, axes.acceleration),
            60 * slowest(way, axes.jerk),
        )
        table.check.curve.fade_in(start[:6], max(_FADE_S, needs[0], needs[1] ** (1 / 2), needs[2] ** (1 / 3)))
        return self._track(command, table, start, self._table.arrived_ns.get() / 1e9 + delay_s)

    def _open(self, command: Command, start: list[float], live: bool = False) -> _CheckedTable:
        planner, scale, bandwidth = self._planner, command.values[0] or 1.0, command.values[1] or BANDWIDTH_HZ
        self._table.report(TableFindings())
        if not (0 < scale <= 1 and BANDWIDTHS_HZ[0] <= bandwidth <= BANDWIDTHS_HZ[1]):
            raise Refusal(Cause.BAD_PARAMETER)
        curve = Curve(self._table, bandwidth, scale, planner.home, planner.frames.turned)
        envelope = planner.workspace.including(start) if live else planner.workspace
        first = start if live else [*curve.pose_of(0), start[6]]
        finest = _FINEST / MM_PER_UNIT[planner.solver.rig.unit], _FINEST
        check = TableCheck(curve, envelope, first[6], planner.limits, command.speed, finest)
        return _CheckedTable(check, envelope, first)

    def _check(self, table: _CheckedTable, start: list[float]) -> Check[list[float]]:
        yield from self._check_rows(table.check, waiting=True)
        yield from self._planner.straight(start, table.first, table.envelope.place(start), 1.0)
        return []

    def _check_rows(self, check: TableCheck, waiting: bool) -> Check[None]:
        """Up to the table's end, or unless `waiting` for more rows, up to the last that has come."""
        check.begin(thorough=True, releasing=waiting)
        while not check.finished and (waiting or not check.starved):
            check.work(_SLICE_US, math.inf)
            yield A_PERIOD_US if check.starved else _SLICE_US
        refusal, findings = check.verdict()
        self._table.report(findings)
        if refusal:
            raise refusal

    def _play(self, command: Command, table: _CheckedTable, start: list[float]) -> Task:
        command.progress = Progress.ACCEPTED
        yield from spread(self._check_rows(table.check, waiting=False), self._period)
        playback = self._playback(table)
        while not playback.prepare():
            yield
        if not (table.check.proven or table.check.finished) or table.check.refusal:
            raise table.check.refusal or Refusal(Cause.BUFFER_EMPTY)
        approach = yield from spread(self._straight(start, playback.point, command.speed), self._period)
        self._set_out(command)
        yield from self._follow(approach)
        self._procedures.motion = None  # so that the heartbeat is needed while it waits
        yield from self._outputs.settle()
        playback.start(self._planner.strokes)
        yield from self._run(command, table, playback)

    def _track(self, command: Command, table: _CheckedTable, start: list[float], due: float) -> Task:
        self._set_out(command)
        yield from self._follow((yield from spread(self._straight(start, start, 1.0), self._period)))
        self._procedures.motion = None  # so that the heartbeat is needed while it waits
        playback = self._playback(table)
        while True:
            playback.prepare()
            if table.check.refusal or due - self._health.inputs.due <= playback.notice_s:
                break
            yield
        self._report(table.check, playback)
        if table.check.refusal:
            raise table.check.refusal
        playback.start(self._planner.strokes, due)
        yield from self._run(command, table, playback)

    def _run(self, command: Command, table: _CheckedTable, playback: Playback) -> Task:
        curve = table.check.curve
        try:
            yield from self._follow(playback)
        finally:
            self._table.lags.push(np.array((self._lag.fits,), LAGS))
        self._report(table.check, playback)
        self._procedures.motion = None
        if shortfall := playback.shortfall:
            yield from self._outputs.settle()
            raise shortfall
        # Smoothing may have moved the end a little, and live targets may have ended while fading in.
        last = [*curve.pose_of(curve.count - 1), table.first[6]]
        yield from self._follow((yield from spread(self._straight(playback.point, last, 1.0), self._period)))
        yield from self._outputs.settle()
        command.answer, self._procedures.arrived = playback.errors, True

    def _playback(self, table: _CheckedTable) -> Playback:
        return Playback(
            table.check, table.envelope, table.first[6], self._lag, self._health, self._outputs, self._period
        )

    def _straight(self, start: list[float], goal: list[float], fraction: float) -> Check[Motion]:
        return self._planner.straight(start, goal, self._outputs.targets, fraction)

    def _set_out(self, command: Command) -> None:
        command.progress = Progress.BUSY
        self._procedures.set_out(command)

    def _follow(self, motion: Motion) -> Task:
        self._procedures.motion = motion
        while not motion.finished:
            self._outputs.targets = motion.advance()
            self._procedures.commanded = motion.point if motion.finished else None
            yield

    def _report(self, check: TableCheck, playback: Playback) -> None:
        self._table.report(check.verdict()[1]._replace(lead_ms=1000 * playback.lead_s))
