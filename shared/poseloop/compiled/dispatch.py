"""Picks the kernel's build for this CPU, and spreads large batches over its cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module

from poseloop.compiled.cpu import instruction_sets
from poseloop.errors import InputError

# A share is long enough to hide handing it out, and short enough to even out busy cores.
_SHARE_ROWS = 1 << 14
PARALLEL_ROWS = 3 * _SHARE_ROWS


@cache
def entry_points(simd: str | None = None) -> tuple[str, object, object, object]:
    """The name of the fastest instruction set, or of the one asked for, and its single, batch and draft builds."""
    available = instruction_sets()
    name = simd or os.environ.get("POSELOOP_SIMD") or available[0]
    if name not in available:
        raise InputError(
            f"this CPU cannot run the {name} kernel; POSELOOP_SIMD may be {', '.join(available)}"
        )
    single, batch, draft = (
        import_module(f"poseloop.compiled.{form}_{name}").entries for form in ("single", "batch", "draft")
    )
    return name, single, batch, draft


def on_all_cores(work: Callable[[int, int], None], rows: int) -> None:
    """Call work(start, stop), which must release the GIL, over all rows, on the cores that we may use."""
    shares = rows // _SHARE_ROWS
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if cores == 1:
        work(0, rows)
        return
    edges = [rows * share // shares for share in range(shares + 1)]
    with ThreadPoolExecutor(min(cores, shares)) as pool:
        list(pool.map(work, edges[:-1], edges[1:]))
