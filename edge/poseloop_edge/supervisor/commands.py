"""Each command's own conditions, and the phase and task that it asks for. It changes no phase itself."""

import math
from collections.abc import Callable

from poseloop import Solver, Status
from poseloop_edge.motion.codes import NAMING, Cause, Code, Progress
from poseloop_edge.motion.limits import SLACK_WINDOWS
from poseloop_edge.motion.messages import Abilities, Command, Refusal, Vector, first
from poseloop_edge.motion.names import NameKind, Names
from poseloop_edge.supervisor.health import Health
from poseloop_edge.supervisor.outputs import Task
from poseloop_edge.supervisor.playing import Playing
from poseloop_edge.supervisor.procedures import Procedures
from poseloop_edge.supervisor.states import MOTIONS, REFUSALS, STRAIGHT_MOVES, Phase
from poseloop_edge.supervisor.takeover import Takeover
from poseloop_edge.trajectory.coupling import with_partners
from poseloop_edge.trajectory.frames import Frames
from poseloop_edge.trajectory.paths import A_PERIOD_US, Check, spread
from poseloop_edge.trajectory.planner import Planner
from poseloop_edge.trajectory.points import point_at
from poseloop_edge.trajectory.stream import Stream
from poseloop_edge.trajectory.table_buffer import TableBuffer, TableFindings

# The phase to enter and its task, where no task means the one that is running. None needs neither.
Job = tuple[Phase, Task | None] | None

_SLOWEST_FRACTION = 1e-4
_ALL_AXES = 0b111111

# Statuses whose pose fits the readings, so that a move can start from it without a jump.
_HAS_POSE = (Status.OK, Status.OUT_OF_TRAVEL, Status.OUT_OF_STROKE)


class Commands:
    """`admit` and `start` raise Refusal, and then have changed nothing. STOP and RESET are the supervisor's."""

    def __init__(
        self,
        solver: Solver,
        period_s: float,
        abilities: Abilities,
        health: Health,
        procedures: Procedures,
        table: TableBuffer,
    ) -> None:
        self._period, self._abilities, self._table = period_s, abilities, table
        self._health, self._procedures, self._outputs = health, procedures, procedures.outputs
        self.question: tuple[Command, Task] | None = None  # is answered beside whatever else goes on
        self.takeover: Takeover | None = None  # a move that is being checked while another runs
        self.names = Names()
        self._heading: list[float] | None = None  # the work pose that the last move was for; None after a jog
        self.fit(solver, Frames(solver.rig.rotation))

    def fit(self, solver: Solver, frames: Frames) -> None:
        """Rebuild all that follows from the geometry and the limits."""
        self.strokes = solver.rig.strokes.tolist()
        self.planner = Planner(solver, self._outputs.limits, self._period, self._abilities)
        self.planner.set_frames(frames)
        self._playing = Playing(self._table, self.planner, self._health, self._procedures, self._period)
        self.names.fit(solver.rig)
        self._drop_question()

    def admit(self, command: Command, phase: Phase, fault_subject: int) -> None:
        """Check the parameters, the phase's row of the table, and the commander's leave to move."""
        code, inputs = command.code, self._health.inputs
        refusal = REFUSALS[phase].get(code, Cause.UNKNOWN_COMMAND)
        if code in _HANDLERS or code == Code.RESET:  # no stray parameter may hold up a stop
            self._check_parameters(command)
        if command.blend and phase is Phase.MOVING and code in STRAIGHT_MOVES and self._heading:
            refusal = Cause.BUSY if self._abilities.point_to_point else None
        if streamed := code == Code.STREAM:
            self._procedures.hear_stream()
        # BUSY is the last reason to be given: where there is another, waiting would not help.
        if code in MOTIONS and (not refusal or refusal is Cause.BUSY):
            if inputs.stop:
                refusal = Cause.STOP_HELD
            elif not inputs.alive:
                refusal = Cause.NO_HEARTBEAT
            elif streamed and self._abilities.point_to_point:
                refusal = Cause.CANNOT_STREAM
            elif streamed and self._procedures.stream_stopped:
                refusal = Cause.STREAM_STOPPED
        if refusal:
            raise Refusal(refusal, fault_subject if refusal is Cause.FAULT_LATCHED else 0)

    def start(self, command: Command, phase: Phase) -> Job:
        """Finish an admitted command at once, or say what will carry it out."""
        job = _HANDLERS[command.code](self, command, phase)
        if job:
            self.drop_takeover(Progress.ABORTED, Refusal(Cause.SUPERSEDED))
        if not command.ended:
            command.progress = Progress.BUSY
        return job

    def drop_takeover(self, progress: Progress, reason: Refusal) -> None:
        if self.takeover:
            self.takeover.command.end(progress, reason)
        self.takeover = None

    def _check_parameters(self, command: Command) -> None:
        command.values = [*map(float, command.values), *[0.0] * (6 - len(command.values))]
        command.speed = command.speed or 1.0
        if len(command.values) > 6 or not sum(map(abs, command.values)) < 1e100:  # NaN too
            raise Refusal(Cause.BAD_PARAMETER)
        if not _SLOWEST_FRACTION <= command.speed <= 1:
            raise Refusal(Cause.BAD_PARAMETER)
        if command.axes > _ALL_AXES or not all(
            not speed or 1e-9 <= speed < 1e100 for speed in command.speeds
        ):
            raise Refusal(Cause.BAD_PARAMETER)
        least = _LEAST_ACTUATOR.get(command.code)
        if least is not None and not least <= command.actuator <= len(self.strokes):
            raise Refusal(Cause.BAD_PARAMETER, 0, len(self.strokes))

    def _require_hold(self) -> None:
        if not self._health.inputs.hold:
            raise Refusal(Cause.HOLD_NEEDED)

    def _require_running(self, mask: int) -> None:
        """One whose count has only just changed is about to follow targets again."""
        self._health.require_none_halted(mask)
        if mask & ~self._outputs.running:
            raise Refusal(Cause.BUSY)

    def _start_point(self, phase: Phase) -> list[float]:
        """The point that the next move starts from. The commanded one, so that steps add up without noise."""
        health = self._health
        if self._procedures.commanded and phase in (Phase.READY, Phase.RECOVERY):
            return self._procedures.commanded
        if health.referenced != health.all or health.lost:
            raise Refusal(*health.recovery_reason(self.strokes))
        if health.status == Status.LEGS_DISAGREE:
            raise Refusal(Cause.LEGS_FIGHT)
        if health.status not in _HAS_POSE or not all(map(math.isfinite, health.pose)):
            raise Refusal(Cause.NO_POSE)
        if self._outputs.shifted is None:
            return self.planner.point_of(health.pose, health.q)
        return self.planner.point_of(
            [a - b for a, b in zip(health.pose, self._outputs.offset, strict=True)], health.q
        )

    def _enable(self, command: Command, phase: Phase) -> Job:
        if phase is not Phase.DISABLED:
            self._procedures.require_torque()
            command.end(Progress.DONE)
            return None
        self._health.require_drives()
        return Phase.ENABLING, self._procedures.take_hold()

    def _disable(self, command: Command, phase: Phase) -> Job:
        self._health.require_drives(unfaulted=False)
        if unable := self._health.all & ~self._abilities.can_disable:
            raise Refusal(Cause.CANNOT_DISABLE, first(unable))
        return Phase.DISABLING, self._procedures.switch_off()

    def _move(self, command: Command, phase: Phase) -> Job:
        """A straight move, or a jog, which needs no pose."""
        planner, held, recovery = self.planner, self._outputs.targets, phase is Phase.RECOVERY
        if command.code == Code.JOG:
            index, pose = command.actuator - 1, None
            self._require_running(with_partners(planner.groups, 1 << index))
            check = planner.jog(held, index, command.values[0], command.speed, recovery, self._measured())
        else:
            self._require_running(self._health.all)
            start = self._start_point(Phase.READY if phase is Phase.MOVING else phase)
            pose = self._target(command, self._heading_for(phase) or start[:6])
            if self._procedures.motion:
                self.drop_takeover(Progress.ABORTED, Refusal(Cause.SUPERSEDED))
                self.takeover = Takeover(command, pose, planner, self._procedures, self._period)
                return None
            check = planner.move(start, pose, held, command.speed, recovery, command.speeds)
        if recovery:
            self._require_hold()
        self._heading = pose
        return Phase.RECOVERING if recovery else Phase.MOVING, self._procedures.carry_out(command, check)

    def _heading_for(self, phase: Phase) -> list[float] | None:
        """The target of the newest move that has been neither finished nor refused."""
        return self.takeover.pose if self.takeover else self._heading if phase is Phase.MOVING else None

    def _target(self, command: Command, last: Vector) -> list[float]:
        """The work pose that a command means, after a move to `last`."""
        planner, code = self.planner, command.code
        if code in (Code.MOVE_BY, Code.MOVE_BY_TOOL):
            return planner.frames.moved(last, command.values, in_tool=code == Code.MOVE_BY_TOOL)
        if code == Code.MOVE_TO:
            return planner.near_home(
                planner.frames.to_work(self.names.values(NameKind.POSE, command.name)[:6])
            )
        return self._with_axes(command.values, command.axes, last)

    def _with_axes(self, values: Vector, axes: int, last: Vector) -> list[float]:
        pose, axes = self.planner.near_home(values), axes or _ALL_AXES
        return [new if axes >> i & 1 else last[i] for i, new in enumerate(pose)]

    def work_on_takeover(self) -> tuple[Task, Command] | None:
        """Gives the move's task in the period in which that must replace the running one."""
        if not (takeover := self.takeover):
            return None
        try:
            if not self._health.inputs.alive:
                raise Refusal(Cause.NO_HEARTBEAT)
            if task := takeover.work():
                self.takeover, self._heading = None, takeover.pose
                return task, takeover.command
        except Refusal as reason:
            self.drop_takeover(Progress.ERROR, reason)
        return None

    def _measured(self) -> int:
        """The actuators whose counts have kept their reference, though one may not have followed."""
        inputs = self._health.inputs
        return self._health.referenced | inputs.stuck & inputs.homed

    def _realign(self, command: Command, phase: Phase) -> Job:
        """Move the actuator that is named, or else those that did not follow, or else all that are coupled."""
        health, outputs = self._health, self._outputs
        coupled = sum(group.mask for group in self.planner.groups)
        behind = coupled & ~health.referenced
        movers = coupled & 1 << command.actuator - 1 if command.actuator else behind or coupled
        if not movers:
            raise Refusal(Cause.NOT_COUPLED, command.actuator)
        if coupled & ~self._measured():
            raise Refusal(*health.recovery_reason(self.strokes))
        self._require_running(coupled)
        self._require_hold()
        if phase is Phase.READY:  # they agree
            command.end(Progress.DONE)
            return None
        check = self.planner.realign(outputs.targets, movers, command.speed, health.referenced)
        return Phase.RECOVERING, self._procedures.carry_out(command, check)

    def _stream(self, command: Command, phase: Phase) -> Job:
        procedures, pose = self._procedures, self.planner.near_home(command.values)
        if isinstance(procedures.motion, Stream):
            procedures.motion.follow(pose)
            procedures.set_out(command)
            return phase, None
        start = self._start_point(phase)
        if procedures.in_position() and pose == start[:6]:
            procedures.sequence = command.sequence
            command.end(Progress.DONE)
            return None
        stream = self.planner.stream(start, self._outputs.targets)
        stream.follow(pose)
        procedures.set_out(command)
        return Phase.STREAMING, procedures.track(stream)

    def _play(self, command: Command, phase: Phase) -> Job:
        """A table is read by one command at a time, so each of these ends a check that is under way."""
        reaching = command.code == Code.REACH_TABLE
        checking = reaching or command.code == Code.CHECK_TABLE
        if self._abilities.point_to_point and not reaching:
            raise Refusal(Cause.CANNOT_STREAM)
        if phase is Phase.PLAYING or not (checking or phase is Phase.READY):
            raise Refusal(Cause.BUSY)
        start, playing = self._start_point(phase), self._playing
        self._drop_question()
        if checking:
            check = (self._reach_rows if reaching else playing.check)(command, start)
            self.question = command, self._answer(command, check)
            return None
        return Phase.PLAYING, (playing.play if command.code == Code.PLAY else playing.track)(command, start)

    def _home(self, command: Command, phase: Phase) -> Job:
        groups = self.planner.groups
        mask = with_partners(groups, 1 << command.actuator - 1) if command.actuator else self._health.all
        self._require_hold()
        if unable := mask & ~self._abilities.can_home:
            raise Refusal(Cause.CANNOT_HOME, first(unable))
        # A coupled one would run on unseen while the others wait, so it is homed only for want of a reference.
        blind = sum(group.mask for group in groups) & self._health.inputs.homed
        self._health.require_none_halted(mask & (blind | ~self._outputs.powered))
        if mask & ~self._outputs.powered:
            raise Refusal(Cause.BUSY)
        self._procedures.set_out(command)
        return Phase.HOMING, self._procedures.find_reference(mask, groups)

    def _zero(self, command: Command, phase: Phase) -> Job:
        index, value, health = command.actuator - 1, command.values[0], self._health
        if health.lost >> index & 1:
            raise Refusal(Cause.DRIVE_LOST, command.actuator)
        if health.inputs.left_halted >> index & 1:
            # It can only be confirmed: a zero set on a frozen count would be wrong once that thawed.
            if abs(value - health.q[index]) > SLACK_WINDOWS * self._outputs.limits.in_position[index]:
                raise Refusal(Cause.LEFT_HALTED, command.actuator)
            return Phase.ZEROING, self._procedures.set_zero(index, health.q[index], needs_side=False)
        if (self._abilities.reports_homed & ~health.inputs.homed) >> index & 1:
            # Homing would later move count 0 from under this zero.
            raise Refusal(Cause.NOT_HOMED, command.actuator)
        # A leg that is coupled may be unable to move before it has a zero. The rig bounds its backlash.
        needs_side = not any(index in group.weights for group in self.planner.groups)
        if needs_side and health.inputs.unsided >> index & 1:
            raise Refusal(Cause.SIDE_UNKNOWN, command.actuator)
        low, high = self.strokes[index]
        if not low <= value <= high:
            raise Refusal(Cause.STROKE, command.actuator, low if value < low else high)
        return Phase.ZEROING, self._procedures.set_zero(index, value, needs_side)

    def _set_frame(self, command: Command, phase: Phase) -> Job:
        old, values = self.planner.frames, tuple(command.values)
        pivot = values[:3] if command.code == Code.SET_PIVOT else old.pivot
        work = values if command.code == Code.SET_WORK else old.work
        tool = values if command.code == Code.SET_TOOL else old.tool
        if command.code == Code.USE_FRAMES:
            saved = tuple(self.names.values(NameKind.FRAMES, command.name))
            pivot, work, tool = saved[:3], saved[3:9], saved[9:]
        frames = Frames(old.rotation, pivot, work, tool)
        self.planner.require_usable(frames)
        self.planner.set_frames(frames)
        if commanded := self._procedures.commanded:
            self._procedures.commanded = self.planner.point_of(
                old.to_base(commanded[:6]), self._outputs.targets
            )
        self._drop_question()
        self.drop_takeover(Progress.ABORTED, Refusal(Cause.SUPERSEDED))
        command.end(Progress.DONE)
        return None

    def _name(self, command: Command, phase: Phase) -> Job:
        code, frames = command.code, self.planner.frames
        if code == Code.SAVE_FRAMES:
            self.names.save(NameKind.FRAMES, command.name, [*frames.pivot, *frames.work, *frames.tool])
        elif code in (Code.SAVE_POSE, Code.SAVE_HERE):
            pose = command.values if code == Code.SAVE_POSE else self._start_point(phase)[:6]
            self.names.save(NameKind.POSE, command.name, frames.to_base(pose))
        else:
            self.names.forget(NameKind.POSE if code == Code.FORGET_POSE else NameKind.FRAMES, command.name)
        command.end(Progress.DONE)
        return None

    def _ask(self, command: Command, phase: Phase) -> Job:
        start = self._start_point(phase)
        if command.code == Code.TRAVEL:
            check = self.planner.travel(start)
        else:
            check = self._reach(start, self._target(command, start[:6]))
        self._drop_question()
        self.question = command, self._answer(command, check)
        return None

    def _reach(self, start: Vector, pose: Vector) -> Check[list[float]]:
        return self.planner.reach(start, pose, self._health.status != Status.OK)

    def _reach_rows(self, command: Command, point: list[float]) -> Check[list[float]]:
        """Each move starts where the last would end. The rows are checked as they come."""
        table, row = self._table, 0
        table.report(TableFindings())
        try:
            for values in table.poses():
                if values is None:
                    yield A_PERIOD_US
                    continue
                pose = self._with_axes(values, command.axes, point)
                q = yield from self._reach(point, pose)
                point, row = point_at(self.planner.solver.rig, pose, q), row + 1
        except Refusal:
            table.report(TableFindings(refused_row=row))
            raise
        return []

    def _answer(self, command: Command, check: Check[list[float]]) -> Task:
        try:
            command.answer = tuple((yield from spread(check, self._period)))
            command.end(Progress.DONE)
        except Refusal as reason:
            command.end(Progress.ERROR, reason)

    def work_on_question(self) -> None:
        if self.question and next(self.question[1], True):
            self.question = None

    def _drop_question(self) -> None:
        if self.question:
            self.question[0].end(Progress.ABORTED, Refusal(Cause.SUPERSEDED))
        self.question = None


_LEAST_ACTUATOR: dict[int, int] = {
    Code.JOG: 1,
    Code.ZERO: 1,
    Code.HOME: 0,
    Code.REALIGN: 0,
}  # the others ignore it

_HANDLERS: dict[int, Callable[[Commands, Command, Phase], Job]] = {
    Code.ENABLE: Commands._enable,
    Code.DISABLE: Commands._disable,
    Code.STREAM: Commands._stream,
    Code.HOME: Commands._home,
    Code.ZERO: Commands._zero,
    Code.REALIGN: Commands._realign,
    **dict.fromkeys((*STRAIGHT_MOVES, Code.JOG), Commands._move),
    **dict.fromkeys((Code.SET_PIVOT, Code.SET_WORK, Code.SET_TOOL, Code.USE_FRAMES), Commands._set_frame),
    **dict.fromkeys(NAMING, Commands._name),
    **dict.fromkeys((Code.REACH_TABLE, Code.CHECK_TABLE, Code.PLAY, Code.TRACK), Commands._play),
    **dict.fromkeys((Code.REACH, Code.TRAVEL), Commands._ask),
}
