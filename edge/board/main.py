# Written by `poseloop flash`. Starts the release that poseloop.d/current names.
import sys


def start() -> None:
    try:
        with open("poseloop.d/current") as file:
            names = file.read()
    except OSError:
        # FAT renames in two steps. If power failed between them, the new release is whole and waits here.
        with open("poseloop.d/next") as file:
            names = file.read()
    code, _, table, site = ("poseloop.d/" + name for name in names.split())
    sys.path.insert(0, code)

    from poseloop_board.start import run

    run(table, site)


start()
