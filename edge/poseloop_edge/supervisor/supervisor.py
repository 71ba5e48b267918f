# cython: annotation_typing=False
"""The safety state machine: what happens each period, and every change of phase. Its rules are in states.py."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import nan

import cython

from poseloop import Solver, Status
from poseloop_edge.motion.codes import Cause, Code, Demand, Progress
from poseloop_edge.motion.limits import Limits, Resolved
from poseloop_edge.motion.messages import Abilities, Command, Refusal, first
from poseloop_edge.motion.names import Names
from poseloop_edge.supervisor.commands import Commands
from poseloop_edge.supervisor.outputs import Task
from poseloop_edge.supervisor.states import FINAL, REFUSALS, RULES, TRANSITIONS, UNLATCHED, Phase
from poseloop_edge.trajectory.frames import Frames
from poseloop_edge.trajectory.playback import Playback
from poseloop_edge.trajectory.table_buffer import TableBuffer

if not cython.compiled:
    from poseloop_edge.supervisor.health import Health, Inputs
    from poseloop_edge.supervisor.monitor import Monitor
    from poseloop_edge.supervisor.offset import Offset
    from poseloop_edge.supervisor.outputs import Outputs
    from poseloop_edge.supervisor.procedures import Procedures

# Looking a member up is slow enough to show in a period.
_RECOVERY, _STREAMING, _STOP, _RESET = Phase.RECOVERY, Phase.STREAMING, Code.STOP, Code.RESET
_READY, _HOMING = Phase.READY, Phase.HOMING

# These take the platform to be still, so they wait for a change of offset.
_AT_STANDSTILL = Code.DISABLE, Code.ZERO, Code.HOME, Code.REALIGN


class Supervisor:
    """Stepped once a period with readings and commands. Gives its state, and its demands in `outputs`.

    One task at a time has the drives. A stop or a fault replaces it with the task that stops them.
    """

    def __init__(
        self,
        solver: Solver,
        limits: Limits,
        period_s: float,
        missed_cycles: int,
        abilities: Abilities,
        table: TableBuffer,
    ) -> None:
        self._resolve = partial(
            limits.resolve, period_s=period_s, missed_cycles=missed_cycles, counts=abilities.counts
        )
        self._health = Health(len(solver.rig.actuators), missed_cycles)
        self.outputs = Outputs(self._health, self._resolve(solver.rig))
        self._monitor = Monitor(self._health, self.outputs)
        self._procedures = Procedures(self._health, self.outputs, period_s)
        self._commands = Commands(solver, period_s, abilities, self._health, self._procedures, table)
        self._monitor.fit(self._commands.planner.groups)
        self._streams = not abilities.point_to_point
        self._offset = Offset(self._health, self.outputs, self._procedures, period_s, self._streams)
        self._offset.fit(self._commands.planner)

        self.fault, self.fault_subject = Cause.NONE, 0  # the first, while it is latched
        self.notice, self.notice_subject = Cause.NONE, 0  # why only recovery is allowed, or a stream lags
        self.in_position, self.motion_sequence = False, 0  # and the command that it is about
        self.new_zero: tuple[int, float] | None = None  # for one step: this reading is now this value
        self.referenced = 0  # for one step: the actuators that have just been homed or zeroed
        self.requested, self.table_time = [nan] * 6, nan  # the pose asked for, in the base frame
        self._requested_point: list[float] | None = None
        self._stops: list[Command] = []  # done once at rest
        self.phase = self._off_phase = Phase.DISABLED if abilities.motion else Phase.READ_ONLY
        self._enter(self.phase, None, None)

    @property
    def limits(self) -> Resolved:
        return self.outputs.limits

    @property
    def frames(self) -> Frames:
        return self._commands.planner.frames

    @property
    def names(self) -> Names:
        return self._commands.names

    @property
    def targets(self) -> list[float]:
        return self.outputs.sent()

    @property
    def enabled(self) -> bool:
        return self.outputs.enabled

    @property
    def at_rest(self) -> bool:
        return self._task is None and self._commands.takeover is None and not self._offset.moving()

    def use(self, solver: Solver) -> None:
        """Take a new bundle. One with another geometry may be given only while `enabled` is false."""
        if solver.rig == self._commands.planner.solver.rig:
            self._commands.planner.solver = solver
            return
        self.outputs.limits = self._resolve(solver.rig)
        self._commands.fit(solver, replace(self.frames, rotation=solver.rig.rotation))
        self._offset.fit(self._commands.planner)
        self._monitor.fit(self._commands.planner.groups)

    def start_with(self, frames: Frames) -> None:
        """Before the first step. Raises Refusal if they cannot be used."""
        self._commands.planner.require_usable(frames)
        self._commands.planner.set_frames(frames)

    def step(self, inputs: Inputs, command: Command | None = None, earlier: Sequence[Command] = ()) -> None:
        """`earlier` holds streamed targets that came in the same period. Each is answered, and superseded."""
        self._health.update(inputs)
        inputs.without_offset = self._offset.removed() if self._offset.in_use and self._task else None
        if self.outputs.enabled and (
            fault := self._monitor.check(self._needs_pose, self._task is None and not self._offset.moving())
        ):
            self._trip(fault)
        if inputs.stop:
            self._stop(Cause.STOPPED)
        if self._in_motion and not self._procedures.settling():
            if not (inputs.alive or self._offset.hopping):
                self._trip(Refusal(Cause.HEARTBEAT_LOST))
            elif self._hold_to_run and not inputs.hold:
                self._stop(Cause.HOLD_RELEASED)
        if command:
            for target in earlier:
                self._offer(target)
            self._offer(command)
        self._procedures.new_zero, self._procedures.referenced = None, 0
        if self._commands.takeover and (ready := self._commands.work_on_takeover()):
            self._supersede(Phase.MOVING, *ready)
        if self._task:
            self._work(self._task)
        if self._commands.question:
            self._commands.work_on_question()
        self._report()
        if self._offset.in_use:
            self._work_on_offset()

    def change_offset(self, command: Command) -> None:
        """After `step`, with its inputs. It is taken wherever there is a pose, and no stop is under way."""
        takes = self._needs_pose and self.phase is not Phase.STOPPING
        try:
            if not command.ended:
                self._offset.offer(
                    command, None if takes else REFUSALS[self.phase][Code.MOVE] or Cause.NO_POSE
                )
        except Refusal as reason:
            command.end(Progress.ERROR, reason)

    def _work_on_offset(self) -> None:
        offset = self._offset
        try:
            if offset.change and not self._health.inputs.offset_alive:
                offset.end(Progress.ERROR, Refusal(Cause.HEARTBEAT_LOST))
                if offset.hopping:
                    self._interrupt(Phase.STOPPING, Progress.ABORTED, Refusal(Cause.HEARTBEAT_LOST))
            offset.step(self.phase is _READY)
        except Refusal as fault:
            self._trip(fault)
        if offset.change and not self._streams and self.phase is _READY:
            hop = offset.hop()
            next(hop)
            self._enter(Phase.MOVING, hop, None)

    def trip(self, cause: Cause, subject: int = 0, limit: float = 0.0) -> None:
        """Latch a fault found outside, and stop. Unless it is a final one, it matters only while enabled."""
        self._trip(Refusal(cause, subject, limit))
        self._report()

    def _enter(self, phase: Phase, task: Task | None, command: Command | None) -> None:
        """The one place where the phase changes. `task` runs in it, on behalf of `command`."""
        if phase is not self.phase and phase not in TRANSITIONS[self.phase]:
            raise RuntimeError(f"the supervisor may not go from {self.phase.name} to {phase.name}")
        self.phase, self._task, self._command = phase, task, command
        self.state, _, self._needs_pose, self._in_motion, self._hold_to_run = RULES[phase]

    # Commands

    def _offer(self, command: Command) -> None:
        try:
            if not command.ended:
                self._take(command)
        except Refusal as reason:
            command.end(Progress.ERROR, reason)

    def _take(self, command: Command) -> None:
        """Start or finish a command, or raise Refusal and change nothing."""
        self._commands.admit(command, self.phase, self.fault_subject)
        if (self._offset.change or self._offset.moving()) and command.code in _AT_STANDSTILL:
            raise Refusal(Cause.BUSY)
        if command.code == _STOP:
            self._stop(Cause.STOPPED)
            command.progress = Progress.BUSY
            # A flood of stops must not grow the list; each commander reads only its latest.
            self._stops = [*self._stops[-15:], command]
        elif command.code == _RESET:
            self._reset(command)
        elif job := self._commands.start(command, self.phase):
            self._supersede(job[0], job[1] or self._task, command)

    def _supersede(self, phase: Phase, task: Task | None, command: Command) -> None:
        if self._command:
            self._command.end(Progress.ABORTED, Refusal(Cause.SUPERSEDED))
        self._enter(phase, task, command)

    def _reset(self, command: Command) -> None:
        self._procedures.stream_stopped = False
        if not (self.fault or self._health.inputs.faulted):
            return command.end(Progress.DONE)
        if self._command:
            raise Refusal(Cause.BUSY)
        self._health.require_drives(unfaulted=False)
        command.progress = Progress.BUSY
        self._enter(self.phase if self._task else Phase.RESETTING, self._clear(self._task), command)

    def _clear(self, stopping: Task | None) -> Task:
        yield from stopping or ()
        self._enter(Phase.RESETTING, self._task, self._command)
        yield from self._procedures.reset_drives()
        self.fault, self.fault_subject = Cause.NONE, 0
        if self.outputs.enabled and self._health.inputs.enabled == self._health.all:
            self._enter(Phase.ENABLING, self._task, self._command)
            yield from self._procedures.take_hold()
        else:
            # Torque comes back only on an explicit enable. Drives that still have it keep holding.
            self.outputs.release()

    # Stopping

    def _stop(self, cause: Cause) -> None:
        self._procedures.stream_stopped = True
        self._offset.end(Progress.ABORTED, Refusal(cause))
        self._commands.drop_takeover(Progress.ABORTED, Refusal(cause))
        if self._in_motion:
            phase = Phase.STOPPING if self._needs_pose else Phase.RECOVERY_STOPPING
            self._interrupt(phase, Progress.ABORTED, Refusal(cause))

    def _trip(self, reason: Refusal) -> None:
        if reason.cause in FINAL and self.phase not in (Phase.ENDING, Phase.ENDED):
            still = self.phase is Phase.FAULT or not self.outputs.enabled
            phase = Phase.ENDED if still else Phase.ENDING
        elif self.outputs.enabled and not self.fault:
            phase = Phase.FAULT_STOPPING
        else:
            return
        if not self.fault:
            self.fault, self.fault_subject = reason.cause, reason.subject
        self._offset.end(Progress.ERROR, reason)
        self._interrupt(phase, Progress.ERROR, reason)

    def _interrupt(self, phase: Phase, progress: Progress, reason: Refusal) -> None:
        if self._command:
            self._command.end(progress, reason)
        self._commands.drop_takeover(progress, reason)
        self._procedures.arrived = False
        task = None if phase is Phase.ENDED else self._procedures.come_to_rest(halt=bool(self.fault))
        self._enter(phase, task, None)

    # Running the task

    def _work(self, task: Task) -> None:
        try:
            if not next(task, True):
                return
            progress, reason = Progress.DONE, None
        except Refusal as refusal:
            progress, reason = Progress.ERROR, refusal
        if self._command:
            self._command.end(progress, reason)
        if reason and reason.cause not in UNLATCHED and self.outputs.enabled:
            if not self.fault:
                return self._trip(reason)
            self.outputs.demand(self._health.all, Demand.HALT)
        self._procedures.motion = None
        self._enter(self._resting_phase(), None, None)

    def _resting_phase(self) -> Phase:
        """Where a task that has ended leaves the supervisor."""
        if self.phase is Phase.ENDING:
            return Phase.ENDED
        if self.fault:
            return Phase.FAULT
        if not self.outputs.enabled:
            return self._off_phase
        # A phase that needs the pose rides out a few bad ones, and then trips. It never slips into recovery.
        if self._needs_pose or not self._recovery_reason()[0]:
            return Phase.READY
        return Phase.RECOVERY

    def _recovery_reason(self) -> tuple[Cause, int]:
        reason = self._health.recovery_reason(self._commands.strokes)
        if not reason[0]:
            halted = self._health.inputs.left_halted
            return (Cause.LEFT_HALTED, first(halted)) if halted else reason
        if reason[0] == Cause.OUTSIDE_WORKSPACE and self._health.status == Status.LEGS_DISAGREE:
            return Cause.LEGS_FIGHT, 0
        return reason

    def _report(self) -> None:
        procedures = self._procedures
        self.new_zero, self.referenced = procedures.new_zero, procedures.referenced
        self.in_position, self.motion_sequence = procedures.in_position(), procedures.sequence
        if self.phase is not _HOMING:  # Until it ends, even a sound homing has its counts in doubt.
            self.notice, self.notice_subject = self._recovery_reason()
        self._report_request()
        if self.phase is _STREAMING and (held_back := procedures.held_back()):
            self.notice, self.notice_subject = held_back.cause, held_back.subject
        if (self.phase is _RECOVERY or self.phase is _READY) and self.outputs.may_join():
            self._enter(Phase.ENABLING, procedures.take_hold(), None)  # one that was left halted has stirred
        elif self.phase is _RECOVERY and not self.notice:
            self._enter(Phase.READY, None, None)
        while self._stops and self.at_rest:
            self._stops.pop().end(Progress.DONE)

    def _report_request(self) -> None:
        motion = self._procedures.motion
        if type(motion) is Playback:
            self.requested, self.table_time = motion.requested, motion.table_time
            self._requested_point = []
            return
        self.table_time, point = nan, motion.point if motion else self._procedures.commanded
        if point is not self._requested_point:
            self.requested = self._commands.planner.workspace.base_pose(point) if point else [nan] * 6
            self._requested_point = point
