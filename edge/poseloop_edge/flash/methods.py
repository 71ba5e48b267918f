"""Translates one function of a live object to C. What it does not understand it refuses, with file and line.

Every value goes into a variable of its own, so that C works in Python's order. Where Python would raise, the
primitives of objects.h do.
"""

import ast
import operator
import struct
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Any, NoReturn, Protocol

from poseloop.translator.modules import TranslationError, without_docstring
from poseloop_edge.flash.object_types import (
    NUMBERS,
    UNSEEN,
    Instance,
    Items,
    Type,
    either,
    in_c,
    literal,
    type_of,
)

_ARITHMETIC = {ast.Add: "{} + {}", ast.Sub: "{} - {}", ast.Mult: "{} * {}"}
_WHOLE = {
    ast.FloorDiv: "floor_divide({}, {})",
    ast.Mod: "modulo({}, {})",
    ast.LShift: "{} << places({})",
    ast.RShift: "{} >> places({})",
    ast.BitAnd: "{} & {}",
    ast.BitOr: "{} | {}",
    ast.BitXor: "{} ^ {}",
}
_RELATIONS: dict[type, tuple[str, Any]] = {
    ast.Lt: ("<", operator.lt),
    ast.LtE: ("<=", operator.le),
    ast.Eq: ("==", operator.eq),
    ast.Gt: (">", operator.gt),
    ast.GtE: (">=", operator.ge),
    ast.NotEq: ("!=", operator.ne),
}
_PACKED = {"H": "uint16_t", "I": "uint32_t", "f": "float", "d": "double"}


@dataclass(frozen=True)
class CValue:
    code: str
    kind: Type
    known: tuple[Any, ...] = ()  # holds the value, if it is a constant


def constant(value: Any) -> CValue:
    plain = value is None or isinstance(value, int | float | str)
    return CValue(literal(value), type_of(value), (value,)) if plain else CValue("", "name", (value,))


class Whole(Protocol):
    """What one function needs of objects.Translation."""

    def function(self, function: FunctionType, kinds: tuple[Type, ...]) -> "CFunction": ...
    def widen(self, place: Hashable, kind: Type = UNSEEN) -> Type: ...
    def field(self, owner: type, name: str, pointer: str, given: Type | None = None) -> CValue: ...


class CFunction:
    def __init__(
        self, whole: Whole, function: FunctionType, node: ast.FunctionDef, kinds: tuple[Type, ...]
    ) -> None:
        self._whole, self._function, self._node, self._kinds = whole, function, node, kinds
        self._variables: dict[str, Type] = {}
        self._here: ast.stmt = node
        self.name = ""
        self.lines: list[str] = []
        self.returns: Type = UNSEEN

    def translate(self, supplied: bool) -> None:
        """A `supplied` method calls the C function of its class's name and its own, with no `self`."""
        names = [argument.arg for argument in self._node.args.args]
        if len(names) != len(self._kinds):
            self._refuse("every argument must be given")
        if supplied:
            given = ", ".join(f"a{index}" for index in range(1, len(names)))
            call = f"{self._function.__qualname__.replace('.', '_')}({given})"
            return self._return(self._new(call, "int"))
        for index, name in enumerate(names):
            self._store(self._variable(name, self._kinds[index]), CValue(f"a{index}", self._kinds[index]))
        if self._block(without_docstring(self._node)):
            self._return(constant(None))

    def name_as(self, name: str) -> None:
        self.name = name
        parameters = ", ".join(f"{in_c(kind)} a{index}" for index, kind in enumerate(self._kinds))
        variables = [f"{in_c(kind)} {variable} = {{0}};" for variable, kind in self._variables.items()]
        self.lines = [f"static {in_c(self.returns)} {name}({parameters}) {{", *variables, *self.lines, "}"]

    def _refuse(self, reason: str) -> NoReturn:
        place = f"{self._function.__code__.co_filename}:{self._here.lineno}"
        raise TranslationError(f"{place}: {reason}: {ast.unparse(self._here).splitlines()[0]}")

    def _new(self, code: str, kind: Type) -> CValue:
        if kind == "byte":
            kind = "int"
        self.lines.append(f"{in_c(kind)} t{len(self.lines)} = {code};")
        return CValue(f"t{len(self.lines) - 1}", kind, (None,) if kind == "None" else ())

    def _variable(self, name: str, given: Type = UNSEEN) -> CValue:
        kind = self._variables[f"v_{name}"] = self._whole.widen((self._function, self._kinds, name), given)
        return CValue(f"v_{name}", kind)

    def _store(self, place: CValue, value: CValue) -> None:
        if place.kind == "byte":
            value = CValue(f"byte({self._as(value, 'bool', 'int').code})", "byte")
        widened_items = isinstance(value.kind, Items) and value.kind != place.kind
        if either(place.kind, value.kind) != place.kind or widened_items or value.kind in ("name", "str"):
            self._refuse(f"this puts {value.kind} where {place.kind} is kept")
        self.lines.append(f"{place.code} = {value.code};")

    def _as(self, value: CValue, *kinds: str) -> CValue:
        if value.kind not in kinds:
            self._refuse(f"this is {value.kind}, where {' or '.join(kinds)} is needed")
        return value

    @contextmanager
    def _inside(self, head: str) -> Iterator[None]:
        self.lines.append(f"{head} {{")
        yield
        self.lines.append("}")

    def _block(self, nodes: Sequence[ast.stmt]) -> bool:
        """Returns whether its end can be reached."""
        return all(self._statement(node) for node in nodes)

    def _statement(self, node: ast.stmt) -> bool:
        self._here = node
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(parts)):
                for target, value in zip(targets, list(map(self._value, parts)), strict=True):
                    self._assign(target, value)
            case ast.Assign(targets, source):
                value = self._value(source)
                for target in targets:
                    self._assign(target, value)
            case ast.AugAssign(target, op, source) if not any(
                isinstance(n, ast.Call) for n in ast.walk(target)
            ):
                self._assign(target, self._value(ast.BinOp(target, op, source)))
            case ast.Expr(ast.Call() as call):
                self._value(call)
            case ast.If(test, body, orelse):
                if (truth := self._truth(test)).known:
                    return self._block(body if truth.known[0] else orelse)
                with self._inside(f"if ({truth.code})"):
                    goes_on = self._block(body)
                with self._inside("else"):
                    return self._block(orelse) or goes_on
            case ast.While(test, body, []):
                with self._inside("for (;;)"):
                    self.lines.append(f"if (!{self._truth(test).code}) break;")
                    self._block(body)
            case ast.For(target, source, body, []):
                self._loop(target, source, body)
            case ast.Break() | ast.Continue():
                self.lines.append(f"{ast.unparse(node)};")
                return False
            case ast.Return(result):
                self._return(self._value(result) if result else constant(None))
                return False
            case _:
                self._refuse("a board's native code has no such statement")
        return True

    def _return(self, value: CValue) -> None:
        self.returns = self._whole.widen((self._function, self._kinds), value.kind)
        self.lines.append(f"return {value.code};")

    def _loop(self, target: ast.expr, source: ast.expr, body: list[ast.stmt]) -> None:
        match source:
            case ast.Call(ast.Name("range"), [_] | [_, _] as ends):
                items, (start, stop) = None, [constant(0), *map(self._whole_number, ends)][-2:]
            case _:
                items = self._value(source)
                start, stop = constant(0), self._length(items)
        if stop.known != (0,):
            at = CValue(f"i{len(self.lines)}", "int")
            with self._inside(
                f"for (int32_t {at.code} = small({start.code}); {at.code} < small({stop.code}); {at.code}++)"
            ):
                self._assign(target, self._read(self._item(items, at)) if items else at)
                self._block(body)

    def _assign(self, target: ast.expr, value: CValue) -> None:
        match target:
            case ast.Name(name):
                self._store(self._variable(name, value.kind), value)
            case ast.Attribute(owner, name):
                self._store(self._member(self._value(owner), name, value.kind), value)
            case ast.Subscript(items, index):
                self._store(self._item(self._value(items), self._whole_number(index)), value)
            case ast.Tuple(targets):
                self.lines.append(f"require({self._length(value).code} == {len(targets)});")
                for at, part in enumerate(targets):
                    self._assign(part, self._read(self._item(value, constant(at))))
            case _:
                self._refuse("this cannot be set")

    def _length(self, items: CValue) -> CValue:
        if not isinstance(items.kind, Items):
            self._refuse(f"{items.kind} has no items")
        return constant(0) if items.kind.of == UNSEEN else CValue(f"(int64_t){items.code}.length", "int")

    def _item(self, items: CValue, index: CValue) -> CValue:
        self._length(items)
        assert isinstance(items.kind, Items)
        return CValue(f"ITEM({in_c(items.kind.of)}, {items.code}, {index.code})", items.kind.of)

    def _present(self, owner: CValue) -> type:
        if not isinstance(owner.kind, Instance):
            self._refuse(f"{owner.kind} has no fields")
        if owner.kind.optional:
            self.lines.append(f"require({owner.code});")
        return owner.kind.of

    def _member(self, owner: CValue, name: str, given: Type | None = None) -> CValue:
        return self._whole.field(self._present(owner), name, owner.code, given)

    def _read(self, place: CValue) -> CValue:
        return place if place.known else self._new(place.code, place.kind)

    def _whole_number(self, node: ast.expr) -> CValue:
        value = self._as(self._value(node), "bool", "int")
        return CValue(f"(int64_t){value.code}", "int", value.known)

    def _truth(self, node: ast.expr) -> CValue:
        if isinstance(node, ast.BoolOp):
            return self._short_circuit(node, as_truth=True)
        return self._truth_of(self._value(node))

    def _truth_of(self, value: CValue) -> CValue:
        if value.known:
            return constant(bool(value.known[0]))
        return CValue(
            f"({(self._length(value) if isinstance(value.kind, Items) else value).code} != 0)", "bool"
        )

    def _short_circuit(self, node: ast.BoolOp, as_truth: bool) -> CValue:
        decisive, opened = isinstance(node.op, ast.Or), 0
        name = f"either_{node.lineno}_{node.col_offset}_{node.end_col_offset}"
        for part in node.values:
            value = self._truth(part) if as_truth else self._value(part)
            decided = bool(value.known) and bool(value.known[0]) == decisive
            if decided or part is node.values[-1]:
                break
            if not value.known:
                self._assign(ast.Name(name), value)
                self.lines.append(f"if ({self._truth_of(value).code} != {decisive:d}) {{")
                opened += 1
        if opened:
            self._assign(ast.Name(name), value)
            self.lines.append("}" * opened)
        return (
            value if not opened or (decided and value.kind == "bool" and as_truth) else self._variable(name)
        )

    def _value(self, node: ast.expr) -> CValue:
        match node:
            case ast.Constant(known):
                return constant(known)
            case ast.Name(name) if name in self._function.__code__.co_varnames:
                return self._read(self._variable(name))
            case ast.Name(name):
                return constant(eval(name, self._function.__globals__))
            case ast.Attribute(source, name):
                owner = self._value(source)
                if owner.known and isinstance(owner.known[0], ModuleType):
                    return constant(getattr(owner.known[0], name))
                return self._read(self._member(owner, name))
            case ast.Subscript(
                ast.Call(ast.Attribute(ast.Name("struct"), "unpack_from"), [_, _, _] as given), at
            ):
                if self._value(at).known == (0,):
                    return self._packed("UNPACK", *map(self._value, given))
            case ast.Subscript(items, index):
                return self._read(self._item(self._value(items), self._whole_number(index)))
            case ast.UnaryOp(ast.Not(), operand):
                truth = self._truth(operand)
                return constant(not truth.known[0]) if truth.known else self._new(f"!{truth.code}", "bool")
            case ast.UnaryOp(ast.USub(), operand):
                value = self._as(self._value(operand), "int", "float")
                return self._new(f"-{value.code}", value.kind)
            case ast.UnaryOp(ast.Invert(), operand):
                return self._new(f"~{self._whole_number(operand).code}", "int")
            case ast.BinOp(left, op, right):
                return self._binary(self._value(left), op, self._value(right))
            case ast.NamedExpr(target, source):
                self._assign(target, value := self._value(source))
                return value
            case ast.BoolOp():
                return self._short_circuit(node, as_truth=False)
            case ast.IfExp(test, then, otherwise):
                if (truth := self._truth(test)).known:
                    return self._value(then if truth.known[0] else otherwise)
                name = f"choice_{node.lineno}_{node.col_offset}"
                for head, part in ((f"if ({truth.code})", then), ("else", otherwise)):
                    with self._inside(head):
                        self._assign(ast.Name(name), self._value(part))
                return self._variable(name)
            case ast.Compare(left, [ast.Is() | ast.IsNot() as relation], [ast.Constant(None)]):
                value, wanted = self._value(left), isinstance(relation, ast.Is)
                if isinstance(value.kind, Instance) and value.kind.optional:
                    return self._new(f"!{value.code} == {wanted:d}", "bool")
                return constant((value.kind == "None") == wanted)
            case ast.Compare(left, [ast.In() | ast.NotIn() as relation], [ast.Tuple(choices)]):
                value = self._value(left)
                tests = [self._compare(value, ast.Eq(), self._value(choice)).code for choice in choices]
                return self._new(f"({' || '.join(tests)}) == {isinstance(relation, ast.In):d}", "bool")
            case ast.Compare(left, [relation], [right]):
                return self._compare(self._value(left), relation, self._value(right))
            case ast.Compare(left, [first, second], [middle, right]):
                name = f"chain_{node.lineno}_{node.col_offset}"
                low, between = self._value(left), self._value(middle)
                self._assign(ast.Name(name), truth := self._compare(low, first, between))
                with self._inside(f"if ({truth.code})"):
                    self._assign(ast.Name(name), self._compare(between, second, self._value(right)))
                return self._variable(name)
            case ast.Call(callee, given, []):
                return self._call(callee, given)
        self._refuse("a board's native code has no such expression")

    def _binary(self, left: CValue, op: ast.operator, right: CValue) -> CValue:
        kind = either(either(self._as(left, *NUMBERS).kind, self._as(right, *NUMBERS).kind), "int")
        if isinstance(op, ast.Div):
            return self._new(f"divide({left.code}, {right.code})", "float")
        form = (_ARITHMETIC | _WHOLE if kind == "int" else _ARITHMETIC).get(type(op))
        if not form:
            self._refuse(f"{kind} has no such operator")
        return self._new(form.format(f"({in_c(kind)}){left.code}", right.code), kind)

    def _compare(self, left: CValue, relation: ast.cmpop, right: CValue) -> CValue:
        if type(relation) not in _RELATIONS:
            self._refuse("a board's native code has no such comparison")
        sign, holds = _RELATIONS[type(relation)]
        if left.known and right.known:
            return constant(holds(left.known[0], right.known[0]))
        return self._new(f"{self._as(left, *NUMBERS).code} {sign} {self._as(right, *NUMBERS).code}", "bool")

    def _call(self, callee: ast.expr, given: list[ast.expr]) -> CValue:
        values = []
        if isinstance(callee, ast.Attribute) and not (owner := self._value(callee.value)).known:
            function = getattr(kind := self._present(owner), callee.attr, None)
            values.append(CValue(owner.code, Instance(kind)))
        else:
            (function,) = self._value(callee).known or (None,)
        values += map(self._value, given)
        if not isinstance(function, FunctionType):
            return self._built_in(function, values)
        body = self._whole.function(function, tuple(value.kind for value in values))
        return self._new(f"{body.name}({', '.join(value.code for value in values)})", body.returns)

    def _built_in(self, function: object, values: list[CValue]) -> CValue:
        if function is len:
            return self._length(*values)
        if function is struct.pack_into:
            return self._packed("PACK", *values)
        first, *others = (self._as(value, *NUMBERS) for value in values)
        if function in (min, max) and others:
            for other in others:
                wins = self._compare(other, ast.Lt() if function is min else ast.Gt(), first)
                first = self._new(
                    f"{wins.code} ? {other.code} : {first.code}", either(first.kind, other.kind)
                )
            return first
        if function is abs:
            return self._new(
                f"__builtin_{'f' if first.kind == 'float' else 'll'}abs({first.code})", first.kind
            )
        if function is int:
            return self._new(f"truncate({first.code})" if first.kind == "float" else first.code, "int")
        if function is float:
            return self._new(first.code, "float")
        self._refuse("a board's native code has no such function")

    def _packed(self, macro: str, form: CValue, buffer: CValue, at: CValue, *value: CValue) -> CValue:
        order, code = self._as(form, "str").known[0] if form.known else "??"
        if order not in "<>" or code not in _PACKED or buffer.kind != Items("byte"):
            self._refuse("only one number of a constant format is packed, in a bytearray")
        given = ", ".join(part.code for part in (buffer, at, *value))
        return self._new(
            f"{macro}({_PACKED[code]}, {order == '>':d}, {given})", "float" if code in "fd" else "int"
        )
