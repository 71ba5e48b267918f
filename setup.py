"""Compiles the Cython extensions: the kernel once per instruction set, and the rest once.

POSELOOP_CHECKED=1 makes the checked build instead, which `make test-checked` uses: see docs/solver.md.
"""

import os
import re
import shlex
import subprocess
import sys
import sysconfig
from importlib import import_module, util
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

# Importing poseloop needs the extensions, so its translator is loaded as a package of its own.
TRANSLATOR = util.spec_from_file_location("translator", "shared/poseloop/translator/__init__.py")
sys.modules["translator"] = util.module_from_spec(TRANSLATOR)
to_cython = import_module("translator.to_cython")

# Doubles in a register, and the flags that allow it. poseloop.compiled.cpu picks one at import.
INSTRUCTION_SETS = {"baseline": (2, [])}
if sysconfig.get_platform().endswith("x86_64"):
    INSTRUCTION_SETS["avx2"] = (4, ["-mavx2", "-mfma"])
    INSTRUCTION_SETS["avx512"] = (8, ["-mavx512f", "-mavx512dq", "-mavx512vl", "-mfma"])

ALWAYS_INLINE = ["-DCYTHON_INLINE=inline __attribute__((always_inline))", "-Wno-attributes"]

# The kernel's small arrays stay in registers only if every call is inlined and every short loop unrolled.
KERNEL_FLAGS = [
    "-O3",
    "-g0",
    "-fno-wrapv",
    "-ffp-contract=fast",
    "-fno-tree-vectorize",
    *ALWAYS_INLINE,
    "-Wno-unused-function",
]
COMPILER = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC"))
if "clang" not in subprocess.run([*COMPILER, "--version"], capture_output=True, text=True).stdout:
    KERNEL_FLAGS += [
        "--param=max-completely-peel-times=40",
        "--param=max-completely-peeled-insns=4000",
        "-fno-tree-loop-distribute-patterns",
        # Or the network's loops are unrolled for the widest layer, and the code outgrows the CPU's cache.
        "-fno-aggressive-loop-optimizations",
        "-fira-algorithm=priority",  # spills fewer registers in the batch builds
        "-Wno-maybe-uninitialized",
    ]

# Nothing here may let the compiler reorder sums or assume away NaN: proof/forms.pxi accounts for both.
PROOF_FLAGS = ["-O3", "-g0", "-fno-math-errno", "-Wno-psabi", "-Wno-uninitialized", *ALWAYS_INLINE]

PLAIN_FLAGS = ["-O2", "-g0", "-fno-math-errno", "-fno-plt"]

CHECKED = bool(os.environ.get("POSELOOP_CHECKED"))
SANITIZERS = ["-fsanitize=address,bounds", "-fno-sanitize-recover=all"]
CHECKED_FLAGS = ["-O0", "-g1", "-DPOSELOOP_CHECKED", "-ftrivial-auto-var-init=pattern", *SANITIZERS]
CHECKED_BUILD = {"build_base": "build/checked", "build_lib": "build/checked/lib"}

# Generated and copied sources include files from these folders.
INCLUDED_FROM = ["shared/poseloop/compiled", "edge/poseloop_edge/trajectory"]

NUMPY_API = re.compile("cimport numpy|from numpy cimport")


def generate(name: str, text: str) -> Path:
    """Write a source file, unless it is up to date and so needs no compiling."""
    path = Path(name)
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return path


def kernel_extensions() -> list[Extension]:
    found = []
    for name, (width, flags) in INSTRUCTION_SETS.items():
        for form, module, slots, lanes, bits in (
            ("single", to_cython.solver_module, width, 1, 64),
            ("batch", to_cython.solver_module, 1, width, 64),
            ("draft", to_cython.draft_module, 1, 2 * width, 32),
        ):
            source = generate(f"build/kernel/{form}_{name}.pyx", module(slots, lanes))
            found.append(
                Extension(
                    f"poseloop.compiled.{source.stem}",
                    [str(source)],
                    include_dirs=["shared/poseloop/compiled"],
                    depends=["shared/poseloop/compiled/num.h"],
                    define_macros=[("SLOTS", str(slots)), ("LANES", str(lanes)), ("PRECISION", str(bits))],
                    extra_compile_args=[*(CHECKED_FLAGS if CHECKED else KERNEL_FLAGS), *flags],
                    extra_link_args=SANITIZERS if CHECKED else [],
                )
            )
    return found


def proof_extensions() -> list[Extension]:
    """The proof's box search, which has no use for registers wider than AVX2's."""
    return [
        Extension(
            f"poseloop_trainer.proof.boxes_{name}",
            [f"trainer/poseloop_trainer/proof/boxes_{name}.pyx"],
            extra_compile_args=[*(CHECKED_FLAGS if CHECKED else PROOF_FLAGS), *INSTRUCTION_SETS[name][1]],
            extra_link_args=SANITIZERS if CHECKED else [],
        )
        for name in sorted(INSTRUCTION_SETS.keys() - {"avx512"})
    ]


def with_bounds_checks(source: Path) -> Path:
    """A file's own directive outranks the build's, so one that turns the checks off is built from a copy."""
    text = source.read_text()
    checked = re.sub(r"\b(boundscheck|initializedcheck)([=(])False", r"\1\2True", text)
    return source if checked == text else generate(f"build/checked/{source}", checked)


def plain_extensions() -> list[Extension]:
    """Every .pyx, and every .py that has a .pxd beside it, each as the module of its own name."""
    found = []
    for package in (Path("shared/poseloop"), Path("edge/poseloop_edge")):
        typed = (pxd.with_suffix(".py") for pxd in package.rglob("*.pxd"))
        for source in sorted([*package.rglob("*.pyx"), *filter(Path.exists, typed)]):
            name = ".".join(source.relative_to(package.parent).with_suffix("").parts)
            found.append(
                Extension(
                    name,
                    [str(with_bounds_checks(source) if CHECKED else source)],
                    include_dirs=[numpy.get_include()] if NUMPY_API.search(source.read_text()) else [],
                    define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
                    extra_compile_args=CHECKED_FLAGS if CHECKED else PLAIN_FLAGS,
                    extra_link_args=SANITIZERS if CHECKED else [],
                )
            )
    return found


if __name__ == "__main__":
    generate("build/kernel/setpoint.pxi", to_cython.set_point_include())
    setup(
        packages=[
            *(
                name
                for root in ("shared", "trainer", "edge")
                for name in find_packages(root, include=["poseloop*"])
            ),
            "poseloop_board",
        ],
        ext_modules=cythonize(
            kernel_extensions() + proof_extensions() + plain_extensions(),
            nthreads=2,
            build_dir="build/cython",
            include_path=["shared", "edge", "build/kernel", *INCLUDED_FROM],
            quiet=True,
            compiler_directives={"show_performance_hints": False} if CHECKED else {},
        ),
        options={
            "build_ext": {"parallel": 2},
            "build": CHECKED_BUILD if CHECKED else {},
        },
    )
