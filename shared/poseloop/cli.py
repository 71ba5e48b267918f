"""The `poseloop` command. A sub-command's module is imported only when it runs."""

import os
import signal
import sys
from contextlib import suppress

from cyclopts import App, Group

from poseloop import __version__
from poseloop.errors import PoseloopError

_COMMANDS = {
    "Start here": {
        "demo": ("poseloop_edge.commands.demo", "Train, simulate, run and read as a PLC would."),
    },
    "Describe and train a rig": {
        "new": ("poseloop_trainer.commands.new", "Write a rig file from a joint table or five numbers."),
        "check": ("poseloop_trainer.commands.check", "Prove that no pose is singular or ambiguous."),
        "train": ("poseloop_trainer.commands.train", "Check the rig, train, validate and export a bundle."),
        "calibrate": ("poseloop_trainer.commands.calibrate", "Fit a rig's geometry to measurements."),
        "export": ("poseloop_trainer.commands.export", "Write a C library, an ONNX graph or a MuJoCo model."),
        "reproduce": ("poseloop_trainer.commands.reproduce", "Rerun the two source papers."),
    },
    "Kinematics": {
        "solve": ("poseloop.commands.solve", "Turn a table of actuator values into poses."),
        "inverse": ("poseloop.commands.inverse", "Turn a table of poses into actuator values."),
        "modes": ("poseloop_trainer.commands.modes", "List every pose found for these actuator values."),
    },
    "Run": {
        "sim": ("poseloop_edge.commands.sim", "Start simulated drives and write a site file for them."),
        "run": ("poseloop_edge.commands.run", "Read the drives and serve the pose to a PLC."),
        "probe": ("poseloop_edge.commands.probe", "Show each drive's raw words beside the decoded values."),
        "status": ("poseloop_edge.commands.status", "Read the pose and the runtime's state."),
        "watch": ("poseloop_edge.commands.watch", "Show the platform live in a browser."),
        "registers": ("poseloop_edge.commands.registers", "Print the register map for the PLC."),
        "record": ("poseloop_edge.commands.control", "Save the last 30 s of cycles, or record for longer."),
        "replay": ("poseloop_edge.commands.replay", "Solve a recording again."),
    },
    "Move": {
        "enable": ("poseloop_edge.commands.control", "Switch torque on and hold the present position."),
        "disable": ("poseloop_edge.commands.control", "Switch torque off, at standstill."),
        "move": ("poseloop_edge.commands.control", "Move to a pose, and return once in position."),
        "goto": ("poseloop_edge.commands.places", "Move some axes, or to a saved pose."),
        "stop": ("poseloop_edge.commands.control", "Stop, and hold with torque on."),
        "reset": ("poseloop_edge.commands.control", "Clear a latched fault."),
        "jog": ("poseloop_edge.commands.control", "Move one actuator."),
        "home": ("poseloop_edge.commands.control", "Have a drive find its reference."),
        "realign": ("poseloop_edge.commands.control", "Bring a hybrid's four legs back into agreement."),
        "offset": ("poseloop_edge.commands.control", "Set the pose offset, for thermal growth and sag."),
        "zero": ("poseloop_edge.commands.control", "Set an actuator's zero."),
        "frame": ("poseloop_edge.commands.control", "Set the pivot, work frame or tool frame."),
        "save": ("poseloop_edge.commands.places", "Save a pose, or the frames, under a name."),
        "saved": ("poseloop_edge.commands.places", "List the saved poses and frames."),
        "forget": ("poseloop_edge.commands.places", "Forget a saved pose, or saved frames."),
        "reach": ("poseloop_edge.commands.control", "Ask whether a pose is reachable."),
        "stream": ("poseloop_edge.commands.stream", "Check and play a table of timed poses."),
        "scan": (
            "poseloop_edge.commands.scan",
            "Scan a raster or a spiral, map a signal, climb to its peak.",
        ),
    },
    "Install": {
        "deploy": ("poseloop_edge.commands.deploy", "Install a bundle, even while the runtime runs."),
        "rollback": ("poseloop_edge.commands.deploy", "Return to the previous bundle."),
        "install": ("poseloop_edge.commands.deploy", "Install the runtime as a systemd service."),
        "flash": ("poseloop_edge.commands.flash", "Put the solver on a MicroPython board."),
    },
}

_EXTRAS = {
    "train": ("torch", "scipy", "pymoo", "statsmodels", "threadpoolctl", "matplotlib", "onnx"),
    "board": ("mpremote", "mpy_cross"),
    "watch": ("viser",),
}


def _app() -> App:
    app = App(
        name="poseloop",
        help="Tells a PLC where a hexapod or hybrid stage is, and moves it on command.",
        version=__version__,
    )
    for title, commands in _COMMANDS.items():
        group = Group.create_ordered(title)
        for name, (module, summary) in commands.items():
            app.command(f"{module}:{name}", name=name, help=summary, group=group)
    return app


def _missing_extra(error: BaseException | None) -> str | None:
    """What to install, if `error` or its cause is the import of an optional package."""
    while error is not None:
        for extra, packages in _EXTRAS.items():
            if isinstance(error, ModuleNotFoundError) and error.name in packages:
                return (
                    f'this command needs {error.name}; in the poseloop folder, run: pip install ".[{extra}]"'
                )
        error = error.__cause__
    return None


def main() -> None:
    try:
        _app()()
    except PoseloopError as error:
        sys.exit(f"poseloop: {error}")
    except KeyboardInterrupt:  # cyclopts sees to this once a command runs, but not while it is imported
        sys.exit(128 + signal.SIGINT)
    except ImportError as error:
        advice = _missing_extra(error)
        if advice is None:
            raise
        sys.exit(f"poseloop: {advice}")
    except OSError as error:
        # Standard output's disk is full, or its reader has gone. Keep the flush at exit from failing again.
        with suppress(OSError):
            sys.stdout.flush()
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE if isinstance(error, BrokenPipeError) else f"poseloop: {error}")
