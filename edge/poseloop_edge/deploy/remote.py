"""Runs deploy or rollback on another machine, through the user's own ssh."""

import re
import shlex
import subprocess
import sys

from poseloop import PoseloopError
from poseloop.errors import InputError

_ADDRESS = re.compile(r"(ssh://[^/\s-][^/\s]*)(/.+)", re.DOTALL)

# ssh's own failures, and a shell's "command not found".
_SSH_FAILED, _NOT_FOUND = 255, 127


def is_remote(target: str) -> bool:
    """Whether `target` is not a plain folder. If it is no ssh address either, `run` refuses it.

    That catches scp's host:folder and an unset variable, which would install somewhere local unnoticed.
    """
    return not target or ":" in target.partition("/")[0]


def run(arguments: list[str], target: str, ssh: str, program: str | None, data: bytes = b"") -> None:
    """Run `poseloop ARGUMENTS --to FOLDER` there, with `data` as its input. Its messages come straight back."""
    address = _ADDRESS.fullmatch(target)
    if not address:
        raise InputError(f"--to is {target!r}; give a folder, or ssh://[user@]host[:port]/folder")
    host, folder = address[1], address[2].removeprefix("/~/")
    tail = shlex.join([*arguments, f"--to={folder}"])
    if program:
        script = f"exec {shlex.quote(program)} {tail}"
    else:
        # A login over ssh seldom has a virtual environment on its PATH, but may have it at the same place.
        here = shlex.quote(sys.executable)
        script = f"command -v poseloop >/dev/null && exec poseloop {tail}; exec {here} -m poseloop {tail}"
    try:
        status = subprocess.run([*shlex.split(ssh), "--", host, script], input=data).returncode
    except (OSError, ValueError) as error:
        raise InputError(f"cannot run {ssh!r}: {error}; install OpenSSH's client, or give --ssh") from None
    if status == _SSH_FAILED:
        raise PoseloopError(
            f"ssh to {host} failed; the folder there holds a whole bundle, old or new, if any"
        )
    if status == _NOT_FOUND:
        raise PoseloopError(f"poseloop was not found on {host}; give its path there with --remote-poseloop")
    if status:
        sys.exit(status)
