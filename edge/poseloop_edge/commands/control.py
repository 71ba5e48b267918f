"""The commands that are each one call of the Python client."""

import sys
import time
from collections.abc import Callable, Sequence
from typing import Annotated, Literal

import numpy as np
from cyclopts import Parameter
from numpy.typing import ArrayLike

from poseloop.arrays import Floats
from poseloop.parts import AXES
from poseloop.tables import write_header, write_rows
from poseloop_edge.client import Client, Reading
from poseloop_edge.commands.options import FULL_SPEED, SiteFile, Speed, Speeds

Actuator = Annotated[int, Parameter(help="Counted from 1, in the rig's order.")]


def enable(*, site: SiteFile) -> None:
    """Switch torque on, and hold the present position."""
    with Client.open(site) as client:
        _say(client.enable())


def disable(*, site: SiteFile) -> None:
    """Switch torque off, at standstill. A load with no brake will drop."""
    with Client.open(site) as client:
        _say(client.disable())


def stop(*, site: SiteFile, release: bool = False) -> None:
    """Stop whoever is moving the platform, and hold with torque on.

    Parameters
    ----------
    release
        Instead, lift the stops that were left by clients which have gone.
    """
    with Client.open(site) as client:
        _say(client.release_stops() if release else client.stop())


def reset(*, site: SiteFile) -> None:
    """Clear a latched fault."""
    with Client.open(site) as client:
        _say(client.reset())


def move(
    x: float,
    y: float,
    z: float,
    roll: float,
    pitch: float,
    yaw: float,
    /,
    *,
    site: SiteFile,
    relative: bool = False,
    frame: Literal["work", "tool"] = "work",
    speeds: Speeds = FULL_SPEED,
    hold: bool = False,
) -> None:
    """Move in a straight line, and print the pose reached. Ctrl-C stops.

    Parameters
    ----------
    relative
        Move by these amounts.
    frame
        The axes of a relative move. A move in the tool frame is always relative.
    hold
        Hold to run while this command lasts, which allows a slow move in recovery.
    """
    with Client.open(site) as client:
        client.move((x, y, z, roll, pitch, yaw), relative=relative, frame=frame, hold=hold, **vars(speeds))
        print_pose(client)


def jog(actuator: Actuator, distance: float, /, *, site: SiteFile, speed: Speed = 1.0) -> None:
    """Move one actuator by a distance, and print the actuator values. It needs no pose. Ctrl-C stops."""
    with Client.open(site) as client:
        client.jog(actuator, distance, speed=speed)
        _print_actuators(_whole(lambda: client.read().actuators))


def home(actuator: Actuator = 0, /, *, site: SiteFile) -> None:
    """Have one drive find its reference, or all of them. A hybrid's legs home together. Ctrl-C stops."""
    with Client.open(site) as client:
        _say(client.home(actuator))


def realign(actuator: Actuator = 0, /, *, site: SiteFile) -> None:
    """Bring a hybrid's legs into agreement, by moving this one or the one that fell behind. Ctrl-C stops."""
    with Client.open(site) as client:
        _say(client.realign(actuator))


def zero(actuator: Actuator, value: float, /, *, site: SiteFile) -> None:
    """Declare that an actuator is now at this value. The new zero is kept across restarts."""
    with Client.open(site) as client:
        client.zero(actuator, value)
        _print_actuators(_whole(lambda: client.read().actuators))


def frame(
    which: Literal["pivot", "work", "tool"] | None = None,
    /,
    *values: float,
    site: SiteFile,
    use: str | None = None,
) -> None:
    """Set the pivot (x y z) or a frame (x y z roll pitch yaw), and print all three. Nothing moves.

    Parameters
    ----------
    use
        First set all three to those that were saved under this name.
    """
    with Client.open(site) as client:
        if use is not None:
            client.use_frames(use)
        if which:
            client.set_frame(which, values)
        setup = client.read_setup()
    rows = [[*setup.pivot, 0, 0, 0], setup.work, setup.tool]
    _print_table([*AXES, "frame"], rows, ["pivot", "work", "tool"])


def reach(*pose: float, site: SiteFile) -> None:
    """Print the actuator values at a pose, or fail with the reason. With no pose, print the travel left."""
    with Client.open(site) as client:
        if pose:
            _print_actuators(client.reach(pose))
        else:
            _print_table(["down", "up", "axis"], client.travel(), AXES)


def offset(*values: float, site: SiteFile) -> None:
    """Set the pose offset (x y z roll pitch yaw, in the base frame), at rest or in motion, and print it."""
    with Client.open(site) as client:
        reading = client.set_offset(values) if values else client.read_offset()
    _print_table([f"offset_{axis}" for axis in AXES], [reading.offset])


def record(*, site: SiteFile, seconds: float | None = None) -> None:
    """Have the runtime save its last 30 s of cycles, and print the file's path.

    Parameters
    ----------
    seconds
        Instead, record from now for this long. Ctrl-C ends the recording early, and keeps it.
    """
    with Client.open(site) as client:
        saved = client.request_recording(seconds)
    if saved:
        print(saved)
    else:
        print("saved on the runtime's machine, in the site's state folder under recordings/", file=sys.stderr)


def _say(reading: Reading) -> None:
    print(reading.describe_state(), file=sys.stderr)


def _whole(read: Callable[[], Floats]) -> Floats:
    """Values with no NaN, if some come within a second. One late reply is no reason to print none."""
    give_up = time.monotonic() + 1.0
    while np.isnan(values := read()).any() and time.monotonic() < give_up:
        time.sleep(0.002)
    return values


def print_pose(client: Client) -> None:
    """As moves are given."""
    _print_table(client.read_axis_names(), [_whole(lambda: client.read_details().work_pose)])


def _print_actuators(q: Floats) -> None:
    _print_table([f"q{number + 1}" for number in range(len(q))], [q])


def _print_table(names: list[str], rows: ArrayLike, labels: Sequence[str] | None = None) -> None:
    write_header(sys.stdout.buffer, names)
    write_rows(sys.stdout.buffer, np.array(rows), labels)
