# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
"""The control cycle: read, solve, supervise, write, publish. It never logs, touches a file or waits for a lock."""

import numpy as np

from libc.math cimport NAN, fabs
from libc.stdint cimport int64_t
from posix.unistd cimport getppid

from poseloop.compiled.native cimport Tracker
from poseloop.compiled.rows cimport AnswerArrays
from poseloop_edge.actuators.actuator cimport Actuator
from poseloop_edge.actuators.bank cimport ActuatorBank
from poseloop_edge.actuators.custody cimport Custody
from poseloop_edge.control.realtime cimport Metronome
from poseloop_edge.cycle_structs cimport MAX_ACTUATORS, Order, Record
from poseloop_edge.ring cimport Ring, Word
from poseloop_edge.supervisor.health cimport Inputs
from poseloop_edge.supervisor.supervisor cimport Supervisor
from poseloop_edge.system cimport clock_ns

from poseloop.bundle import Bundle
from poseloop.errors import InputError
from poseloop.kernel import codes, layout, tracking
from poseloop.solver import Solver
from poseloop_edge.actuators.settings import millimetres
from poseloop_edge.motion.codes import FRAMES, Cause, Code, Progress, needs_frames
from poseloop_edge.motion.messages import Command, Refusal
from poseloop_edge.motion.names import name_in
from poseloop_edge.portable import drive_codes
from poseloop_edge.shared_memory import DETAILS, MAILBOX_SLOTS, REFUSAL
from poseloop_edge.trajectory.frames import Frames

cdef int STOP = Code.STOP, STREAM = Code.STREAM, DONE = Progress.DONE, ERROR = Progress.ERROR
cdef int DISAGREEMENT = layout.DISAGREEMENT - layout.WORK, STAGE_YAW = layout.STAGE_YAW - layout.WORK
cdef int OK = codes.OK
cdef int NO_DATA = codes.NO_DATA
cdef int ASTRAY = codes.ASTRAY
cdef int ASTRAY_NOTE = drive_codes.ASTRAY
cdef int DRIVE_SILENT = codes.DRIVE_SILENT
cdef int DRIVE_BAD_REPLY = codes.DRIVE_BAD_REPLY

# Far longer than any controlled stop. After it, the drives are left to their own watchdogs.
cdef int64_t PARKING_NS = 10_000_000_000
cdef int HALT_CYCLES = 20


cdef class ControlLoop:
    """Fills one record each period, and publishes it."""

    cdef Record record
    cdef readonly Metronome metronome
    cdef readonly Supervisor supervisor
    cdef ActuatorBank bank
    cdef Inputs inputs
    cdef readonly object command
    cdef Tracker tracker
    cdef object handover, frames, handing_over, refused
    cdef set unknown_frames
    cdef object names, published_names
    cdef Ring records, newest, details, refusals, orders
    cdef Word commander, heartbeat_ns, hold, stop, stops, offers, frames_unsaved
    cdef Ring offsets
    cdef Word offsetter, offset_heartbeat_ns
    cdef object offset_change
    cdef int64_t seen_offsetter
    cdef const double[::1] q_view
    cdef int64_t window_ns, silence_ns, watchdog_ns
    cdef int64_t seen_commander, seen_stops, seen_offers, last_start_ns
    cdef bint details_due
    cdef bint was_near  # the last pose was in the travel, or not far outside
    cdef double middle[6]
    cdef double far[6]
    cdef object exit_cause

    def __init__(self, site, solver, bank, shared):
        self.metronome = Metronome(round(site.period_ms * 1e6), bank.bus.window_ns)
        self.silence_ns = round(site.heartbeat_ms * 1e6)
        self.watchdog_ns = round(site.watchdog_ms * 1e6)

        self.bank, self.window_ns, self.q_view = bank, bank.bus.window_ns, bank.q
        self.use(solver)
        self.supervisor = Supervisor(solver, site.limits, site.period_s, site.missed_cycles, bank.abilities, shared.table)
        bank.fit(solver.rig.strokes, self.supervisor.limits)
        self.inputs = Inputs()
        self.command = Command(0)

        self.records, self.details, self.orders = shared.records, shared.details, shared.orders
        self.newest = shared.newest
        self.records.populate()
        self.commander, self.heartbeat_ns = shared.commander, shared.heartbeat_ns
        self.hold, self.stop, self.stops = shared.hold, shared.stop, shared.stops
        self.handover, self.offers = shared.handover, shared.handover.offers
        self.refusals, self.frames_unsaved = shared.refusals, shared.frames_unsaved
        self.offsets, self.offsetter = shared.offsets.orders, shared.offsets.commander
        self.offset_heartbeat_ns = shared.offsets.heartbeat_ns
        self.restore_frames(solver.rig.rotation)
        self.names = shared.names
        self.published_names = self.supervisor.names.table = np.asarray(self.names.latest())
        for i in range(MAX_ACTUATORS):
            self.record.q[i] = self.record.targets[i] = NAN

    def shut_down(self):
        """Have `run` stop the motion and return. A signal handler may call this."""
        self.exit_cause = Cause.SHUTDOWN

    def run(self, int service_pid):
        """Cycle until told to shut down or the service dies, and then until the drives hold."""
        try:
            self.cycle_until_parked(service_pid)
        except Exception:
            # Left alone, a homing or point-to-point drive would go on, and any other would stay armed.
            self.halt_drives()
            raise

    cdef halt_drives(self):
        """The last resort, which needs only the actuators."""
        self.bank.halt()
        for _ in range(HALT_CYCLES):
            if not any([actuator.under_way for actuator in self.bank.actuators]):
                break
            self.bank.read(self.metronome.wait() + self.window_ns)
            for actuator in self.bank.actuators:
                actuator.repeat_failed()

    cdef cycle_until_parked(self, int service_pid):
        while self.exit_cause is None:
            self.step()
            if getppid() != service_pid:
                self.exit_cause = Cause.SERVICE_LOST
        self.supervisor.trip(self.exit_cause)
        cdef int64_t give_up_ns = clock_ns() + PARKING_NS
        self.step()
        while not (self.supervisor.at_rest and self.bank.acknowledged) and clock_ns() < give_up_ns:
            self.step()

    cpdef step(self):
        """Wait for the next period, and run its cycle."""
        cdef int64_t start_ns = self.metronome.wait()
        if self.last_start_ns and start_ns - self.last_start_ns > self.watchdog_ns:
            # The drives have halted by now. Targets must not carry on from where they were.
            self.supervisor.trip(Cause.LOOP_STALLED)
        self.last_start_ns = start_ns
        self.read(start_ns)
        self.solve()
        self.supervise()
        self.hear_offset()
        self.write()
        self.withhold_if_overdue()
        self.publish(start_ns)
        if self.offers.get() != self.seen_offers:
            self.take_bundle()

    cdef read(self, int64_t start_ns):
        cdef Record* record = &self.record
        cdef Actuator actuator
        # From the real start, so that a late wake-up is not blamed on the drives.
        record.status = self.bank.read(start_ns + self.window_ns)
        record.time_ns, record.culprit = self.bank.sample.time_ns, self.bank.sample.culprit + 1
        record.missed_reads += record.status == DRIVE_SILENT or record.status == DRIVE_BAD_REPLY
        for i in range(self.q_view.shape[0]):
            actuator = self.bank.actuators[i]
            record.q[i] = self.q_view[i]
            record.drive_status[i], record.drive_flags[i] = actuator.position.status, actuator.flags()

    cdef solve(self):
        """Only readings that are all fresh and trusted give a pose."""
        cdef Record* record = &self.record
        if record.status == OK and self.bank.astray:
            record.status = ASTRAY
        if record.status != OK:
            # Across a mere gap the platform is still followed, which matters if it is outside the workspace.
            if self.bank.suspect or self.bank.homed != (1 << self.q_view.shape[0]) - 1:
                self.lose_track()
            self.void_pose()
        else:
            self.track()
            self.bank.astray = record.status == ASTRAY
            if record.status == OK:
                self.was_near = True
            else:
                self.follow_out()

    cdef void track(self) noexcept:
        cdef Record* record = &self.record
        cdef unsigned char status, iterations
        cdef double residual, error_bound
        cdef double[4] notes = [0, 0, 0, 0]
        cdef AnswerArrays answer = AnswerArrays(
            &record.pose[0], &status, &iterations, &residual, &error_bound, &notes[0], self.tracker.with_notes)
        self.tracker.track(&self.q_view[0], 1, &answer)
        record.status, record.iterations, record.residual = status, iterations, residual
        record.error_bound = error_bound + self.bank.pose_doubt
        record.disagreement, record.stage_yaw = notes[DISAGREEMENT], notes[STAGE_YAW]

    cdef follow_out(self):
        """A tracker waits to tell a platform that has left from a bad sample or two. These have been judged."""
        cdef bint near = True
        for i in range(6):
            near &= fabs(self.record.pose[i] - self.middle[i]) <= self.far[i]
        if self.was_near and not near:
            self.bank.astray |= self.record.pose[0] != self.record.pose[0]
            for _ in range(round(tracking.SEEN_OUTSIDE - tracking.FOLLOWED_OUTSIDE)):
                self.tracker.step(self.bank.q)
        self.was_near = near

    cdef lose_track(self):
        self.tracker.reset()
        self.was_near = False

    cdef void void_pose(self) noexcept:
        self.record.pose = [NAN, NAN, NAN, NAN, NAN, NAN]
        self.record.residual = self.record.error_bound = NAN
        self.record.iterations = 0

    cdef withhold_if_overdue(self):
        """A count that may be frozen gives no pose. That is no fault yet, so the supervisor has not been told."""
        cdef Record* record = &self.record
        cdef Py_ssize_t i
        for i in range(self.q_view.shape[0]):
            if (<Actuator>self.bank.actuators[i]).course.overdue and record.drive_status[i] == OK:
                record.drive_status[i] = NO_DATA
                if record.status == OK:
                    record.status, record.culprit = NO_DATA, i + 1
                    self.void_pose()

    cdef supervise(self):
        cdef Inputs inputs = self.inputs
        cdef ActuatorBank bank = self.bank
        if bank.corrected:
            inputs.q = [(<Actuator>actuator).q for actuator in bank.actuators]
            inputs.taking_up = bank.taking_up
            inputs.unsided = self.record.side_unknown = bank.unsided
        else:
            inputs.q = [self.q_view[i] for i in range(self.q_view.shape[0])]
        inputs.pose, inputs.status = self.record.pose, self.record.status
        inputs.due, inputs.sampled = self.metronome.due_ns * 1e-9, self.record.time_ns * 1e-9
        inputs.fresh, inputs.enabled, inputs.armed = bank.fresh, bank.enabled, bank.armed
        inputs.faulted, inputs.homed, inputs.suspect = bank.faulted, bank.homed, bank.suspect
        inputs.doubts, inputs.stuck, inputs.left_halted = bank.first_doubts, bank.stuck, bank.left_halted
        inputs.unready = bank.unready
        commands = self.hear_commander()
        if not commands:
            return self.supervisor.step(inputs)
        self.command, self.details_due = commands.pop(), True
        self.supervisor.step(inputs, self.command, commands)
        if self.command.progress == Progress.DONE:
            self.unknown_frames.discard(self.command.code)
            if self.command.code == Code.USE_FRAMES:
                self.unknown_frames.clear()
        for command in commands:
            if command.progress == Progress.ERROR:
                self.publish_refusal(command)
                if self.command.ended:
                    self.refused = self.command  # a period tells only of its first
                break

    cdef list hear_commander(self):
        """Put the commander's levels in the inputs. Returns any streamed targets, and at most one other command."""
        cdef Order order
        # The mailbox first: the levels read after it are then at least as new as any order in it.
        cdef int64_t posted = self.orders.count.get()
        cdef int64_t commander = self.commander.get(), stops = self.stops.get(), now = clock_ns()
        cdef int64_t heartbeat_ns = self.heartbeat_ns.get()
        # A new commander's heartbeat must not keep the last one's motion going.
        cdef bint same_commander = commander == self.seen_commander
        cdef bint alive = same_commander and heartbeat_ns != 0 and now - heartbeat_ns < self.silence_ns
        cdef bint stop = self.stop.get() or stops != self.seen_stops
        cdef list commands = []
        while same_commander and self.record.commands_taken < posted:
            self.orders.copy_to(self.record.commands_taken, &order)
            self.record.commands_taken += 1
            alive &= order.commander == commander
            stop |= order.stops != stops
            commands.append(self.command_of(&order, now))
            if order.code != STREAM:
                break
        self.seen_commander, self.seen_stops = commander, stops
        self.record.stop_held = self.inputs.stop = stop
        self.inputs.now, self.inputs.alive, self.inputs.hold = now * 1e-9, alive, alive and self.hold.get() != 0
        self.details_due = False
        return commands

    cdef hear_offset(self):
        """Pass on the newest change of the pose offset. The heartbeat that goes with it counts from the next step."""
        cdef Order order
        cdef int64_t posted = self.offsets.count.get()
        if not posted:
            return
        cdef int64_t offsetter = self.offsetter.get(), heartbeat_ns = self.offset_heartbeat_ns.get(), now = clock_ns()
        # The first change of all finds no earlier client whose change could be kept going.
        cdef bint same = offsetter == self.seen_offsetter or self.offset_change is None
        self.seen_offsetter = offsetter
        self.inputs.offset_alive = same and heartbeat_ns != 0 and now - heartbeat_ns < self.silence_ns
        if same and self.record.offsets_taken < posted:
            self.offsets.copy_to(posted - 1, &order)
            self.record.offsets_taken, self.record.offset_progress = posted, Progress.NONE
            change = self.offset_change = Command(order.code, order.values, order.sequence)
            if order.stops != self.stops.get():
                change.end(Progress.ERROR, Refusal(Cause.STOP_HELD))
            elif now - order.arrived_ns > self.watchdog_ns or order.commander != offsetter:
                change.end(Progress.ERROR, Refusal(Cause.TOO_LATE))
            self.supervisor.change_offset(change)

    cdef command_of(self, Order* order, int64_t now):
        """It has already ended if it is too old, or might be meant in other frames."""
        command = Command(order.code, order.values, order.sequence, order.actuator, order.speed)
        command.axes, command.speeds, command.blend = order.axes, (order.linear_speed, order.turn_speed), order.blend != 0
        if order.name[0]:
            command.name = name_in(order.name)
        if order.code != STOP and now - order.arrived_ns > self.watchdog_ns + MAILBOX_SLOTS * self.metronome.period_ns:
            # It waited out a stall of either process, and whoever sent it may long since have given up.
            stalled = self.supervisor.fault == Cause.LOOP_STALLED
            command.end(Progress.ERROR, Refusal(Cause.LOOP_STALLED if stalled else Cause.TOO_LATE))
        elif (self.unknown_frames or self.frames_unsaved.get()) and needs_frames(order.code):
            command.end(Progress.ERROR, Refusal(Cause.FRAME_UNKNOWN if self.unknown_frames else Cause.NOT_SAVED))
        return command

    cdef write(self):
        """Queue what the supervisor asks for. It goes out with the next period's read."""
        cdef Supervisor supervisor = self.supervisor
        if supervisor.referenced:
            self.bank.reference(supervisor.referenced, supervisor.new_zero)
            self.lose_track()
            self.details_due = True
        if <int>supervisor.fault != self.record.fault:
            self.bank.note_fault(supervisor.fault, supervisor.fault_subject)
        self.details_due |= self.bank.zeros_changed
        try:
            self.bank.write(supervisor.outputs.demands, supervisor.outputs.sent(), supervisor.outputs.hop)
        except Refusal as refusal:
            supervisor.trip(refusal.cause, refusal.subject, refusal.limit)

    cdef publish(self, int64_t start_ns):
        cdef Record* record = &self.record
        cdef Supervisor supervisor = self.supervisor
        cdef Custody custody
        command = self.command
        cdef int progress = command.progress
        if self.details_due or progress != record.progress or supervisor.frames is not self.frames:
            self.publish_details()
            record.sequence, record.progress = command.sequence, progress
            record.cause, record.subject, record.limit = command.cause, command.subject, command.limit
            if progress == ERROR and command is not self.refused:
                self.publish_refusal(command)
                self.refused = command
        record.state, record.at_rest = supervisor.state, supervisor.at_rest
        record.fault, record.fault_subject = supervisor.fault, supervisor.fault_subject
        record.notice, record.notice_subject = supervisor.notice, supervisor.notice_subject
        record.in_position, record.motion_sequence = supervisor.in_position, supervisor.motion_sequence
        for i in range(self.q_view.shape[0]):
            record.targets[i] = supervisor.outputs.sent()[i] if (<Actuator>self.bank.actuators[i]).guard.armed else NAN
            custody = (<Actuator>self.bank.actuators[i]).custody
            record.drive_counts[i], record.drive_identities[i] = custody.count, custody.identity
            record.drive_notes[i] = custody.notes() | (ASTRAY_NOTE if self.bank.astray else 0)
        record.requested, record.table_time = supervisor.requested, supervisor.table_time
        if (change := self.offset_change) is not None:
            record.offset = supervisor.outputs.offset
            if record.offset_progress < DONE:
                record.offset_progress, record.offset_cause = change.progress, change.cause
                record.offset_subject, record.offset_limit = change.subject, change.limit
        record.cycle += 1
        record.missed_periods = self.metronome.missed
        record.late_us = (start_ns - self.metronome.due_ns) * 1e-3
        record.cycle_us = (clock_ns() - start_ns) * 1e-3
        record.cycle_max_us = max(record.cycle_max_us, record.cycle_us)
        self.newest.push_from(record)
        self.records.push_from(record)

    cdef publish_details(self):
        if self.supervisor.names.table is not self.published_names:
            self.published_names = self.supervisor.names.table
            self.names.push(self.published_names)
        frames = self.frames = self.supervisor.frames
        known = [NAN if code in self.unknown_frames else getattr(frames, name) for name, code in FRAMES.items()]
        answer = (*self.command.answer, *[NAN] * 12)[:12]
        zeros = (*self.bank.zeros, NAN, NAN)[:MAX_ACTUATORS]
        self.details.push(np.array((answer, *known, zeros), DETAILS))

    cdef publish_refusal(self, command):
        self.refusals.push(np.array((command.sequence, command.cause, command.subject, command.limit), REFUSAL))

    cdef restore_frames(self, rotation):
        """The commands that would set the frames which are not known are kept in `unknown_frames`."""
        saved = self.details.latest()
        known = {name: tuple(saved[name].tolist()) for name in FRAMES if not np.isnan(saved[name][0])}
        try:
            self.supervisor.start_with(Frames(rotation, **known))
        except Refusal:
            known = {}
        self.unknown_frames = {code for name, code in FRAMES.items() if name not in known}

    cdef take_bundle(self):
        """One stage a period, so that none takes long."""
        if self.handing_over is None:
            self.handing_over = self.handover_stages()
        refusal = next(self.handing_over)
        if refusal is not None:
            self.handing_over, self.seen_offers = None, self.offers.get()
            self.handover.answer(refusal)

    def handover_stages(self):
        data, new_geometry = self.handover.offered()
        bundle = Bundle.from_bytes(data, "the new bundle")
        yield
        solver = Solver(bundle)
        try:
            self.bank.require_fit(solver.rig.strokes)
        except InputError as error:
            yield str(error)
        yield
        if new_geometry and self.supervisor.enabled:
            yield "the new bundle has another geometry; reset any fault, disable the drives, and deploy again"
        self.supervisor.use(solver)
        if new_geometry:
            self.bank.fit(solver.rig.strokes, self.supervisor.limits, millimetres(solver.rig))
        self.use(solver)
        yield  # a cycle on the new bundle is published before the service hears of it
        yield ""

    cdef use(self, solver):
        self.tracker, bounds = solver.tracker(), solver.rig.bounds
        self.middle, self.far = bounds.mean(axis=1), tracking.FAR_OUTSIDE * np.ptp(bounds, axis=1) / 2
        self.record.bundle_id = solver.bundle.id
