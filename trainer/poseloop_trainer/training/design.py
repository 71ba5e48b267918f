"""A bundle in the making."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from poseloop.bundle import Bundle
from poseloop.compiled.native import Kernel
from poseloop.kernel.load.model import build_model
from poseloop.kernel.num import numbers

Tables = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Design:
    """A bundle's description and tables, which can be tried on the compiled kernel before they are packed."""

    description: Mapping[str, Any]
    tables: Tables

    def changed(self, tables: Tables | None = None, **description: Any) -> "Design":
        return Design({**self.description, **description}, {**self.tables, **(tables or {})})

    def model(self) -> numbers:
        return build_model(
            self.description, {name: np.ravel(table).tolist() for name, table in self.tables.items()}
        )

    def kernel(self) -> Kernel:
        """The solver for this design, taking notes of its work and sensitivity."""
        return Kernel(self.model(), with_notes=True)

    def pack(self) -> Bundle:
        return Bundle.pack(self.description, self.tables)
