"""The source that a board runs, which is the very source that the PC runs, and a way to run it as a board would."""

import builtins
import sys
from collections.abc import Mapping, Sequence
from importlib.resources import files
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

_SHARED = {"poseloop": "kernel/*.py", "poseloop_edge": "portable/*.py", "poseloop_board": "*.py"}
_TOP_LEVEL = ("poseloop_board/cython.py", "poseloop_board/main.py")

# These move the bytes, and stay bytecode on every board.
_SHELL = ("__init__", "start", "app", "server", "link", "tcp", "uart", "sizes")
SHELL = [f"poseloop_board/{name}.py" for name in _SHELL]


def sources() -> dict[str, bytes]:
    """By their paths on the board."""
    found = {}
    for package, pattern in _SHARED.items():
        root = Path(str(files(package)))
        for path in sorted(root.glob(pattern)):
            name = Path(package, path.relative_to(root))
            found[path.name if name.as_posix() in _TOP_LEVEL else name.as_posix()] = path.read_bytes()
        # The packages' own __init__ files may import NumPy.
        found[f"{package}/__init__.py"] = b""
    return found


def write_files(folder: Path, contents: Mapping[str, bytes]) -> None:
    for name, data in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


class Uncompiled:
    """Imports these sources apart from sys.modules, where Cython's builds of them stand under the same names."""

    def __init__(self, texts: Mapping[str, bytes]) -> None:
        self.texts = texts
        self._modules: dict[str, ModuleType] = {}

    def module(self, name: str) -> Any:
        if name not in self._modules:
            path, module = self._path(name), ModuleType(name)
            self._modules[name] = module
            module.__package__ = name if path.endswith("__init__.py") else name.rpartition(".")[0]
            vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
            exec(compile(self.texts[path], path, "exec"), vars(module))
        return self._modules[name]

    def _path(self, name: str) -> str:
        stem = name.replace(".", "/")
        return next((path for path in (f"{stem}.py", f"{stem}/__init__.py") if path in self.texts), "")

    def _import(self, name: str, scope: Any, _: Any, wanted: Sequence[str] | None, level: int) -> Any:
        name = resolve_name("." * level + name, scope["__package__"])
        if not self._path(name):
            return __import__(name, fromlist=wanted or ())
        for part in wanted or ():
            if self._path(f"{name}.{part}"):
                setattr(self.module(name), part, self.module(f"{name}.{part}"))
        return self.module(name)


if __name__ == "__main__":
    write_files(Path(sys.argv[1]), sources())
