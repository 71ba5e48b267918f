"""`poseloop watch`."""

import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from poseloop import PoseloopError, Rig
from poseloop.errors import InputError
from poseloop_edge.client import Client
from poseloop_edge.deploy.store import load_bundle
from poseloop_edge.site import Site
from poseloop_edge.watch.page import Page

_REFRESH_S = 0.05
_RETRY_S = 0.5


def watch(rig: Path | None = None, /, *, site: Path, port: int = 8080) -> None:
    """Show the platform live in a browser, until Ctrl-C. It only reads, and serves this machine alone.

    Parameters
    ----------
    rig
        The rig file, bundle or deploy folder to draw. By default the site's rig: NAME.bundle or
        NAME.toml beside the site file, or a shipped one.
    site
        The site file.
    port
        The page's port, or the next free one.
    """
    if not 0 <= port <= 65535:
        raise InputError(f"--port is {port}; it must be from 0 to 65535")
    settings = Site.load(site)
    machine = _rig(rig, settings)
    settings.require_match(machine)

    with Client(settings) as client, closing(Page(machine, port)) as page, suppress(KeyboardInterrupt):
        print(f"Watching {machine.name} at {page.url}", file=sys.stderr, flush=True)
        while True:
            try:
                page.show(client.read())
                time.sleep(_REFRESH_S)
            except PoseloopError as error:
                page.show_no_reading(str(error))
                time.sleep(_RETRY_S)


def _rig(given: Path | None, site: Site) -> Rig:
    beside = (site.folder / f"{site.rig}{suffix}" for suffix in (".bundle", ".toml"))
    source = given or next((path for path in beside if path.is_file() and not path.samefile(site.path)), None)
    if source:
        return Rig.load(source) if source.suffix == ".toml" else load_bundle(source).rig
    if site.rig not in Rig.shipped():
        raise InputError(f"{site.path}: found no file of the rig {site.rig!r}; give its bundle or rig file")
    return Rig.load(site.rig)
