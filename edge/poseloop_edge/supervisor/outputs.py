# cython: annotation_typing=False
"""What the drives are asked to do, and waiting for them to do it."""

from collections.abc import Callable, Iterator

import cython

from poseloop_edge.motion.codes import Cause, Demand
from poseloop_edge.motion.limits import Resolved
from poseloop_edge.motion.messages import Refusal, first
from poseloop_edge.trajectory.hops import Hop

if not cython.compiled:
    from poseloop_edge.motion.masks import beyond
    from poseloop_edge.supervisor.health import Health

# A procedure that takes several periods. It yields once for each, and raises Refusal if it fails.
Task = Iterator[None]

# One period to send a demand, one to act on it, and one to read the effect.
ROUND_TRIP = 3


class Outputs:
    """The supervisor's outputs. A target means something only while its drive's demand is RUN.

    A drive that is `left_halted` is given no target. Giving it torque takes one, so it may be left without.
    """

    def __init__(self, health: Health, limits: Resolved) -> None:
        self._health, self.limits = health, limits
        self.demands = [Demand.NONE] * len(health.q)  # a new list whenever one changes
        self.targets = list(health.q)  # likewise
        self.offset = [0.0] * 6  # of the pose, as it is applied now
        self.shifted: list[float] | None = None  # the targets with that added, unless they hold it already
        self.trailing: list[float] | None = None  # in place of the in-position windows, while it changes
        self.hop: Hop | None = None  # the point-to-point run under way
        self.reached = False  # every actuator is within its window of its target
        self.enabled = False  # from `engage` to `release`: the drives are ours to hold and to watch
        self.powered = 0  # the drives that have confirmed torque
        self.running = 0  # the drives that have confirmed that they follow targets

    def sent(self) -> list[float]:
        """The set-points that the drives get."""
        return self.targets if self.shifted is None else self.shifted

    def fold(self) -> None:
        """From now on the targets hold the offset, and so are what is sent."""
        self.targets, self.shifted = self.sent(), None

    def rezero(self, index: int, shift: float) -> None:
        """One actuator's values have been redefined."""
        self.fold()
        self.targets = [q + shift * (i == index) for i, q in enumerate(self.targets)]

    def demand(self, mask: int, demand: Demand) -> None:
        demands = [demand if mask >> i & 1 else old for i, old in enumerate(self.demands)]
        if demands != self.demands:
            self.demands = demands
        self.running &= ~mask

    def release(self) -> None:
        """Write nothing more. Each drive keeps whatever torque it has."""
        self.demand(self._health.all, Demand.NONE)
        self.enabled, self.powered = False, 0

    def may_join(self) -> int:
        """The drives that follow no targets, and could."""
        return self._health.all & ~(self.running | self._health.inputs.left_halted)

    def engage(self) -> Task:
        """Have the drives hold, with torque on, the positions that they are measured to be at."""
        health = self._health
        self.fold()
        self.enabled, loose = True, health.all & ~self.running
        joining = self.may_join()
        self.demand(joining, Demand.RUN)

        def waiting() -> int:
            nonlocal loose
            inputs = health.inputs
            self.targets = [q if loose >> i & 1 else self.targets[i] for i, q in enumerate(health.q)]
            # Once a drive follows its target, the target stands. Fed its own reading, it would swing or creep.
            loose = joining & ~inputs.armed
            return joining & ~(inputs.enabled & inputs.armed & inputs.fresh)

        waiting()
        yield
        yield from self.until_drives(waiting)
        self.powered |= joining | health.inputs.enabled
        self.running |= joining

    def until_drives(self, waiting: Callable[[], int], timeout_s: float | None = None) -> Task:
        """Wait until the mask that `waiting` returns is empty."""
        deadline = self._health.inputs.now + (timeout_s or self.limits.given.drive_timeout_ms / 1000)
        while mask := waiting():
            if self._health.inputs.now > deadline:
                raise Refusal(Cause.DRIVE_TIMEOUT, first(mask))
            yield

    def stand_still(self, at_least_s: float = 0.0, extra_s: float = 0.0) -> Task:
        """Wait until no actuator has left its in-position window for the settling time."""
        health, given = self._health, self.limits.given
        needed = max(at_least_s, given.settle_ms / 1000)
        since, anchor, samples = health.inputs.now, health.q, 0
        deadline = since + needed + given.settle_timeout_ms / 1000 + extra_s
        while samples < ROUND_TRIP or health.inputs.now - since < needed:
            yield
            samples += health.inputs.fresh | health.lost == health.all
            moved = beyond(health.q, anchor, self.limits.in_position) & health.inputs.fresh
            if moved or health.inputs.taking_up:
                since, anchor, samples = health.inputs.now, health.q, 0
            if health.inputs.now > deadline and (moved or not samples):
                raise Refusal(Cause.NOT_SETTLED, first(moved))

    def settle(self, extra_s: float = 0.0) -> Task:
        """Wait until every actuator has been within its window of its target for the settling time."""
        health, given, windows = self._health, self.limits.given, self.limits.in_position
        deadline = health.inputs.now + given.settle_timeout_ms / 1000 + extra_s
        since = None
        while True:
            yield
            now, outside = health.inputs.now, beyond(health.q, self.sent(), self.trailing or windows)
            if outside:
                since = None
                if now > deadline and health.inputs.unready:
                    raise Refusal(Cause.DRIVE_TIMEOUT, first(health.inputs.unready))
                if now > deadline:
                    raise Refusal(Cause.NOT_SETTLED, first(outside), windows[first(outside) - 1])
            elif health.inputs.taking_up:
                since = None
            elif health.complete:
                since = now if since is None else since
                if now - since >= given.settle_ms / 1000:
                    return

    def run(self, hop: Hop) -> Task:
        self.hop, self.targets = hop, hop.goal
        yield from self.settle(extra_s=2 * hop.duration_s)
        self.hop = None
        yield
