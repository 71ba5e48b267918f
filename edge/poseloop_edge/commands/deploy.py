"""`poseloop deploy`, `rollback` and `install`."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from poseloop.bundle import Bundle
from poseloop.errors import InputError
from poseloop.files import MAX_FILE_BYTES
from poseloop_edge.deploy import local, remote
from poseloop_edge.deploy.store import Store
from poseloop_edge.deploy.systemd import SystemdService
from poseloop_edge.site import Site


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Target:
    to: str
    """The folder that `poseloop run` serves, or ssh://[user@]host[:port]/folder."""
    timeout: Annotated[float, Parameter(validator=validators.Number(gt=0))] = 30.0
    """Seconds to wait for the runtime's answer."""
    ssh: str = "ssh"
    """The ssh command, with any options, such as "ssh -i key"."""
    remote_poseloop: str | None = None
    """The path of poseloop on the other machine, if it is not on the PATH there."""

    def run_there(self, *arguments: str, data: bytes = b"") -> None:
        remote.run([*arguments, f"--timeout={self.timeout}"], self.to, self.ssh, self.remote_poseloop, data)


def deploy(bundle: Annotated[str, Parameter(allow_leading_hyphen=True)], /, *, target: Target) -> None:
    """Install a bundle. A runtime that serves the folder checks it, and takes it between two cycles.

    Parameters
    ----------
    bundle
        The bundle, or - for standard input.
    """
    if bundle == "-":
        loaded = Bundle.from_bytes(sys.stdin.buffer.read(MAX_FILE_BYTES), "the bundle sent")
    else:
        loaded = Bundle.load(bundle)
    if remote.is_remote(target.to):
        target.run_there("deploy", "-", data=loaded.data)
    else:
        print(local.deploy(loaded, Path(target.to), target.timeout), file=sys.stderr)


def rollback(*, target: Target) -> None:
    """Return to the previous bundle. A second rollback undoes the first."""
    if remote.is_remote(target.to):
        target.run_there("rollback")
    else:
        print(local.rollback(Path(target.to), target.timeout), file=sys.stderr)


def install(
    folder: Path, /, *, site: Path, name: str = "poseloop", user: str = "poseloop", root: Path | None = None
) -> None:
    """Install the runtime as a systemd service, and start it. Needs root.

    Parameters
    ----------
    folder
        A folder that `poseloop deploy` has installed a bundle in.
    site
        The site file. It stays where it is.
    name
        The service's name. Give each rig on one machine its own.
    user
        The unprivileged user to run as. It is created if need be.
    root
        Install under this folder instead of /, as for a disk image, and start nothing.
    """
    if folder.is_file():
        raise InputError(
            f"{folder}: give a deploy folder; make one with: poseloop deploy {folder} --to FOLDER"
        )
    settings = Site.load(site)
    settings.require_match(Store(folder).current().rig)
    service = SystemdService(name, user, folder, settings)
    print(f"wrote and enabled {service.install(root or Path('/'))}", file=sys.stderr)
    if not root:
        service.start()
        print(
            f"{name} is running; if it was before, apply changes with: systemctl restart {name}",
            file=sys.stderr,
        )
