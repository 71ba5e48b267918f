"""The Cython back end. Cython cannot inline across modules, so a program becomes one file of inline functions.

Constants keep their names, and each line ends with the file and line that it came from.
"""

import ast
from collections.abc import Iterator

from .functions import Function, Program
from .modules import Modules
from .specialise import MODEL

_C_TYPES = {
    "None": "void",
    "int": "Py_ssize_t",
    "float": "double",
    "bool": "bint",
    "counts": "unsigned char*",
}

_POISON = '''
cdef extern from * nogil:
    """
    #ifdef POSELOOP_CHECKED
    #define FILL_WITH_NAN(array, bytes) __builtin_memset(array, 0xff, bytes)
    #else
    #define FILL_WITH_NAN(array, bytes)
    #endif
    """
    void FILL_WITH_NAN(void* array, size_t bytes)
'''

_MODULE = """\
# cython: language_level=3, cdivision=True
from cpython.pycapsule cimport PyCapsule_New
from poseloop.compiled.num cimport *
from poseloop.compiled.rows cimport *
"""

_SINGLE = """
cdef void track(table m, void* state, table q, Py_ssize_t start, Py_ssize_t stop, Answers a) noexcept nogil:
    track_rows(m, <reals>state, q, start, stop, a)

cdef Entries exported = Entries(1, solve_rows, guess_rows, inverse_rows, track, NULL)
entries = PyCapsule_New(&exported, NULL, NULL)
"""

# The builds take turns by blocks of rows, as the CPU's cache of decoded instructions holds only one of them.
_BATCH = """
DEF DRAFTS = 24
DEF BLOCK = DRAFTS * 2 * {lanes}
DEF ROOM = DRAFTS * draft_DRAFT_SIZE

cdef void solve_drafted(
    table m, DraftRows draft_rows, singles coarse, table q, Py_ssize_t start, Py_ssize_t stop, Answers a
) noexcept nogil:
    cdef real[ROOM] drafts
    cdef Py_ssize_t row
    for row in range(start, stop, BLOCK):
        draft_rows(coarse, q, row, min(row + BLOCK, stop), drafts)
        complete_rows(m, q, row, min(row + BLOCK, stop), <singles>drafts, a)

cdef Entries exported = Entries({lanes}, solve_rows, guess_rows, inverse_rows, NULL, solve_drafted)
entries = PyCapsule_New(&exported, NULL, NULL)
"""

_DRAFT = """
entries = PyCapsule_New(<void*>draft_rows, NULL, NULL)
"""


def solver_module(slots: int, lanes: int) -> str:
    """For registers of `slots` entries of one pose, or of `lanes` poses."""
    own, exports = ("track_rows", _SINGLE) if lanes == 1 else ("draft.complete_rows", _BATCH)
    program = Program(Modules(slots, lanes), "rows", ["solve_rows", "guess_rows", "inverse_rows", own])
    return _MODULE + Printer(program).text() + exports.format(lanes=lanes)


def draft_module(slots: int, lanes: int) -> str:
    """For registers of `lanes` poses in single precision."""
    return _MODULE + DraftPrinter(Program(Modules(slots, lanes), "draft", ["draft_rows"])).text() + _DRAFT


def set_point_include() -> str:
    """setpoint.py, to be included where a struct is the number type, and brings its own trigonometry."""
    program = Program(Modules(), "setpoint", ["set_point"], supplied=["trig"], plain_loads=True)
    return StructPrinter(program).text()


class Printer:
    """For a `real` that has C's operators."""

    def __init__(self, program: Program) -> None:
        self._program = program

    def text(self) -> str:
        lines = [_POISON]
        for label, constant in sorted(self._program.constants.items()):
            lines.append(f"DEF {label} = {constant.value!r}")
        for function in self._program.functions.values():
            lines += ["", *self._function(function)]
        return "\n".join([*lines, ""])

    def _function(self, function: Function) -> Iterator[str]:
        signature, name = function.signature, function.signature.node.name
        parameters = ", ".join(_typed(*parameter) for parameter in signature.parameters.items())
        inline = "" if name in self._program.entries else "inline "
        head = f"cdef {inline}{_typed(name, signature.returns)}({parameters}) noexcept nogil:"
        yield f"{head}  # {signature.module}.py:{signature.node.lineno}"
        for variable in function.variables.items():
            yield f"    cdef {_typed(*variable)}"
        for array, size in function.arrays.items():
            yield f"    cdef real[{size}] {array}"
            yield f"    FILL_WITH_NAN({array}, sizeof({array}))"
        yield from self._block(function.body, signature.module, "    ")

    def _block(self, nodes: list[ast.stmt], module: str, indent: str) -> Iterator[str]:
        for node in nodes:
            yield f"{indent}{self._first_line(node)}  # {module}.py:{node.lineno}"
            yield from self._block(getattr(node, "body", []), module, indent + "    ")
            if isinstance(node, ast.If) and node.orelse:
                yield f"{indent}else:"
                yield from self._block(node.orelse, module, indent + "    ")

    def _first_line(self, node: ast.stmt) -> str:
        return ast.unparse(node).splitlines()[0]


class DraftPrinter(Printer, ast.NodeTransformer):
    """For a `real` in single precision, which C does not mix with a double. Its model is in single precision too."""

    def text(self) -> str:
        return super().text().replace(f"table {MODEL}", f"singles {MODEL}")

    def _first_line(self, node: ast.stmt) -> str:
        return super()._first_line(self.visit(node))

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        types = self._program.types
        self.generic_visit(node)
        if types.get(node) == "real":
            node.left, node.right = (
                _call("splat", side) if types.get(side) in ("int", "float") else side
                for side in (node.left, node.right)
            )
        return node


class StructPrinter(Printer, ast.NodeTransformer):
    """For a `real` whose arithmetic is calls: plus and times of two reals, shifted and scaled by a float."""

    def _first_line(self, node: ast.stmt) -> str:
        return super()._first_line(self.visit(node))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if self._program.types.get(node) != "real":
            return self.generic_visit(node)
        return _call("scaled", self.visit(node.operand), ast.Constant(-1.0))

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        types = self._program.types
        if types.get(node) != "real":
            return self.generic_visit(node)
        left_is_real, right_is_real = types[node.left] == "real", types[node.right] == "real"
        left, right = self.visit(node.left), self.visit(node.right)
        if isinstance(node.op, ast.Sub):
            right = (
                _call("scaled", right, ast.Constant(-1.0))
                if right_is_real
                else ast.UnaryOp(ast.USub(), right)
            )
        of_reals, by_float = ("times", "scaled") if isinstance(node.op, ast.Mult) else ("plus", "shifted")
        if left_is_real and right_is_real:
            return _call(of_reals, left, right)
        return _call(by_float, left, right) if left_is_real else _call(by_float, right, left)


def _call(name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(name), list(arguments), [])


def _typed(name: str, kind: str) -> str:
    return f"{_C_TYPES.get(kind, kind)} {name}"
