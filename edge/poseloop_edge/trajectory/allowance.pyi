from poseloop_edge.trajectory.envelope import Envelope
from poseloop_edge.trajectory.ramps import State

class Survey:
    """How hard the axes work the actuators along a stop. These are samples, and not bounds."""

    def __init__(self, envelope: Envelope, extra: float) -> None: ...
    def take(self, states: list[State]) -> None:
        """Given some of a stop's states and then its end, find the largest |dq/d axis| at either end, and each
        actuator's largest acceleration and jerk from the path's curving alone.
        """

    def column(self, axis: int) -> list[float]:
        """Each actuator's largest slope along one axis."""

class Allowance:
    """An actuator's rate is the sum of each axis's rate times its slope, plus what the path's curving adds.

    So axes that keep to their shares keep every actuator within its limit, whichever way each of them goes.
    """

    def __init__(self, survey: Survey, limits: list[float], caps: list[float], of_jerk: bool) -> None:
        """`limits` are the actuators', and `caps` the most that each axis may be given. It goes by the last survey."""

    def share(self, wants: list[float], present: list[float], in_proportion: bool) -> list[float]:
        """Each axis's limit, in proportion to what it wants. `present` is what the axes are using now.

        Once one axis is at its cap the others may have more, unless `in_proportion`.
        """

    def overloaded(self, rates: list[float], present: list[float]) -> int:
        """The number of an actuator that these axis limits could take past its own, or 0."""
