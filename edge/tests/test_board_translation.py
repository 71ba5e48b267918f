"""The translator of live objects, against Python itself; and that every kind of site can be translated."""

import ctypes
import random
import subprocess
from importlib.resources import files

import pytest
import tomlkit

from board_bench import SOURCE, Drill
from poseloop.loading import build_model
from poseloop.translator.modules import TranslationError
from poseloop_edge.flash.native import translated
from poseloop_edge.flash.objects import Translation
from poseloop_edge.flash.sources import Uncompiled

SAMPLE = """
class Part:
    def __init__(self, weight):
        self.weight = weight

class Sample:
    def __init__(self):
        self.total, self.fixed, self.never = 0, 3, None
        self.data = bytearray(4)
        self.parts = [Part(1), None, Part(2.5)]
        self.same = self.parts[0]

    def bump(self):
        self.total += 1
        return self.total

    def run(self, a, b):
{}
"""
FAILED = -(2**63)


def translate(*lines):
    code = Uncompiled({"sample.py": SAMPLE.format("\n".join(" " * 8 + line for line in lines)).encode()})
    sample = code.module("sample").Sample()
    return sample, *Translation(sample, code.texts, object).text([(type(sample).run, ["int", "int"])])


def test_translated_code_gives_what_python_gives_and_fails_where_it_raises(tmp_path):
    sample, text, root, (body,) = translate(
        "if self.never is not None and self.never.anything or self.fixed != 3:",
        "    raise NotImplementedError",
        "found = self.total * 1000 + self.bump() - 7 * self.bump() + (a or b) + (a and self.bump())",
        "a, b = b, a",
        "found += a // (b or 7) + a % (b or -7) + (a << 33 >> 31) + ~a + max(a, b, 2) + int(a / 2) + (-3 < a <= b)",
        "self.same.weight = a",
        "for at in range(a, b):",
        "    if at in (0, 2):",
        "        continue",
        "    found += at",
        "if b % 4 == 0:",
        "    self.data[abs(a)] = 40 * b",
        "return found + int(2 * self.parts[abs(a) % 3].weight) + self.data[2] + 100 // (a + 5)",
    )
    (tmp_path / "sample.c").write_text(
        (files("poseloop_edge.flash") / "objects.h").read_text()
        + f"{text}\n__attribute__((noinline)) int64_t inner(int a, int b) {{ return {body.name}({root}, a, b); }}"
        + "\nint64_t run(int a, int b) { return __builtin_setjmp(escape) ? INT64_MIN : inner(a, b); }"
    )
    subprocess.run(
        ["gcc", "-shared", "-fPIC", "-fwrapv", "sample.c", "-o", "sample.so"], cwd=tmp_path, check=True
    )
    run = ctypes.CDLL(tmp_path / "sample.so").run
    run.restype = ctypes.c_int64
    dice, raised = random.Random(1), set()
    for _ in range(2000):
        a, b = dice.randint(-9, 9), dice.randint(-9, 9)
        try:
            expected = sample.run(a, b)
        except Exception as error:
            expected = FAILED
            raised.add(type(error))
        assert run(a, b) == expected, (a, b)
    assert raised == {AttributeError, IndexError, ValueError, ZeroDivisionError}


@pytest.mark.parametrize(
    "line",
    [
        "return [a]",
        "raise ValueError",
        "return a**b",
        "return round(a)",
        "return a / 2 % 3",
        "self.data[0] = 0.5",
    ],
)
def test_what_is_not_understood_is_refused_with_its_line(line):
    with pytest.raises(TranslationError, match=r"sample\.py:18: "):
        translate(line)


@pytest.mark.parametrize(
    "profiles", [["bare"], ["bare", "float", "cia402", "jvl-mac", "oriental-az", "igus-d1"]]
)
def test_a_site_of_any_drives_on_both_kinds_of_link_is_translated(tmp_path, profiles):
    bare = "format = 2\nword_order = 'high-first'\n[position]\naddress = 0\nbits = 32\nsigned = true\n"
    (tmp_path / "bare.toml").write_text(bare)
    (tmp_path / "float.toml").write_text(bare + 'form = "float"\nscale = 1000\n')

    def mix(path):
        site = tomlkit.parse(path.read_text()).unwrap()
        for drive, profile in zip(site["drives"], profiles * 6, strict=False):
            local = profile in ("bare", "float")
            drive |= {"profile": f"{profile}.toml" if local else profile, "absolute": True, "max_speed": 1e30}
        site["drives"][0]["link"] = "rtu:///dev/null?baud=1000000"
        path.write_text(tomlkit.dumps(site))

    it = Drill(tmp_path, edit=mix, period_ms=50)
    text, _ = translated(SOURCE, it.settings, build_model(it.bundle))
    subprocess.run(["gcc", "-fsyntax-only", "-w", "-xc", "-"], input=text, text=True, check=True)
    assert "Decoder_take" in text
    assert ("Form_take" in text) == ("float" in profiles)
    assert "f_read_write" not in text
