"""The control process, as the service knows it."""

import math
from dataclasses import dataclass

from poseloop import PoseloopError, Solver
from poseloop.bundle import Bundle
from poseloop_edge.motion.codes import FRAMES
from poseloop_edge.service.jobs import Job
from poseloop_edge.shared_memory import Shared
from poseloop_edge.site import Site
from poseloop_edge.trajectory.frames import Frames


@dataclass
class ControlLink:
    """`solver` has the live bundle. Whoever sees the control process end sets `dead`, and `crashed`."""

    site: Site
    solver: Solver
    shared: Shared
    dead: bool = False
    crashed: bool = False  # it did not end by parking the drives
    _frames: tuple[int, Frames | None] = (-1, None)  # with the number of the details that they are from

    def frames(self) -> Frames | None:
        """The pivot and the frames in use. None while any is not known."""
        if (written := self.shared.details.written) != self._frames[0]:
            details = self.shared.details.latest()
            parts = [details[name].tolist() for name in FRAMES]
            known = not any(math.isnan(part[0]) for part in parts)
            self._frames = written, Frames(self.solver.rig.rotation, *parts) if known else None
        return self._frames[1]

    def swap(self, bundle: Bundle, only_disabled: bool) -> Job[None]:
        """Have control take a vetted bundle between two cycles. Raises PoseloopError with why it did not."""
        solver = Solver(bundle)
        self.shared.handover.offer(bundle.data, only_disabled)
        while (refusal := self.shared.handover.verdict()) is None:
            if self.dead:
                raise PoseloopError("its control process has died; restart it")
            yield self.site.period_s
        if refusal:
            raise PoseloopError(refusal)
        self.solver = solver
