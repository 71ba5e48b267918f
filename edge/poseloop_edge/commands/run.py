"""`poseloop run`."""

import logging
from pathlib import Path

from poseloop import Solver
from poseloop_edge.control.fork import Control
from poseloop_edge.deploy.store import load_bundle
from poseloop_edge.plc import sockets
from poseloop_edge.references import References
from poseloop_edge.service.saved_frames import restore_frames
from poseloop_edge.service.saved_lags import restore_lags
from poseloop_edge.service.saved_names import restore_names
from poseloop_edge.shared_memory import Shared
from poseloop_edge.site import Site

log = logging.getLogger("poseloop")


def run(bundle: Path, /, *, site: Path) -> None:
    """Read the drives and serve the pose to a PLC, until SIGTERM or Ctrl-C.

    Parameters
    ----------
    bundle
        A bundle, or a folder that `poseloop deploy` installs into.
    site
        The site file.
    """
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    settings = Site.load(site)
    solver = Solver(load_bundle(bundle))
    solver.self_test()
    settings.require_match(solver.rig)
    saved = References.resume(settings)
    tls = sockets.tls_context(settings, server=True)
    listener = sockets.listen(settings)
    shared = Shared(settings.period_s)
    restore_frames(settings, solver.rig, shared)
    restore_names(settings, shared)
    restore_lags(settings, shared)
    control = Control(settings, saved, solver, shared, listener)

    # Imported after the fork: control has no use for them, and connects to the drives meanwhile.
    import asyncio

    import tomlkit  # noqa: F401  or the first save would hold up the first replies

    from poseloop_edge.service.core import Service
    from poseloop_edge.service_process import serve

    for line in control.started():
        log.info("%s", line)
    log.info("serving %s, bundle %s, on %s", settings.rig, solver.bundle.checksum[:8], settings.plc.listen)
    asyncio.run(serve(Service(settings, solver, shared, saved), bundle, control.process, listener, tls))
