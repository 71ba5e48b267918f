"""The checked build really catches what it is for. `make test-checked` runs this, on that build."""

import runpy
import shlex
import subprocess
import sys
import sysconfig

import pytest

from poseloop.translator.functions import Program
from poseloop.translator.modules import Modules
from poseloop.translator.to_cython import Printer
from support import ROOT

FAULTY = """
from .num import blank, real, splat

def entry(index: int) -> real:
    values = blank(3)
    values[0] = splat(1.5)
    values[1] = splat(2.5)
    return values[index]
"""

WRAPPER = """
from poseloop.compiled.num cimport *
{functions}
def read(index):
    cdef real value = entry(index)
    return (<double*>&value)[0]
"""


def python(code, folder):
    return subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    """A folder with FAULTY in it, translated and compiled as the checked kernel is."""
    folder = tmp_path_factory.mktemp("faulty")
    (folder / "source.py").write_text(FAULTY)
    functions = Printer(Program(Modules(2, 1, folder), "source", ["entry"])).text()
    (folder / "faulty.pyx").write_text(WRAPPER.format(functions=functions))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(ROOT)
        setup = runpy.run_path("setup.py")
    includes = [f"-I{ROOT}/shared/poseloop/compiled", f"-I{sysconfig.get_path('include')}"]
    flags = [
        *setup["CHECKED_FLAGS"],
        *includes,
        *shlex.split("-DSLOTS=2 -DLANES=1 -DPRECISION=64 -shared -fPIC"),
    ]
    subprocess.run(
        [sys.executable, "-m", "cython", "-3", f"-I{ROOT}/shared", "faulty.pyx"], cwd=folder, check=True
    )
    subprocess.run([*setup["COMPILER"], *flags, "faulty.c", "-o", "faulty.so"], cwd=folder, check=True)
    return folder


def test_an_unset_local_is_nan(faulty):
    assert (
        python("from faulty import read; print(read(0), read(1), read(2))", faulty).stdout == "1.5 2.5 nan\n"
    )


@pytest.mark.parametrize("index", [3, -1, 1000])
def test_an_index_outside_a_local_array_aborts(faulty, index):
    run = python(f"from faulty import read; read({index})", faulty)
    assert run.returncode and f"index {index} out of bounds" in run.stderr


def test_the_real_kernel_aborts_when_it_reads_past_its_model():
    code = """
from cases import solver_for
from poseloop.compiled.native import Kernel
solver = solver_for("ybt6-250")
Kernel(solver._model[:-64]).solve(solver.rig.inverse(solver.rig.home))
"""
    run = python(code, ROOT / "shared/tests")
    assert run.returncode and "heap-buffer-overflow" in run.stderr and "guess_hexapod" in run.stderr
