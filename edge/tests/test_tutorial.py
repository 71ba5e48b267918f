"""Runs the tutorial's commands as written: import, train, deploy, move, calibrate and redeploy."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np

import reference
from poseloop import Rig
from support import ROOT

TARGET = [20, -10, 630, 2, -3, 5]


def test_the_simulated_machine_lands_where_it_is_told(tmp_path):
    folder = shutil.copytree(ROOT / "docs/tutorial", tmp_path / "tutorial")
    commands = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    output = tmp_path / "output.txt"
    with output.open("w") as file:
        options = {"cwd": folder, "env": environment, "stdout": file, "stderr": file}
        shell = subprocess.Popen(
            ["bash", "-eo", "pipefail", "-c", commands], start_new_session=True, **options
        )
        try:
            status = shell.wait()
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    told = output.read_text()
    assert status == 0, told

    reported = np.array(re.search(r"^in position at (.*)", told, re.MULTILINE)[1].split(), float)
    np.testing.assert_allclose(reported, TARGET, atol=0.02)
    before, after = (
        np.array(row.split(","), float) for row in re.findall(r"^(.*),inside$", told, re.MULTILINE)
    )
    assert np.linalg.norm(before[:3] - TARGET[:3]) > 2
    assert np.linalg.norm(after[:3] - TARGET[:3]) < 0.01
    np.testing.assert_allclose(after[3:], TARGET[3:], atol=0.002)

    assert "Outliers, not used: line 20:" in told
    assert re.search(r"error before: 3\.5\d* mm", told) and re.search(r"error after: 0\.01\d* mm", told)
    assert all((folder / name).stat().st_size for name in ("check.html", "calibration.html", "plan.csv"))
    machine, fitted = (Rig.load(folder / name) for name in ("as-built.toml", "calibrated.toml"))
    np.testing.assert_allclose(
        reference.inverse(fitted, TARGET), reference.inverse(machine, TARGET), atol=0.01
    )
