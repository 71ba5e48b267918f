"""What an experiment hands back: tables, the paper's claims with a verdict on each, and a plot."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure

_WIDTH = 110


@dataclass(frozen=True)
class Table:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def markdown(self) -> str:
        cells = [
            [f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row]
            for row in (self.header, *self.rows)
        ]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        lines = ("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)
        return textwrap.fill(self.caption, _WIDTH) + "\n\n" + "\n".join(lines)


@dataclass(frozen=True)
class PaperClaim:
    """`holds` is worked out from this run's figures, and `evidence` gives them."""

    statement: str
    holds: bool
    evidence: str

    def markdown(self) -> str:
        verdict = "Reproduced" if self.holds else "Not reproduced"
        text = f"- **{verdict}:** {self.statement} {self.evidence}"
        return textwrap.fill(text, _WIDTH, subsequent_indent="  ", break_on_hyphens=False)


@dataclass(frozen=True)
class Outcome:
    title: str
    tables: Sequence[Table]
    claims: Sequence[PaperClaim]
    figure: Figure

    def markdown(self) -> str:
        tables = (table.markdown() for table in self.tables)
        claims = "\n".join(claim.markdown() for claim in self.claims)
        return "\n\n".join([f"## {self.title}", *tables, claims])


def panels(title: str, count: int) -> tuple[Figure, list[Axes]]:
    """A figure with plots side by side."""
    figure = Figure(figsize=(4.6 * count + 0.8, 4.2), layout="constrained")
    figure.suptitle(title)
    axes = [figure.add_subplot(1, count, place + 1, axisbelow=True) for place in range(count)]
    for panel in axes:
        panel.grid(alpha=0.3)
    return figure, axes
