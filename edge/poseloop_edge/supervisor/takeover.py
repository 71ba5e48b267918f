"""A move that is checked while another runs, and then takes its place without a stop."""

from collections.abc import Generator

from poseloop_edge.motion.codes import Progress
from poseloop_edge.motion.messages import Command
from poseloop_edge.supervisor.outputs import Task
from poseloop_edge.supervisor.procedures import Procedures
from poseloop_edge.trajectory.moves import Straight
from poseloop_edge.trajectory.paths import Check, spread
from poseloop_edge.trajectory.planner import Plan, Planner
from poseloop_edge.trajectory.turns import Route

# The check is made for the state that the running move will be in this many periods later.
_LEAD = 4


class Takeover:
    """Until it takes over it changes nothing, so after a refusal the running move goes on."""

    def __init__(
        self, command: Command, pose: list[float], planner: Planner, procedures: Procedures, period_s: float
    ) -> None:
        self.command, self.pose = command, pose
        self._planner, self._procedures, self._period = planner, procedures, period_s
        self._steps = self._run()

    def work(self) -> Task | None:
        """Call it each period, before the running move steps. Gives the task to run instead, or raises Refusal."""
        return next(self._steps)

    def _run(self) -> Generator[Task | None, None, None]:
        command, lead, old = self.command, _LEAD, self._procedures.motion
        command.progress = Progress.ACCEPTED
        route = old if isinstance(old, Route) else None
        while not isinstance(old, Straight):  # it is still turning toward the last new target
            if not (old := route and route.straight):
                yield None
        while True:
            fork = old.ahead(lead)
            check = self._planner.turn(fork, self.pose, command.speed, command.speeds)
            plan = yield from spread(check, self._period)
            while old.steps < fork.steps:
                yield None
            if old.steps == fork.steps:
                break
            lead = 2 * (lead + old.steps - fork.steps)
        yield self._procedures.carry_out(command, _checked(plan))


def _checked(plan: Plan) -> Check[Plan]:
    yield 0
    return plan
