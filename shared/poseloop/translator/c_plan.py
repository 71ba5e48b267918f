"""What a C compiler cannot find out, or guesses badly: which arrays change or overlap, and what to unroll.

A microcontroller has no cache to please. A short loop costs it as much in counting and indexing as in
arithmetic, and every copy of a long function costs flash. So loops are unrolled, and long functions shared.
"""

import ast
from collections import Counter
from collections.abc import Iterator, Sequence

from .functions import Program
from .modules import ELEMENTS
from .specialise import calls_in, known_value, nodes_of

# Sizes are in operations, with loops unrolled.
_MOST_UNROLLED = 240
_MOST_COPIED = 40
_USUAL_ROUNDS = 6  # of a loop whose range comes from the caller

_STORES = ("put", "scatter", "scatter_count")  # num's functions that change their first argument


class Plan:
    """`models` are those that the program was specialised for, if any."""

    def __init__(self, program: Program, models: Sequence[Sequence[float]] = ()) -> None:
        self._program, self._models = program, models
        self.written: dict[str, set[str]] = {}  # the arrays that each function changes
        self.overlapping: set[str] = set()  # functions that may see a changing array under two names
        self.inlined: set[str] = set()
        self.unrolled: set[ast.For] = set()
        self._sizes: dict[str, float] = {}
        uses = Counter(name for function in program.functions.values() for name, _ in calls_in(function.body))
        for name, function in program.functions.items():
            self.written[name] = set(self._changed_by(function.body))
            self._sizes[name] = sum(map(self._size, function.body))
            if self._sizes[name] <= _MOST_COPIED or uses[name] <= 1 or self._indexes(name):
                self.inlined.add(name)
        for name, function in reversed(program.functions.items()):
            for callee, arguments in calls_in(function.body):
                arrays = [ast.unparse(part) for part in arguments if program.types.get(part) in ELEMENTS]
                changed = self._changed_by_call(callee, arguments)
                if name in self.overlapping or any(arrays.count(array) > 1 for array in changed):
                    self.overlapping.add(callee)

    def _indexes(self, name: str) -> bool:
        """Whether it is a helper that indexes by its arguments, which inlining turns into constants."""
        function = self._program.functions[name]
        called = {callee for callee, _ in calls_in(function.body)} & self._program.functions.keys()
        return "int" in function.signature.parameters.values() and called <= self.inlined

    def _changed_by_call(self, name: str, arguments: list[ast.expr]) -> list[str]:
        if name not in self._program.functions:
            return [ast.unparse(arguments[0])] if name in _STORES else []
        pairs = zip(self._program.functions[name].signature.parameters, arguments, strict=True)
        return [ast.unparse(argument) for parameter, argument in pairs if parameter in self.written[name]]

    def _changed_by(self, body: list[ast.stmt]) -> Iterator[str]:
        for node in nodes_of(body):
            match node:
                case ast.Assign([ast.Subscript(array)]):
                    yield ast.unparse(array)
                case ast.Call(ast.Name(name), arguments):
                    yield from self._changed_by_call(name, arguments)

    def _size(self, node: ast.AST) -> float:
        inside = sum(map(self._size, ast.iter_child_nodes(node)))
        match node:
            case ast.For(iter=ast.Call(args=ends)):
                known = [known_value(self._program, end, self._models) for end in ends]
                rounds = _USUAL_ROUNDS if None in known else len(range(*(int(end or 0) for end in known)))
                leaves = any(isinstance(part, ast.Break | ast.Return) for part in nodes_of(node.body))
                if leaves or rounds * inside > _MOST_UNROLLED:
                    return inside
                self.unrolled.add(node)
                return rounds * inside
            case ast.Call(ast.Name(name)) if name in self.inlined:
                return inside + self._sizes[name]
            case ast.Call(ast.Name(name)) if name in self._sizes:
                return _MOST_COPIED
            case ast.Assign([ast.Subscript()]) | ast.Call(ast.Name("if_less" | "larger" | "smaller")):
                return inside + 1
            case ast.BinOp() if self._program.types.get(node) != "int":
                return inside + 1
        return inside
