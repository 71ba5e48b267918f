"""Checks the functions that some entry points reach, and gives every variable and expression its type."""

import ast
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NoReturn

from .modules import ELEMENTS, NUMBERS, Constant, Modules, Signature, refuse, without_docstring

_ANSWERS = {"status": "counts", "iterations": "counts", "with_notes": "bool"} | dict.fromkeys(
    ("pose", "residual", "error_bound", "notes"), "numbers"
)


@dataclass
class Function:
    """A checked function. Its body has only `=` to one target, calls, if, for, while, break and return.

    Each statement has its source line. A constant is a Name, with its label.
    """

    signature: Signature
    variables: dict[str, str] = field(default_factory=dict)
    arrays: dict[str, int] = field(default_factory=dict)  # each blank(), with its size
    body: list[ast.stmt] = field(default_factory=list)


class Program:
    """The `entries` of one module, or of another as in `draft.complete_rows`, with all that they call, callees first.

    The target supplies num's functions, and those of the modules in `supplied`. With `plain_loads`, which needs
    one slot, load() gives a float: a number type may have cheaper arithmetic with those.
    """

    def __init__(
        self,
        modules: Modules,
        module: str,
        entries: Collection[str],
        supplied: Collection[str] = (),
        plain_loads: bool = False,
    ) -> None:
        self.modules, self.plain_loads = modules, plain_loads
        self.entries = [name.rpartition(".")[2] for name in entries]
        self.functions: dict[str, Function] = {}
        self.constants: dict[str, Constant] = {}
        self.types: dict[ast.expr, str] = {}
        self._supplied = {"num", *supplied}
        self._begun: dict[str, Signature] = {}
        for name in entries:
            owner, _, name = name.rpartition(".")
            entry = modules.namespace(owner or module)[name]
            assert isinstance(entry, Signature)
            self.include(entry)

    def include(self, signature: Signature) -> None:
        name = signature.node.name
        if self._begun.get(name, signature) is not signature:
            refuse(
                signature.module, signature.node, f"{self._begun[name].module}.py has a function of this name"
            )
        if name in self.functions or signature.module in self._supplied:
            return
        if name in self._begun:
            refuse(signature.module, signature.node, "a function may not call itself, even through others")
        self._begun[name] = signature
        self.functions[name] = _Checker(self, signature).check()


class _Checker:
    """Checks one function. A scope holds the variables that are sure to be set, with their types."""

    def __init__(self, program: Program, signature: Signature) -> None:
        self._program, self._modules, self._module = program, program.modules, signature.module
        self._function = Function(signature)
        self._counters: list[str] = []

    def _refuse(self, node: ast.stmt | ast.expr | ast.arg, reason: str) -> NoReturn:
        refuse(self._module, node, reason)

    def check(self) -> Function:
        function, signature = self._function, self._function.signature
        for argument in signature.node.args.args:
            self._require_local(argument, argument.arg)
        scope = dict(signature.parameters)
        for node in without_docstring(signature.node):
            match node:
                case ast.Assign([ast.Name(name)], ast.Call(ast.Name("blank"), [size], [])):
                    if name in scope or name in function.variables:
                        self._refuse(node, f"{name} is in use")
                    self._require_local(node, name)
                    function.arrays[name], scope[name] = self._whole(size), "reals"
                case _:
                    function.body += self._statement(node, scope)
        if signature.returns != "None" and not isinstance(signature.node.body[-1], ast.Return):
            self._refuse(signature.node, "a function with a result must end in return")
        return function

    def _require_local(self, node: ast.stmt | ast.expr | ast.arg, name: str) -> None:
        if name in self._modules.namespace(self._module):
            self._refuse(node, f"{name} hides a name of the module")

    def _whole(self, node: ast.expr) -> int:
        value = self._modules.evaluate(self._module, node)
        if not isinstance(value, int) or not value:
            self._refuse(node, "this must be a whole number other than 0")
        return value

    def _block(self, nodes: list[ast.stmt], scope: dict[str, str]) -> list[ast.stmt]:
        inner = dict(scope)
        return [checked for node in nodes for checked in self._statement(node, inner)]

    def _statement(self, node: ast.stmt, scope: dict[str, str]) -> list[ast.stmt]:
        checked: ast.stmt
        returns = self._function.signature.returns
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
                read = {part.id for part in ast.walk(node.value) if isinstance(part, ast.Name)}
                if not all(isinstance(target, ast.Name) and target.id not in read for target in targets):
                    self._refuse(node, "only variables that it does not read can be set together")
                return [self._assign(*pair, scope) for pair in zip(targets, values, strict=True)]
            case ast.Assign([target], value):
                return [self._assign(target, value, scope)]
            case ast.AugAssign(target, op, value):
                if any(isinstance(part, ast.Call) for part in ast.walk(target)):
                    self._refuse(node, "the call in this index would be made twice")
                return [self._assign(target, ast.copy_location(ast.BinOp(target, op, value), node), scope)]
            case ast.Expr(ast.Call() as call):
                checked = ast.Expr(self._expression(call, scope))
            case ast.If(test, body, orelse):
                test = self._as(test, scope, "bool", "int")
                checked = ast.If(test, self._block(body, scope), self._block(orelse, scope))
            case ast.While(test, body, []):
                checked = ast.While(self._as(test, scope, "bool", "int"), self._block(body, scope), [])
            case ast.For(ast.Name(name), ast.Call(ast.Name("range"), [_, *_] as ends, []), body, []):
                if name in scope or len(ends) > 3:
                    self._refuse(node, "a loop takes a counter of its own, and a range")
                self._declare(node.target, name, "int")
                ends = [self._as(end, scope, "int") for end in ends[:2]] + [
                    ast.Constant(self._whole(step)) for step in ends[2:]
                ]
                self._counters.append(name)
                body = self._block(body, scope | {name: "int"})
                self._counters.pop()
                checked = ast.For(node.target, ast.Call(ast.Name("range"), ends, []), body, [])
            case ast.Break():
                checked = ast.Break()
            case ast.Return(result) if (result is None) == (returns == "None"):
                checked = ast.Return(result and self._as(result, scope, returns))
            case _:
                self._refuse(node, "the kernel has no such statement")
        return [ast.copy_location(checked, node)]

    def _declare(self, node: ast.expr, name: str, kind: str) -> None:
        self._require_local(node, name)
        if self._function.variables.setdefault(name, kind) != kind:
            self._refuse(node, f"{name} is a {kind} here and a {self._function.variables[name]} elsewhere")

    def _assign(self, target: ast.expr, value: ast.expr, scope: dict[str, str]) -> ast.stmt:
        match target:
            case ast.Name(name) if name not in scope:
                value = self._as(value, scope, *NUMBERS, "bool")
                scope[name] = self._program.types[value]
                self._declare(target, name, scope[name])
            case ast.Name(name) if scope[name] in (*NUMBERS, "bool") and name not in self._counters:
                value = self._as(value, scope, scope[name])
            case ast.Subscript(ast.Name(name)) if scope.get(name) == "reals":
                value = self._as(value, scope, "real")
            case _:
                self._refuse(target, "only a number's variable or an entry of reals can be set")
        return ast.copy_location(ast.Assign([self._expression(target, scope)], value), target)

    def _as(self, node: ast.expr, scope: dict[str, str], *wanted: str) -> ast.expr:
        """The checked expression, which must have one of these types."""
        checked = self._expression(node, scope)
        kind = self._program.types[checked]
        if kind in wanted:
            return checked
        if kind == "float" and "real" in wanted and self._program.plain_loads:
            checked = ast.Call(ast.Name("splat"), [checked], [])
            self._program.types[checked] = "real"
            return checked
        self._refuse(node, f"this is {kind}, where {' or '.join(wanted)} is needed")

    def _expression(self, node: ast.expr, scope: dict[str, str]) -> ast.expr:
        checked, self._program.types[checked] = self._typed(node, scope)
        return checked

    def _typed(self, node: ast.expr, scope: dict[str, str]) -> tuple[ast.expr, str]:
        types = self._program.types
        if isinstance(constant := self._modules.resolve(self._module, node), Constant):
            self._program.constants[constant.label] = constant
            return ast.Name(constant.label), type(constant.value).__name__
        match node:
            case ast.Constant(value) if type(value) in (int, float, bool):
                return node, type(value).__name__
            case ast.Name(name):
                if name not in scope:
                    self._refuse(node, "this is not sure to be set here")
                return node, scope[name]
            case ast.Attribute(ast.Name(name), member) if scope.get(name) == "Answers" and member in _ANSWERS:
                return node, _ANSWERS[member]
            case ast.Subscript(array, index):
                if isinstance(index, ast.UnaryOp):
                    self._refuse(node, "an index does not count from the end")
                array = self._as(array, scope, *ELEMENTS)
                return ast.Subscript(array, self._as(index, scope, "int")), ELEMENTS[types[array]]
            case ast.UnaryOp(ast.USub() as sign, operand):
                operand = self._as(operand, scope, *NUMBERS)
                return ast.UnaryOp(sign, operand), types[operand]
            case ast.UnaryOp(ast.Not() as negation, operand):
                return ast.UnaryOp(negation, self._as(operand, scope, "bool", "int")), "bool"
            case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() as op, right):
                left, right = self._as(left, scope, *NUMBERS), self._as(right, scope, *NUMBERS)
                return ast.BinOp(left, op, right), max(types[left], types[right], key=NUMBERS.index)
            case ast.BinOp(left, ast.Div() as op, right):  # reals have divide(), which never raises
                return ast.BinOp(self._as(left, scope, "float"), op, self._as(right, scope, "float")), "float"
            case ast.BinOp(left, ast.Mod() | ast.RShift() | ast.BitAnd() as op, right):
                return ast.BinOp(self._as(left, scope, "int"), op, self._as(right, scope, "int")), "int"
            case ast.BoolOp(joint, values):
                return ast.BoolOp(joint, [self._as(part, scope, "bool") for part in values]), "bool"
            case ast.Compare(
                left, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE() | ast.Eq() | ast.NotEq()], [right]
            ):
                # Lanes may differ, so reals have if_less() and any_less().
                left, right = self._as(left, scope, "int", "float"), self._as(right, scope, "int", "float")
                return ast.Compare(left, node.ops, [right]), "bool"
            case ast.Call(keywords=[]):
                return self._call(node, scope)
        self._refuse(node, "the kernel has no such expression")

    def _call(self, node: ast.Call, scope: dict[str, str]) -> tuple[ast.expr, str]:
        callee = self._modules.resolve(self._module, node.func)
        if not isinstance(callee, Signature):
            self._refuse(node, "this is not a function of the kernel")
        name = callee.node.name
        if name == "blank":
            self._refuse(node, "blank() only starts a variable, outside any loop or branch")
        if len(node.args) != len(callee.parameters):
            self._refuse(node, f"{name} takes {len(callee.parameters)} arguments")
        self._program.include(callee)
        arguments = [
            self._as(argument, scope, *(("float", "int") if kind == "float" else (kind,)))
            for argument, kind in zip(node.args, callee.parameters.values(), strict=True)
        ]
        returns = "float" if name == "load" and self._program.plain_loads else callee.returns
        return ast.Call(ast.Name(name), arguments, []), returns
