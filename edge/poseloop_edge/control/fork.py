"""Starting the control process, and hearing how its start went."""

import gc
import multiprocessing
import os
import signal
import socket

from poseloop import PoseloopError, Solver
from poseloop_edge.control.claims import DriveClaims
from poseloop_edge.control.signals import EXIT_SIGNALS
from poseloop_edge.references import References
from poseloop_edge.shared_memory import Shared
from poseloop_edge.site import Site


class Control:
    """The control process, as its parent sees it. Make it before any thread starts: it forks.

    From here on the parent's exit signals are blocked, until the service is ready to handle them.
    """

    def __init__(
        self, site: Site, saved: References, solver: Solver, shared: Shared, listener: socket.socket
    ) -> None:
        self._claims = DriveClaims(site)
        context = multiprocessing.get_context("fork")
        self._report, report = context.Pipe(duplex=False)
        service_pid = os.getpid()

        def main() -> None:
            listener.close()
            self._claims.leave_to_service()
            # The service has no use for the loop, and gets ready meanwhile.
            from poseloop_edge.control import process

            process.main(site, saved, solver, shared, report, service_pid)

        self.process = context.Process(target=main, name="control", daemon=True)
        signal.pthread_sigmask(signal.SIG_BLOCK, EXIT_SIGNALS)
        gc.freeze()  # or each collection would copy the pages that the two processes share
        self.process.start()
        report.close()

    def started(self) -> list[str]:
        """Wait until the loop runs. Returns what it has to say, or raises what kept it from running."""
        try:
            with self._report:
                outcome: list[str] | PoseloopError = self._report.recv()
        except EOFError:
            raise PoseloopError("the control process died while starting") from None
        if isinstance(outcome, PoseloopError):
            raise outcome
        return outcome
