"""Building an ONNX graph by writing arithmetic. Every tensor is (n, columns)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Union

import numpy as np
import onnx
from numpy.typing import DTypeLike

from poseloop.arrays import Floats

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

    def constant(self, value: Floats | float | Sequence[int], dtype: DTypeLike | None = None) -> "Tensor":
        name = f"constant_{len(self.constants)}"
        self.constants.append(onnx.numpy_helper.from_array(np.asarray(value, dtype or self.dtype), name))
        return Tensor(self, name)

    def apply(self, operator: str, *operands: Operand, name: str = "", **attributes: Any) -> "Tensor":
        inputs = [(item if isinstance(item, Tensor) else self.constant(item)).name for item in operands]
        name = name or f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(operator, inputs, [name], **attributes))
        return Tensor(self, name)


@dataclass(frozen=True)
class Tensor:
    """A value in a graph. Its operators add nodes; a constant goes on the right."""

    graph: Graph
    name: str

    def __add__(self, other: Operand) -> "Tensor":
        return self.graph.apply("Add", self, other)

    def __sub__(self, other: Operand) -> "Tensor":
        return self.graph.apply("Sub", self, other)

    def __mul__(self, other: Operand) -> "Tensor":
        return self.graph.apply("Mul", self, other)

    def __truediv__(self, other: Operand) -> "Tensor":
        return self.graph.apply("Div", self, other)

    def __matmul__(self, other: Operand) -> "Tensor":
        return self.graph.apply("MatMul", self, other)

    def __neg__(self) -> "Tensor":
        return self.graph.apply("Neg", self)

    def columns(self, *indices: int) -> "Tensor":
        return self.graph.apply("Gather", self, self.graph.constant(indices, np.int64), axis=1)

    def sum(self) -> "Tensor":
        return self.graph.apply("ReduceSum", self, self.graph.constant([1], np.int64))

    def max(self) -> "Tensor":
        return self.graph.apply("ReduceMax", self, axes=[1])

    def min(self) -> "Tensor":
        return self.graph.apply("ReduceMin", self, axes=[1])

    def sqrt(self) -> "Tensor":
        return self.graph.apply("Sqrt", self)

    def sin(self) -> "Tensor":
        return self.graph.apply("Sin", self)

    def clip(self, low: float, high: float) -> "Tensor":
        return self.graph.apply("Clip", self, low, high)


def join(*tensors: Tensor) -> Tensor:
    return tensors[0].graph.apply("Concat", *tensors, axis=1)


def cross(one: Tensor, other: Tensor | Floats) -> Tensor:
    if not isinstance(other, Tensor):
        other = one.graph.constant(other[None])
    return one.columns(1, 2, 0) * other.columns(2, 0, 1) - one.columns(2, 0, 1) * other.columns(1, 2, 0)


def atan2(y: Tensor, x: Tensor) -> Tensor:
    """In radians. ONNX has no atan2, and onnxruntime no Atan in double precision."""
    # Each pass halves the angle. Five leave at most pi / 32, where six terms are right to 1e-14.
    for _ in range(5):
        x = x + (x * x + y * y).sqrt()
    tangent = y / x
    square = tangent * tangent
    series = square * (-1 / 11) + 1 / 9
    for coefficient in (-1 / 7, 1 / 5, -1 / 3, 1.0):
        series = series * square + coefficient
    return series * tangent * 32.0
