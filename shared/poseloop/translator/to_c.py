"""The C back end: freestanding C99, in which a `real` is a double, or a float with POSELOOP_FLOAT.

A name starts with its module's, as in rods_evaluate and layout_SCALE, and each line ends with the file and line
that it came from. Every function is static: the file that holds the text adds its own public ones.
"""

import ast
from collections.abc import Iterator, Sequence
from pathlib import Path

from .c_plan import Plan
from .functions import Function, Program
from .modules import ELEMENTS
from .specialise import MODEL, known_value, nodes_of, specialise

_TYPES = {"None": "void", "int": "integer", "float": "real", "bool": "int", "Answers": "const Answers *"}

_OPERATORS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Mod: "%"}
_OPERATORS |= {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_OPERATORS |= {ast.RShift: ">>", ast.BitAnd: "&", ast.And: "&&", ast.Or: "||", ast.USub: "-", ast.Not: "!"}
# Only these are left to precedence. Compilers warn of the others, as readers mistake them.
_BINDING: dict[type, int] = {ast.Add: 1, ast.Sub: 1, ast.Mult: 2, ast.Div: 2, ast.Mod: 2}
_TIGHTEST = 3

# What a variable may be called in Python, and not in C or C++.
_RESERVED = (
    "asm auto bool case catch char const default delete do double enum explicit export extern far float friend "
    "goto inline int integer long near new operator private public real register restrict short signed sizeof "
    "static struct switch template this throw typedef union unsigned using virtual void volatile"
)


def primitives() -> str:
    """The C that has to come before any printed program."""
    return Path(__file__).with_name("num_c99.h").read_text()


def literal(value: float) -> str:
    if isinstance(value, int):
        return str(int(value))
    return "REAL_NAN" if value != value else f"REAL({value!r})"


class CPrinter:
    """Prints a program that was read with one slot and one lane.

    Given `models`, one rig's table in each precision, the program is specialised for them. Its functions then take
    no `model`, and read an array of that name which the file must define first.
    """

    def __init__(self, program: Program, models: Sequence[Sequence[float]] = ()) -> None:
        if models:
            specialise(program, models)
        self._program, self._plan = program, Plan(program, models)
        self._dropped = {MODEL} if models else set()

    def text(self) -> str:
        lines = [
            f"#define {label} ({literal(constant.value)})"
            for label, constant in sorted(self._program.constants.items())
        ]
        for function in self._program.functions.values():
            lines += ["", *self._function(function)]
        return "\n".join([*lines, ""])

    def _function(self, function: Function) -> Iterator[str]:
        signature, name = function.signature, function.signature.node.name
        parameters = [parameter for parameter in signature.parameters if parameter not in self._dropped]
        declared = ", ".join(self._parameter(name, each, signature.parameters[each]) for each in parameters)
        linkage = "INLINED" if name in self._plan.inlined else "CALLED"
        head = f"{linkage} {_typed(signature.returns, self._callee(name))}({declared or 'void'})"
        yield f"{head} {{ /* {signature.module}.py:{signature.node.lineno} */"
        read = _read_in(function.body)
        yield from (
            f"    real {_safe(array)}[{size}];" for array, size in function.arrays.items() if array in read
        )
        yield from (f"    (void){_safe(parameter)};" for parameter in parameters if parameter not in read)
        yield from self._block(function, function.body, set(signature.parameters), "    ")
        yield "}"

    def _parameter(self, function: str, name: str, kind: str) -> str:
        if kind not in ELEMENTS:
            return _typed(kind, _safe(name))
        constant = "" if name in self._plan.written[function] else "const "
        alone = "" if function in self._plan.overlapping else "UNSHARED "
        return f"{constant}{'unsigned char' if kind == 'counts' else 'real'} *{alone}{_safe(name)}"

    def _callee(self, name: str) -> str:
        function = self._program.functions.get(name)
        return f"{function.signature.module if function else 'num'}_{name}"

    def _block(self, function: Function, body: list[ast.stmt], outer: set[str], indent: str) -> Iterator[str]:
        declared = set(outer)
        for at, node in enumerate(body):
            line = self._statement(node)
            match node:
                case ast.Assign([ast.Name(name)]) if name not in declared:
                    declared.add(name)
                    line = _typed(function.variables[name], line)
                    if name not in _read_in(body[at + 1 :]):
                        line += f" (void){_safe(name)};"
            yield f"{indent}{line} /* {function.signature.module}.py:{node.lineno} */"
            if isinstance(node, ast.If | ast.For | ast.While):
                yield from self._block(function, node.body, declared, indent + "    ")
                if node.orelse:
                    yield f"{indent}}} else {{"
                    yield from self._block(function, node.orelse, declared, indent + "    ")
                yield f"{indent}}}"

    def _statement(self, node: ast.stmt) -> str:
        """All of a simple statement, or the first line of another."""
        match node:
            case ast.Assign([target], value):
                return f"{self._expression(target)} = {self._expression(value)};"
            case ast.Expr(call):
                return f"{self._expression(call)};"
            case ast.If(ast.Constant(True), _, []):
                return "{"
            case ast.If(test):
                return f"if ({self._expression(test)}) {{"
            case ast.While(test):
                return f"while ({self._expression(test)}) {{"
            case ast.For(ast.Name(counter), ast.Call(args=ends)):
                hint = "UNROLLED" if node in self._plan.unrolled else "ROLLED"
                return f"{hint} for ({self._range(_safe(counter), ends)}) {{"
            case ast.Break():
                return "break;"
            case ast.Return(result):
                return f"return {self._expression(result)};" if result else "return;"
        raise NotImplementedError(ast.dump(node))

    def _range(self, counter: str, ends: list[ast.expr]) -> str:
        start, stop, *rest = ends if len(ends) > 1 else [ast.Constant(0), *ends]
        step = int(ast.unparse(rest[0])) if rest else 1
        first, last = f"integer {counter} = {self._expression(start)}", self._expression(stop, 1)
        if known_value(self._program, stop) is None:  # Python finds the end once, whatever the body changes
            first, last = f"{first}, {counter}_end = {last}", f"{counter}_end"
        return f"{first}; {counter} {'<' if step > 0 else '>'} {last}; {counter} += {step}"

    def _expression(self, node: ast.expr, least: int = 0) -> str:
        """In brackets, unless it binds at least as tightly as `least`."""
        binding = 0
        match node:
            case ast.Constant(int() | float() as value):
                return literal(value)
            case ast.Name(name):
                return _safe(name)
            case ast.Attribute(owner, member):
                return f"{self._expression(owner)}->{member}"
            case ast.Subscript(array, index):
                return f"{self._expression(array)}[{self._expression(index)}]"
            case ast.Call(ast.Name(name), arguments):
                if name in self._program.functions:
                    pairs = zip(self._program.functions[name].signature.parameters, arguments, strict=True)
                    arguments = [argument for parameter, argument in pairs if parameter not in self._dropped]
                return f"{self._callee(name)}({', '.join(map(self._expression, arguments))})"
            case ast.UnaryOp(sign, operand):
                text = _OPERATORS[type(sign)] + self._expression(operand, _TIGHTEST + 1)
                binding = _TIGHTEST
            case ast.BinOp(left, op, right):
                binding = _BINDING.get(type(op), 0)
                sides = (
                    self._expression(left, binding or _TIGHTEST),
                    self._expression(right, (binding or 2) + 1),
                )
                text = f" {_OPERATORS[type(op)]} ".join(sides)
            case ast.Compare(left, [relation], [right]):
                text = (
                    f"{self._expression(left, 1)} {_OPERATORS[type(relation)]} {self._expression(right, 1)}"
                )
            case ast.BoolOp(joint, values):
                text = f" {_OPERATORS[type(joint)]} ".join(self._expression(part, 1) for part in values)
            case _:
                raise NotImplementedError(ast.dump(node))
        return text if binding >= least else f"({text})"


def _read_in(body: list[ast.stmt]) -> set[str]:
    """The names that occur other than as the whole target of an assignment."""
    reading = (
        part
        for node in nodes_of(body)
        for part in ast.iter_child_nodes(node)
        if not isinstance(node, ast.Assign) or part is node.value
    )
    return {part.id for part in reading if isinstance(part, ast.Name)}


def _safe(name: str) -> str:
    return f"{name}_" if name in _RESERVED.split() else name


def _typed(kind: str, name: str) -> str:
    return f"{_TYPES.get(kind, kind)} {name}".replace("* ", "*", kind == "Answers")
