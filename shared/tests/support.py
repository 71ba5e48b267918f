"""What tests in every folder share."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DATA = Path(__file__).parent / "data"
POSELOOP = [sys.executable, "-m", "poseloop"]


def stored_bundle(rig_name):
    """A bundle of a shipped rig as format 1 stored it. Tests that need one use these and skip training."""
    return DATA / "format-1" / f"{rig_name}.bundle"


def poseloop(*args, **options):
    """Run the command as a user would."""
    return subprocess.run([*POSELOOP, *map(str, args)], capture_output=True, text=True, **options)


def unavailable(reason):
    """Skip for a user who lacks an outside program; fail in CI, which must install it."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name, package):
    """The path of an outside program."""
    return shutil.which(name) or unavailable(f"needs the program {name}; install {package}")
