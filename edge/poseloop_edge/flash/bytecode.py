"""Compiles source with mpy-cross, leaving out what a board would only spend its heap on."""

import ast
import subprocess
import tempfile
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from types import ModuleType

import mpy_cross

from poseloop.errors import PoseloopError
from poseloop_edge.flash.sources import SHELL, Uncompiled, write_files

_DECIDED = {"TYPE_CHECKING": False, "cython.compiled": False, "not cython.compiled": True}


def compiled(texts: Mapping[str, bytes], *options: str) -> dict[str, bytes]:
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder), texts)
        for name in sorted(texts):
            # Line numbers and file names are left out: the heap is too small for them.
            process = mpy_cross.run(
                "-O3", "-s", "poseloop", *options, name, cwd=folder, stderr=subprocess.PIPE, text=True
            )
            if problem := process.communicate()[1] or process.returncode:
                raise PoseloopError(f"mpy-cross cannot compile {name}: {problem}")
            found[name[:-2] + "mpy"] = Path(folder, name).with_suffix(".mpy").read_bytes()
    return found


def pruned(code: Uncompiled, paths: Iterable[str], never_called: Collection[str] = ()) -> dict[str, bytes]:
    """With whole-number constants in place, and without annotations and what is `never_called` or never named."""
    trees = {}
    for path in set(paths) - {"main.py", "cython.py"}:
        names = {} if path in SHELL or "__" in path else vars(code.module(path[:-3].replace("/", ".")))
        dead = never_called if path.startswith("poseloop/") else ()
        trees[path] = _Simplifier(names, dead).visit(ast.parse(code.texts[path]))
    size = 0
    while size != (size := sum(1 for tree in trees.values() for _ in ast.walk(tree))):
        named = {"load", "run", "try_vector"}.union(*map(_named, trees.values()))
        trees = {path: tree for path, tree in trees.items() if _is_used(Path(path).stem, named | {"start"})}
        for tree in trees.values():
            _drop_unused(tree.body, named, {n.id for n in ast.walk(tree) if isinstance(n, ast.Name)})
    return {path: ast.unparse(tree).encode() for path, tree in trees.items()}


def _is_used(name: str, named: Collection[str]) -> bool:
    return name in named or name.startswith("__")


def _named(tree: ast.AST) -> set[str]:
    found = set()
    for node in ast.walk(tree):
        match node:
            case ast.Name(name, ast.Load()) | ast.Attribute(attr=name) | ast.alias(name):
                found.add(name)
            case ast.ImportFrom(str(module)):
                found.add(module.rpartition(".")[2])
    return found


def _drop_unused(body: list[ast.stmt], named: set[str], named_here: set[str]) -> None:
    def is_used(node: ast.stmt) -> bool:
        match node:
            case ast.Import(aliases) | ast.ImportFrom(names=aliases):
                aliases[:] = [alias for alias in aliases if (alias.asname or alias.name) in named_here]
                return bool(aliases)
            case ast.Assign(targets):
                return any(not isinstance(target, ast.Name) or target.id in named for target in targets)
            case ast.ClassDef(name) | ast.FunctionDef(name):
                if isinstance(node, ast.ClassDef):
                    _drop_unused(node.body, named, named_here)
                return _is_used(name, named)
        return True

    body[:] = list(filter(is_used, body)) or [ast.Pass()]


class _Simplifier(ast.NodeTransformer):
    def __init__(self, names: Mapping[str, object], never_called: Collection[str]) -> None:
        self._names, self._never_called = names, never_called

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        taken = _DECIDED.get(ast.unparse(node.test))
        self.generic_visit(node)
        return node if taken is None else node.body if taken else node.orelse

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST | None:
        node.returns = None
        return None if node.name in self._never_called else self.generic_visit(node)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        node.names = [alias for alias in node.names if alias.name not in self._never_called]
        return node if node.names else None

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.annotation = ast.Constant(0)
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return _in_place(node, node.id, self._names) if isinstance(node.ctx, ast.Load) else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        owner = self._names.get(ast.unparse(node.value))
        if isinstance(owner, ModuleType):
            return _in_place(node, node.attr, vars(owner))
        return self.generic_visit(node)


def _in_place(node: ast.expr, name: str, names: Mapping[str, object]) -> ast.expr:
    value = names.get(name)
    return ast.parse(repr(value), mode="eval").body if name.isupper() and type(value) is int else node
