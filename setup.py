"""Compiles the Cython extensions."""

from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup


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
                    [str(source)],
                    include_dirs=[str(source.parent), numpy.get_include()],
                    extra_compile_args=["-O2", "-g0"],
                )
            )
    return found


setup(ext_modules=cythonize(plain_extensions(), build_dir="build/cython", include_path=["shared", "edge"]))
