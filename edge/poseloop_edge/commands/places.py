"""The commands that go to, save and list places: some axes, named poses and named frames."""

import csv
import os
import select
import sys
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from poseloop import PoseloopError
from poseloop.errors import InputError
from poseloop.parts import AXES
from poseloop_edge.client import Client, CommandError
from poseloop_edge.commands.control import print_pose
from poseloop_edge.commands.options import FULL_SPEED, SiteFile, Speeds
from poseloop_edge.motion.codes import Cause
from poseloop_edge.motion.names import NameKind

_LONGEST_LINE = 4096


def goto(
    *target: Annotated[str, Parameter(allow_leading_hyphen=True)],
    site: SiteFile,
    relative: bool = False,
    speeds: Speeds = FULL_SPEED,
) -> None:
    """Move some axes, or to a saved pose, and print the pose reached. Ctrl-C stops.

    Parameters
    ----------
    target
        Axes such as z=5 yaw=0.1, or a saved pose's name. With -, each line of standard input is a target, which
        takes over from the last as it comes.
    relative
        Move by these amounts.
    """
    options = {"relative": relative, **vars(speeds)}
    with Client.open(site) as client:
        if target == ("-",):
            _follow_input(client, options)
        else:
            client.move(_target(target), **options)
        print_pose(client)


def _follow_input(client: Client, options: dict[str, Any]) -> None:
    moving, stops = False, client.read_motion().stops
    with client.stopping_if_interrupted():
        try:
            for line in _lines(client.site.heartbeat_ms / 5000):
                if words := line.partition("#")[0].split():
                    if client.read_motion().stops != stops:  # the sender may not know of it
                        raise CommandError(Cause.STOPPED)
                    client.move(_target(words), blend=True, wait=False, **options)
                    moving = True
                elif moving:
                    moving = not client.is_done(client.poll())
            if moving:
                client.finish()
        except PoseloopError:
            if moving:
                client.abandon()
            raise


def _lines(patience_s: float) -> Iterator[str]:
    """Those of standard input, and an empty one whenever none has come for a while."""
    left = b""
    while len(left) <= _LONGEST_LINE:
        ready = select.select([sys.stdin], [], [], patience_s)[0]
        data = os.read(sys.stdin.fileno(), _LONGEST_LINE) if ready else b""
        ended = ready and not data
        *lines, left = (left + (b"\n" if ended else data)).split(b"\n")
        yield from (line.decode("utf-8-sig", "replace") for line in [*lines, b""])
        if ended:
            return
    raise InputError(f"standard input has a line of over {_LONGEST_LINE} characters; give a target on each")


def _target(words: Sequence[str]) -> str | dict[str, float]:
    return words[0] if len(words) == 1 and "=" not in words[0] else axis_values(words)


def axis_values(words: Sequence[str]) -> dict[str, float]:
    """From words such as z=5."""
    values = {}
    for word in words:
        axis, _, value = word.lower().partition("=")
        if axis in values:
            raise InputError(f"{axis} is given twice")
        try:
            values[axis] = float(value)
        except ValueError:
            raise InputError(f"{word!r} is not an axis and a number, such as z=0.5") from None
    return values


def save(what: Literal["pose", "frames"], name: str, /, *pose: float, site: SiteFile) -> None:
    """Save the present pose or a given work pose, or the pivot and both frames, under a name."""
    if what == "frames" and pose:
        raise InputError("frames are saved as they are; set them first, with `poseloop frame`")
    with Client.open(site) as client:
        if what == "pose":
            client.save_pose(name, pose or None)
        else:
            client.save_frames(name)


def forget(what: Literal["pose", "frames"], name: str, /, *, site: SiteFile) -> None:
    """Forget a saved pose, or saved frames."""
    with Client.open(site) as client:
        (client.forget_pose if what == "pose" else client.forget_frames)(name)


def saved(*, site: SiteFile) -> None:
    """List the saved poses, in the base frame, and the saved frames. A stale one was saved for another geometry."""
    with Client.open(site) as client:
        entries = client.saved()
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["name", "what", *AXES, "stale"])
    for entry in entries:
        for what in ("pose",) if entry.name_kind == NameKind.POSE else ("pivot", "work", "tool"):
            values = [*getattr(entry, f"named_{what}").tolist(), 0.0, 0.0, 0.0][:6]
            table.writerow([entry.name, what, *values, "yes" if entry.name_stale else "no"])
