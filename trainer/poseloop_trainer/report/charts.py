"""The reports' plots, each as an SVG file."""

import io
from collections.abc import Mapping

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, MaxNLocator
from numpy.typing import ArrayLike

_BINS = 40


def svg(figure: Figure) -> bytes:
    file = io.BytesIO()
    with rc_context({"svg.hashsalt": "poseloop"}):  # so that the same data give the same bytes
        figure.savefig(file, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return file.getvalue()


def curves(series: Mapping[str, ArrayLike], x: str, y: str, log: bool = False) -> bytes:
    figure, axes = _blank(x, y)
    for label, values in series.items():
        axes.plot(np.asarray(values), label=_literal(label))
    axes.set_yscale("log" if log else "linear")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False)
    return svg(figure)


def histogram(series: Mapping[str, ArrayLike], x: str, log: bool) -> bytes:
    figure, axes = _blank(x, "count")
    arrays = [values[np.isfinite(values)] for values in (np.asarray(each, float) for each in series.values())]
    if log:
        # An exact zero has no place on this axis, so it joins the lowest bin.
        least = min((values[values > 0].min() for values in arrays if np.any(values > 0)), default=1.0)
        arrays = [np.log10(np.maximum(values, least)) for values in arrays]
        axes.set_xscale("log")
        axes.xaxis.set_minor_formatter(LogFormatter())
    edges = np.histogram_bin_edges(np.concatenate(arrays), _BINS)
    for label, values in zip(series, arrays, strict=True):
        counts = np.histogram(values, edges)[0]
        axes.stairs(counts, 10**edges if log else edges, fill=True, alpha=0.7, label=_literal(label))
    if len(series) > 1:
        axes.legend(frameon=False)
    return svg(figure)


def bars(counts: ArrayLike, x: str) -> bytes:
    """`counts[i]` is how often `x` was i."""
    figure, axes = _blank(x, "count")
    heights = np.asarray(counts)
    labels = [f"{each:,.0f}" if each else "" for each in heights]
    axes.bar_label(axes.bar(np.arange(len(heights)), heights), labels)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return svg(figure)


def _blank(x: str, y: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.add_subplot(xlabel=_literal(x), ylabel=_literal(y))
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _literal(text: str) -> str:
    """Keeps matplotlib from reading text between dollar signs as a formula."""
    return text.replace("$", r"\$")
