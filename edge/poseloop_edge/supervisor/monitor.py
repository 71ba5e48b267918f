# cython: annotation_typing=False
"""The checks that run every period while the drives are enabled, whatever else is going on."""

import cython

from poseloop import Status
from poseloop_edge.motion.codes import Cause, Demand
from poseloop_edge.motion.messages import Refusal, first
from poseloop_edge.trajectory.coupling import Group, with_partners

if not cython.compiled:
    from poseloop_edge.motion.masks import beyond
    from poseloop_edge.supervisor.health import Health
    from poseloop_edge.supervisor.outputs import Outputs

_DISAGREE = int(Status.LEGS_DISAGREE)
_OUT_OF_TRAVEL = int(Status.OUT_OF_TRAVEL)

# Drives that make a period's step at once are read at different points of it, and differ by up to this share.
_STEP_SHARE = 0.5


class Monitor:
    """Finds faults, and at once halts any drive that cannot be trusted to follow a ramp, with its partners."""

    def __init__(self, health: Health, outputs: Outputs) -> None:
        self._health, self._outputs = health, outputs
        self._referenced = 0  # in the last period

    def fit(self, groups: list[Group]) -> None:
        limits = self._outputs.limits
        self._following_error, self._in_position = limits.following_error, limits.in_position
        self._groups, self._coupled = groups, sum([group.mask for group in groups])
        # The readings, and where they should have been, when the coupled actuators last agreed.
        self._agreed: tuple[list[float], list[float]] | None = None
        self._strain, self._expected = 0.0, self._health.q

    def check(self, needs_pose: bool, at_rest: bool) -> Refusal | None:
        health, outputs = self._health, self._outputs
        inputs, running = health.inputs, outputs.running
        unreferenced = running & self._referenced & ~health.referenced
        dropped, unarmed = outputs.powered & ~inputs.enabled, running & ~inputs.armed
        self._referenced = health.referenced

        fault, culprits = None, health.lost | inputs.faulted | unreferenced | dropped | unarmed
        if culprits:
            fault = (
                _blame(Cause.DRIVE_LOST, health.lost)
                or _blame(Cause.DRIVE_FAULT, inputs.faulted)
                or _blame(Cause.FOLLOWING_ERROR, unreferenced & inputs.stuck)
                or _blame(Cause.REFERENCE_LOST, unreferenced)
                or _blame(Cause.DRIVE_DISABLED, dropped)
                or _blame(Cause.REFERENCE_LOST, unarmed & inputs.suspect & inputs.fresh)
                or _blame(Cause.DRIVE_LOST, unarmed)
            )
        expected, judged = outputs.sent(), running & inputs.fresh
        if outputs.hop:
            expected, judged = outputs.hop.in_step(health.q, self._following_error), judged * health.complete
        else:
            outputs.reached = not beyond(health.q, expected, outputs.trailing or self._in_position)
        behind = beyond(health.q, expected, self._following_error) & judged
        if behind:
            culprits |= behind
            limit = self._following_error[first(behind) - 1]
            fault = fault or Refusal(Cause.FOLLOWING_ERROR, first(behind), limit)
        elif needs_pose and inputs.status == _OUT_OF_TRAVEL and (outputs.reached or not at_rest):
            # The set-points are inside the travel, and the drives are as near to them as they must be.
            health.excuse_pose()
        if self._coupled and (fight := self._watch_agreement(expected, needs_pose)):
            culprits |= 1 << fight.subject - 1
            fault = fault or fight

        if culprits:
            outputs.demand(with_partners(self._groups, culprits) & running, Demand.HALT)
        return fault or (health.pose_trouble() if needs_pose else None)

    def _watch_agreement(self, expected: list[float], needs_pose: bool) -> Refusal | None:
        """A late set-point makes a disagreement that then shrinks. One that grows, or lasts, is a fight."""
        health, before, self._expected = self._health, self._expected, expected
        if self._coupled & ~(self._outputs.running & health.referenced):
            self._agreed = None
        elif not health.complete:
            self._strain = 0.0
        elif health.status != _DISAGREE:
            self._agreed, self._strain = (health.q, expected), 0.0
        elif self._agreed:
            return self._find_fight(expected, before, self._agreed, needs_pose)
        return None

    def _find_fight(
        self,
        expected: list[float],
        last: list[float],
        agreed: tuple[list[float], list[float]],
        needs_pose: bool,
    ) -> Refusal | None:
        q, began, window = self._health.q, agreed[0], self._in_position
        undone = [expected[i] - agreed[1][i] - (q[i] - began[i]) for i in range(len(q))]
        strain, group = max(
            [(abs(sum([w * undone[i] for i, w in each.weights.items()])), each) for each in self._groups]
        )
        before, self._strain = self._strain, strain
        if strain < _STEP_SHARE * max([abs(expected[i] - last[i]) for i in group.weights]):
            self._health.excuse_pose()
            return None
        lasting = needs_pose and self._health.pose_trouble() is not None
        # The one to blame has the largest part of its own way still to go. That way starts at its reading, not
        # at its set-point: as a move ends, sound legs make up their lag, and so go further than they are asked.
        _, index = max(
            [(abs(expected[i] - q[i]) / (abs(expected[i] - began[i]) + window[i]), i) for i in group.weights]
        )
        if lasting or (strain > before > 0 and strain > window[index]):
            return Refusal(Cause.LEGS_FIGHT, index + 1, group.allowed)
        return None


def _blame(cause: Cause, mask: int) -> Refusal | None:
    return Refusal(cause, first(mask)) if mask else None
