from poseloop_edge.motion.limits import Resolved
from poseloop_edge.motion.messages import Refusal, Vector
from poseloop_edge.trajectory.curve import Curve
from poseloop_edge.trajectory.envelope import Envelope
from poseloop_edge.trajectory.table_buffer import TableFindings

class TableCheck:
    """Of a curve that is played at `speed`, with the extra axis held.

    `finest` is a length and an angle by which smoothing may always move the path.
    """

    curve: Curve
    speed: float
    proven: float  # the path keeps every limit up to this time
    finished: bool  # at the table's end, or at what cannot be passed
    starved: bool  # the last `work` ran out of rows
    refusal: Refusal | None

    def __init__(
        self, curve: Curve, envelope: Envelope, extra: float, limits: Resolved, speed: float, finest: Vector
    ) -> None: ...
    def begin(self, thorough: bool, releasing: bool) -> None:
        """From the first row. A `thorough` check goes on past a limit, to find the scale and speed that pass."""

    def work(self, budget_us: int, until: float) -> None:
        """For about this long at most, or until the path is proven past the time `until`."""

    def verdict(self) -> tuple[Refusal | None, TableFindings]:
        """On what has been checked. The scale is a share of the curve's own."""
