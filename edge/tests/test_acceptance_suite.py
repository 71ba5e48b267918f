"""The acceptance suite itself, pointed at a site as at a real rig."""

import subprocess
import sys

from harness import Plant
from support import ROOT


def accept(plant, *options, answers=""):
    report = plant.site.with_name("report.txt")
    command = [sys.executable, "-m", "pytest", ROOT / "hw_tests", "-p", "no:cacheprovider", "--seconds=0.1"]
    command += ["--site", plant.site, "--bundle", plant.bundle, "--report", report]
    # These two judge the machine, which may be busy with other tests.
    command += ["-k", "not keeps_its_period and not come_in_time", *options]
    done = subprocess.run(command, input=answers, capture_output=True, text=True)
    return done.returncode, report.read_text()


def test_it_moves_nothing_unless_told_and_nothing_more_after_a_wrong_sign(tmp_path):
    with Plant(tmp_path, period_ms=20) as plant:
        status, report = accept(plant)
        assert status == 0 and "INCOMPLETE" in report and "give --allow-motion" in report
        assert plant.sim.writes() == []

        status, report = accept(plant, "--allow-motion", answers="\n5,7\n\n-5.7\n")
        assert status == 1 and "FAILED  test_4_actuators.py::test_sign_and_scale[2]" in report
        assert "PASSED  test_4_actuators.py::test_sign_and_scale[1]" in report and "wrong way" in report
        spans = [drive.highest_target - drive.lowest_target for drive in plant.sim.drives()]
        assert min(spans[:2]) > 5 and max(spans[2:]) < 0.01
