"""Reads the kernel's modules: their imports, constants and function signatures."""

import ast
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

KERNEL = Path(__file__).parents[1] / "kernel"

NUMBERS = ("int", "float", "real")  # each wider than the one before
ELEMENTS = {"reals": "real", "table": "float", "singles": "float", "numbers": "float", "counts": "int"}
TYPES = (*NUMBERS, *ELEMENTS, "bool", "Answers", "None")

# num.py binds these to Python's own functions, which have no annotations.
_BUILT_IN = """
def absolute(value: real) -> real: ...
def larger(a: real, b: real) -> real: ...
def smaller(a: real, b: real) -> real: ...
"""


class TranslationError(Exception):
    """Source that might not mean the same compiled as it does interpreted."""


def refuse(module: str, node: ast.stmt | ast.expr | ast.arg, reason: str) -> NoReturn:
    raise TranslationError(f"{module}.py:{node.lineno}: {reason}: {ast.unparse(node).splitlines()[0]}")


@dataclass(frozen=True)
class Constant:
    module: str
    name: str
    value: float

    @property
    def label(self) -> str:
        """Its name in the output, where all modules share one namespace."""
        return f"{self.module}_{self.name}"


@dataclass(frozen=True, eq=False)
class Signature:
    module: str
    node: ast.FunctionDef
    parameters: dict[str, str]
    returns: str


Namespace = dict[str, "Constant | Signature | Namespace | str"]  # a str is the name of a type


class Modules:
    """The modules in `folder`, for registers of `slots` entries of one pose, or of `lanes` poses."""

    def __init__(self, slots: int = 1, lanes: int = 1, folder: Path = KERNEL) -> None:
        self._folder = folder
        sizes = {"SLOTS": slots, "LANES": lanes, "PARTS": -(-6 // slots), "OCTET": 8 // slots}
        num: Namespace = {name: name for name in TYPES}
        num |= {name: Constant("num", name, size) for name, size in sizes.items()}
        # Each target has its own num, so only the signatures of the interpreter's are read.
        for node in ast.parse((KERNEL / "num.py").read_text() + _BUILT_IN).body:
            if isinstance(node, ast.FunctionDef):
                num[node.name] = _signature("num", node)
        self._read: dict[str, Namespace] = {"num": num}

    def namespace(self, module: str) -> Namespace:
        if module not in self._read:
            names = self._read[module] = {}
            for node in without_docstring(ast.parse((self._folder / f"{module}.py").read_text())):
                for name, meaning in self._definitions(module, node).items():
                    if name in names:
                        refuse(module, node, f"{name} is defined twice")
                    names[name] = meaning
        return self._read[module]

    def _definitions(self, module: str, node: ast.stmt) -> Namespace:
        match node:
            case ast.ImportFrom(level=1):
                return {alias.asname or alias.name: self._import(module, node, alias) for alias in node.names}
            case ast.Assign(targets) if all(isinstance(target, ast.Name) for target in targets):
                value = self.evaluate(module, node.value)
                return {name: Constant(module, name, value) for name in map(ast.unparse, targets)}
            case ast.FunctionDef():
                return {node.name: _signature(module, node)}
        refuse(module, node, "a module holds only imports from the kernel, constants and functions")

    def _import(
        self, module: str, node: ast.ImportFrom, alias: ast.alias
    ) -> Constant | Signature | Namespace | str:
        source = node.module or alias.name
        if source not in self._read and not (self._folder / f"{source}.py").exists():
            refuse(module, node, f"the kernel has no module {source}")
        found = self.namespace(source)
        if node.module and alias.name not in found:
            refuse(module, node, f"{source} has no {alias.name}")
        return found[alias.name] if node.module else found

    def resolve(self, module: str, node: ast.expr) -> object:
        """What `name` or `module.name` stands for, or None."""
        match node:
            case ast.Name(name):
                return self.namespace(module).get(name)
            case ast.Attribute(ast.Name(owner), name):
                found = self.namespace(module).get(owner)
                return found.get(name) if isinstance(found, dict) else None
        return None

    def evaluate(self, module: str, node: ast.expr) -> float:
        """The value of arithmetic on numbers and constants."""

        def literal(part: ast.expr) -> ast.expr:
            match part:
                case ast.Constant(value) if type(value) in (int, float):
                    return part
                case ast.UnaryOp(ast.USub()):
                    return ast.UnaryOp(part.op, literal(part.operand))
                case ast.BinOp(op=ast.Add() | ast.Sub() | ast.Mult() | ast.Div() | ast.FloorDiv()):
                    return ast.BinOp(literal(part.left), part.op, literal(part.right))
            found = self.resolve(module, part)
            if not isinstance(found, Constant):
                refuse(module, part, "this is not a constant number")
            return ast.Constant(found.value)

        value: float = eval(ast.unparse(literal(node)))
        return value


def without_docstring(node: ast.Module | ast.FunctionDef) -> list[ast.stmt]:
    return node.body[ast.get_docstring(node) is not None :]


def _signature(module: str, node: ast.FunctionDef) -> Signature:
    def type_of(owner: ast.arg | ast.FunctionDef, annotation: ast.expr | None) -> str:
        if annotation is None or ast.unparse(annotation) not in TYPES:
            refuse(module, owner, f"the annotation must be one of {', '.join(TYPES)}")
        return ast.unparse(annotation)

    given = node.args
    if (
        node.decorator_list
        or given.defaults
        or given.vararg
        or given.kwarg
        or given.kwonlyargs
        or given.posonlyargs
    ):
        refuse(module, node, "a function has plain parameters, and no defaults or decorators")
    parameters = {argument.arg: type_of(argument, argument.annotation) for argument in given.args}
    return Signature(module, node, parameters, type_of(node, node.returns))
