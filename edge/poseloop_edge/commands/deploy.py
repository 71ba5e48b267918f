"""`poseloop deploy` and `poseloop rollback`."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from poseloop.bundle import Bundle
from poseloop.files import MAX_FILE_BYTES
from poseloop_edge.deploy import local, remote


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
