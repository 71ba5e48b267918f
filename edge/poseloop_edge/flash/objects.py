"""Turns live Python objects, and the methods that some entry points reach, into C that needs no heap.

Constructors have already run, so they may do anything. What they built becomes static data, and gives each field
its type. A field that no translated code sets, and on which all instances agree, is a constant: the branches
that it decides are taken now, and code that only they reach is left out. Integers have 64 bits and floats are
doubles, as on the PC.
"""

import ast
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from types import FunctionType
from typing import Any

from poseloop.translator.modules import TranslationError
from poseloop_edge.flash.methods import CFunction, CValue, constant
from poseloop_edge.flash.object_types import (
    UNSEEN,
    Instance,
    Items,
    Type,
    either,
    in_c,
    literal,
    type_of,
    type_of_all,
)


class Translation:
    """`sources` holds the text of each function's file. The methods of a `supplied` class are written by hand."""

    def __init__(self, root: object, sources: Mapping[str, bytes], supplied: type) -> None:
        self._root, self._supplied = root, supplied
        self._definitions = {
            (name, node.lineno): node
            for name, text in sources.items()
            for node in ast.walk(ast.parse(text))
            if isinstance(node, ast.FunctionDef)
        }
        self._instances: dict[type, dict[int, object]] = defaultdict(dict)
        self._find_instances(root)
        self._types: dict[Hashable, Type] = {}
        self._set: set[tuple[type, str]] = set()
        self._fields: dict[type, dict[str, Type]] = defaultdict(dict)
        self._functions: dict[Hashable, CFunction] = {}
        self._data: dict[int, tuple[Type, str]] = {}
        self._declared: list[str] = []
        self._defined: list[str] = []

    def text(
        self, entries: Sequence[tuple[FunctionType, Sequence[Type]]]
    ) -> tuple[str, str, list[CFunction]]:
        """The C, the expression for the root, and the function for each method with those types of argument."""
        # Each pass may widen a type, or find that a field is set after all.
        known = None
        while known != (known := (dict(self._types), set(self._set))):
            self._fields.clear()
            self._functions.clear()
            bodies = [self.function(method, (type_of(self._root), *kinds)) for method, kinds in entries]
        root = self._frozen(self._root, type_of(self._root))
        lines = [f"struct {kind.__name__};" for kind in self._instances]
        for kind in self._instances:
            # The widest first, which leaves no padding.
            fields = sorted(self._fields[kind].items(), key=lambda field: field[1] == "bool")
            lines.append(f"struct {kind.__name__} {{{''.join(f'{in_c(t)} f_{n}; ' for n, t in fields)}}};")
        lines += [*self._declared, *self._defined]
        lines += [line for body in self._functions.values() for line in body.lines]
        return "\n".join(lines), root, bodies

    def function(self, function: FunctionType, kinds: tuple[Type, ...]) -> CFunction:
        """One copy for each combination of types. Callees come before their callers."""
        if (function, kinds) not in self._functions:
            node = self._definitions[function.__code__.co_filename, function.__code__.co_firstlineno]
            body = CFunction(self, function, node, kinds)
            body.translate(supplied=kinds[:1] == (Instance(self._supplied),))
            body.name_as(f"{function.__qualname__.replace('.', '_')}_{len(self._functions)}")
            self._functions[function, kinds] = body
        return self._functions[function, kinds]

    def widen(self, place: Hashable, kind: Type = UNSEEN) -> Type:
        """The type of a variable, result or field, once it can hold this type too."""
        widened = self._types[place] = either(self._types.get(place, UNSEEN), kind)
        return widened

    def field(self, owner: type, name: str, pointer: str, given: Type | None = None) -> CValue:
        """A field of the object at `pointer`, to be read or else `given` a value of that type."""
        values = [vars(each)[name] for each in self._instances[owner].values() if name in vars(each)]
        kind = self.widen((owner, name), either(type_of_all(values), given or UNSEEN))
        if isinstance(kind, Instance) and len(values) < len(self._instances[owner]):
            kind = self.widen((owner, name), "None")
        if given:
            self._set.add((owner, name))
        elif kind == UNSEEN:
            return constant(None)
        elif (owner, name) not in self._set and isinstance(kind, str) and len(set(map(repr, values))) == 1:
            return constant(values[0])
        self._fields[owner][name] = kind
        return CValue(f"{pointer}->f_{name}", kind)

    def _find_instances(self, value: Any) -> None:
        parts = value if isinstance(value, list | tuple) else ()
        if hasattr(value, "__dict__") and id(value) not in self._instances[type(value)]:
            self._instances[type(value)][id(value)] = value
            parts = list(vars(value).values())
        for part in parts:
            self._find_instances(part)

    def _frozen(self, value: Any, kind: Type) -> str:
        """A constant initialiser. What two places share in Python, they share in C."""
        if value is None or isinstance(kind, str):
            return "{0}" if isinstance(kind, Items) else literal(value)
        kind = Instance(kind.of) if isinstance(kind, Instance) else kind
        if id(value) not in self._data:
            name = f"data_{len(self._data)}"
            if isinstance(kind, Instance):
                self._data[id(value)] = kind, f"&{name}"
                head, parts = f"static struct {kind.of.__name__} {name}", self._members(value)
            else:
                self._data[id(value)] = kind, f"{{{name}, {len(value)}}}"
                head = f"static {in_c(kind.of)} {name}[{len(value)}]"
                parts = (self._frozen(item, kind.of) for item in value)
            self._declared.append(f"{head};")
            self._defined.append(f"{head} = {{{', '.join(parts)}}};")
        if self._data[id(value)][0] != kind:
            raise TranslationError(f"{value!r} is held as {kind} and as {self._data[id(value)][0]}")
        return self._data[id(value)][1]

    def _members(self, value: object) -> Iterator[str]:
        for name, kind in self._fields[type(value)].items():
            yield f".f_{name} = {self._frozen(vars(value).get(name), kind)}"
