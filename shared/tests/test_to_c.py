"""The C back end, on source that the kernel might come to hold: compiled, it must mean what Python makes of it."""

import ctypes
import math

import numpy as np
import pytest

from c_library_checks import compile_in
from poseloop.kernel import num
from poseloop.translator.functions import Program
from poseloop.translator.modules import Modules
from poseloop.translator.to_c import CPrinter, primitives

SOURCE = """
LESS = -2.5

def shift(source: reals, target: reals) -> None:
    target[1] = source[0] + source[1]
    target[2] = source[1] * 3.0

def through(source: reals, target: reals) -> None:
    shift(source, target)

def rare(model: table) -> bool:
    return model[0] > 1

def only_if_rare(value: real) -> real:
    return value * 7.0

def run(model: table, values: reals) -> None:
    new = values[0]
    double = values[1]
    unused = new + 1.0
    values[3] = new - (double - values[2]) * -(-new) - LESS
    through(values, values)
    count = 3
    for k in range(count):
        count += 1
        if not count >> 1 & 1 or (k == 0 and count % 4 == 0):
            values[4] += 1.0 / (2.0 * model[1])
    for k in range(7, 4, -2):
        values[k] = splat(count - (k - 1))
    if rare(model):
        inner = only_if_rare(new)
    else:
        inner = new * 0.5
        values[6] = inner
    inner = splat(1.0)
    values[6] += inner
"""


def built(folder, text, *flags):
    (folder / "it.c").write_text(primitives() + text)
    run = compile_in(folder, *flags, "-shared", "-fPIC", "it.c", "-o", "it.so")
    assert run.returncode == 0, run.stderr
    return ctypes.CDLL(folder / "it.so")


@pytest.mark.parametrize("specialised", [False, True])
def test_c_computes_what_python_does(specialised, tmp_path):
    (tmp_path / "trial.py").write_text("from .num import real, reals, splat, table\n" + SOURCE)
    model = [0.0, 4.0]
    text = CPrinter(Program(Modules(folder=tmp_path), "trial", ["run"]), [model] * specialised).text()
    assert ("only_if_rare" in text) != specialised
    assert "new_ = values[0]; /* trial.py:19 */" in text
    call = "trial_run(values)" if specialised else "trial_run(table, values)"
    table = f"static const real {'model' if specialised else 'table'}[] = {{0, 4}};\n"
    text = f"{table}{text}void run(real *values) {{ {call}; }}\n"
    values = np.arange(1.5, 9.5)
    expected, names = values.tolist(), dict(vars(num))
    exec(SOURCE, names)
    names["run"](model, expected)
    built(tmp_path, text, "-O2").run(values.ctypes)
    assert values.tolist() == expected


@pytest.mark.parametrize("real", [np.float32, np.float64])
def test_the_square_root_for_any_processor_is_right_to_the_last_bit_but_one(real, tmp_path):
    text = "void roots(real *v, int n) { while (n--) v[n] = num_sqrt(v[n]); }\n"
    library = built(tmp_path, text, "-DPOSELOOP_PLAIN_C", *["-DPOSELOOP_FLOAT"] * (real is np.float32))
    limits = np.finfo(real)
    powers = np.random.default_rng(0).uniform(limits.minexp - limits.nmant, limits.maxexp - 1, 20_000)
    values = np.array([*2**powers, limits.max, 0, math.inf, math.nan, -1, -math.inf], real)
    with np.errstate(invalid="ignore"):
        expected = np.sqrt(values)
    library.roots(values.ctypes, len(values))
    np.testing.assert_allclose(values, expected, rtol=limits.eps)
