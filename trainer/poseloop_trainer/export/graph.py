"""Building an ONNX graph by writing arithmetic, or by running the kernel's source. Every tensor is (n, columns)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Union

import numpy as np
import onnx
from numpy.typing import DTypeLike

from poseloop.arrays import Floats
from poseloop.kernel import num, trig
from poseloop.kernel_arrays import DEGREE, Function, NumberType

# Old enough for the inference engines of PLCs and edge devices.
OPSET = 13
IR_VERSION = 7

Operand = Union["Tensor", Floats, float]


class Graph:
    """The nodes and constants so far. All arithmetic is in one floating-point type."""

    def __init__(self, dtype: DTypeLike) -> None:
        self.dtype = np.dtype(dtype)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        operators: dict[Function, str] = {
            num.absolute: "Abs",
            num.divide: "Div",
            num.larger: "Max",
            num.nearest: "Round",
            num.smaller: "Min",
            num.sqrt: "Sqrt",
        }
        primitives: dict[Function, Function] = {
            **{primitive: partial(self.apply, operator) for primitive, operator in operators.items()},
            num.if_less: lambda a, b, *choices: self.apply("Where", self.apply("Less", a, b), *choices),
            num.any_less: lambda a, b: True,  # a graph serves every input
            trig.sin: lambda angle: self.apply("Sin", angle * DEGREE),
            # onnxruntime has no Cos in double precision.
            trig.cos: lambda angle: self.apply("Sin", (angle + 90.0) * DEGREE),
        }
        # Nor has it Atan, so there the kernel's polynomial is traced too, at ten times the nodes.
        if self.dtype == np.float32:
            primitives[trig.atan2] = self._atan2
        #: Given a kernel function, the same on tensors.
        self.traced = NumberType(primitives)

    def _atan2(self, y: Operand, x: Operand) -> "Tensor":
        """From -90 to 270 degrees, which serves because the kernel wraps each angle."""
        per_x = self.apply("Reciprocal", x)  # unlike x, its sign tells -0 from 0
        behind = self.apply("Where", self.apply("Less", per_x, 0.0), 180.0, 0.0)
        return self.apply("Atan", per_x * y) / DEGREE + behind

    def constant(self, value: Floats | float | Sequence[int], dtype: DTypeLike | None = None) -> "Tensor":
        name = f"constant_{len(self.constants)}"
        self.constants.append(onnx.numpy_helper.from_array(np.asarray(value, dtype or self.dtype), name))
        return Tensor(self, name)

    def apply(self, operator: str, *operands: Operand, name: str = "", **attributes: Any) -> "Tensor":
        inputs = [(item if isinstance(item, Tensor) else self.constant(item)).name for item in operands]
        name = name or f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(operator, inputs, [name], **attributes))
        return Tensor(self, name)


def _operator(name: str) -> Callable[..., "Tensor"]:
    return lambda tensor, *others: tensor.apply(name, *others)


@dataclass(frozen=True)
class Tensor:
    """A value in a graph. Its operators add nodes."""

    graph: Graph
    name: str

    def apply(self, operator: str, *others: Operand, **attributes: Any) -> "Tensor":
        return self.graph.apply(operator, self, *others, **attributes)

    __add__ = __radd__ = _operator("Add")
    __mul__ = __rmul__ = _operator("Mul")
    __sub__ = _operator("Sub")
    __truediv__ = _operator("Div")
    __matmul__ = _operator("MatMul")
    __neg__ = _operator("Neg")

    def __rsub__(self, other: Operand) -> "Tensor":
        return self.graph.apply("Sub", other, self)

    def columns(self, *indices: int) -> "Tensor":
        return self.apply("Gather", self.graph.constant(indices, np.int64), axis=1)

    def sum(self) -> "Tensor":
        return self.apply("ReduceSum", self.graph.constant([1], np.int64))


def join(*tensors: Tensor) -> Tensor:
    return tensors[0].graph.apply("Concat", *tensors, axis=1)
