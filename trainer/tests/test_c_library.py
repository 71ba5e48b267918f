"""`poseloop export --c`, compiled for this machine. `make test-cortex-m` has the optimised builds and the cores."""

import copy
import subprocess

import numpy as np
import pytest

from c_library_checks import (
    BUNDLES,
    Call,
    HostBuild,
    as_given,
    check_build,
    check_promises,
    compile_in,
    solver_of,
    write_library,
)
from cases import altered, sines
from poseloop import Solver, Status
from poseloop.errors import InputError
from poseloop_trainer.commands.export import export
from support import poseloop

CALLER = """
#include <stdio.h>
#include "poseloop.h"
int main(void) {
    poseloop_tracker tracker = {0};
    poseloop_result result;
    const poseloop_real q[POSELOOP_ACTUATORS] = {%s};
    int status = poseloop_solve(q, &result) + poseloop_track(&tracker, q, &result) + poseloop_self_test();
    for (int axis = 0; axis < 6; axis++) printf("%%.9f ", (double)result.pose[axis]);
    printf("\\n%%s", POSELOOP_RIG_NAME);
    return status != 3 * POSELOOP_OK;
}
"""


@pytest.mark.parametrize("single", [False, True], ids=["double", "float"])
@pytest.mark.parametrize("name", ["ybt6-250", "nichub-cranks", "modparadex-sliders", "sg3", "scaled"])
def test_it_keeps_the_solvers_promises(name, single, tmp_path):
    solver = solver_of(name)
    check_build(HostBuild(write_library(solver, tmp_path), single), solver, 150)


@pytest.mark.parametrize(
    ("name", "shift", "status"),
    [
        ("ybt6-250", 2e4 + 0.12, Status.OK),
        ("sg3", 3e4 + 0.3, Status.OK),
        ("ybt6-250", 2.2e6 + 0.12, Status.SINGULAR),
        ("nichub-cranks", 6e5 + 0.03, Status.SINGULAR),
    ],
)
def test_the_bound_holds_in_float_for_values_far_from_zero(name, shift, status, tmp_path):
    """Adding the offset then cancels most of the digits, and at last too many for any bound."""
    bundle = solver_of(name).bundle
    rig = copy.deepcopy(bundle.description["rig"])
    for part in [*rig["legs"], *rig.get("slides", []), *([rig["lift"]] if "lift" in rig else [])]:
        part |= {"offset": part.get("offset", 0) - shift, "stroke": [end + shift for end in part["stroke"]]}
        part |= {"home": part["home"] + shift} if "home" in part else {}
    tables = {key: np.add(bundle.tables[key], shift) for key in ("input_middle", "test_values")}
    solver = Solver(altered(name, tables, rig=rig))
    q = as_given(sines(solver.rig, 200)[1], True)
    results = HostBuild(write_library(solver, tmp_path), True)([Call.SOLVE] * len(q), q)
    assert np.all(results["status"] == status)
    check_promises(solver, True, q, results, solver.solve(q))


def test_a_user_exports_and_calls_it_and_the_rigs_name_stays_text(tmp_path):
    name = '*/ "); ??/ \\ %s $name\n#error é\\'
    bundle = altered("ybt6-250", rig=solver_of("ybt6-250").bundle.description["rig"] | {"name": name})
    bundle.save(tmp_path / "odd.bundle")
    run = poseloop("export", tmp_path / "odd.bundle", "--c", tmp_path / "new" / "lib")
    assert run.returncode == 0, run.stderr
    folder, pose = tmp_path / "new" / "lib", [12.5, -40, 25, 2, -3.5, 8]
    assert sorted(path.name for path in folder.iterdir()) == ["poseloop.c", "poseloop.h"]
    (folder / "main.c").write_text(CALLER % ", ".join(map(str, bundle.rig.inverse(pose))))
    assert compile_in(folder, "main.c", "poseloop.c").stderr == ""
    numbers, printed = subprocess.check_output(folder / "a.out", encoding="utf-8").split("\n", 1)
    assert list(map(float, numbers.split())) == pytest.approx(pose, abs=1e-7)
    assert printed == name


def test_builds_that_would_give_wrong_poses_fail(tmp_path):
    write_library(solver_of("ybt6-250"), tmp_path)
    (tmp_path / "main.c").write_text(CALLER % "1")
    for flag in ("-ffast-math", "-ffinite-math-only", "-funsafe-math-optimizations"):
        assert "without fast math" in compile_in(tmp_path, flag, "-E", "poseloop.c").stderr
    assert compile_in(tmp_path, "-DPOSELOOP_FLOAT", "-c", "poseloop.c").returncode == 0
    assert "poseloop_compiled_for_double" in compile_in(tmp_path, "-O2", "main.c", "poseloop.o").stderr
    (write_library(solver_of("sg3"), tmp_path / "other") / "poseloop.h").replace(tmp_path / "poseloop.h")
    assert "different bundles" in compile_in(tmp_path, "-E", "poseloop.c").stderr


@pytest.mark.parametrize(
    "harm",
    [
        ("#define num_divide(a, b) (", "#define num_divide(a, b) (1.0001 * "),
        ("#define codes_BAD_INPUT (2)", "#define codes_BAD_INPUT (1)"),
    ],
)
def test_the_self_test_notices_a_damaged_build(harm, tmp_path):
    source = write_library(solver_of("ybt6-250"), tmp_path) / "poseloop.c"
    source.write_text(source.read_text().replace(*harm))
    assert HostBuild(tmp_path, False)([Call.SELF_TEST], np.zeros((1, 6)))["status"] == 0


def test_a_file_in_place_of_the_folder_is_refused(tmp_path):
    (tmp_path / "lib").write_text("mine")
    with pytest.raises(InputError, match="cannot make this folder"):
        export(BUNDLES["ybt6-250"], c=tmp_path / "lib")
    assert (tmp_path / "lib").read_text() == "mine"
