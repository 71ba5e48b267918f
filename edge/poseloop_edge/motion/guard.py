"""The checks that run every period while the drives are enabled, whatever else is going on."""

from poseloop_edge.motion.actuators import Actuators
from poseloop_edge.motion.codes import Cause, Demand
from poseloop_edge.motion.health import Health, beyond
from poseloop_edge.motion.limits import Resolved
from poseloop_edge.motion.messages import Refusal, Vector, first


class Guard:
    """Finds faults, and at once halts any drive that can no longer be trusted to follow a ramp."""

    def __init__(self, health: Health, actuators: Actuators, limits: Resolved) -> None:
        self._health, self._actuators, self._limits = health, actuators, limits
        self._trusted = 0
        self._compared: tuple[Vector, Vector] = (), ()
        self._behind = 0
        self.within_window = False  # every actuator is in position for its target

    def distrust(self, mask: int) -> None:
        """These actuators may lose their reference without a fault, as when they are sent to home."""
        self._trusted &= ~mask

    def check(self, needs_pose: bool) -> Refusal | None:
        health, actuators = self._health, self._actuators
        trouble = health.trouble(actuators.powered, actuators.running, self._trusted)
        self._trusted = health.referenced & actuators.running
        fault, culprits = trouble or (None, 0)

        if actuators.hop:
            if health.complete and not fault:
                fault = actuators.hop.out_of_step(health.q, self._limits.following_error)
        else:
            compared = health.q, actuators.targets
            if compared != self._compared:
                self._compared = compared
                self._behind = beyond(*compared, self._limits.following_error)
                self.within_window = not (self._behind or beyond(*compared, self._limits.in_position))
            behind = self._behind & actuators.running & health.inputs.fresh
            if behind:
                culprits |= behind
                limit = self._limits.following_error[first(behind) - 1]
                fault = fault or Refusal(Cause.FOLLOWING_ERROR, first(behind), limit)

        if culprits & actuators.running:
            actuators.demand(culprits & actuators.running, Demand.HALT)
        return fault or (health.pose_trouble() if needs_pose else None)
