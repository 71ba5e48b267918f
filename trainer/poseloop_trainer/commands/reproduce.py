"""`poseloop reproduce`."""

import io
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from cyclopts.types import NonNegativeInt

from poseloop.errors import InputError
from poseloop.files import make_folder, write_atomic
from poseloop_trainer.pipeline import on_one_thread
from poseloop_trainer.reproduce import coefficients, networks, prediction, refinement, sg3
from poseloop_trainer.reproduce.findings import Outcome
from poseloop_trainer.reproduce.lab import Lab

EXPERIMENTS: dict[str, Callable[[Lab], Outcome]] = {
    "sg3": sg3.sg3,
    "table-3": coefficients.table_3,
    "table-4": refinement.table_4,
    "table-5-9": prediction.tables_5_and_9,
    "table-6": refinement.table_6,
    "table-7": networks.table_7,
    "table-8": refinement.table_8,
}


def reproduce(
    *experiments: str,
    output: Annotated[Path, Parameter(name=["--output", "-o"])] = Path("reproduction"),
    seed: NonNegativeInt = 0,
) -> None:
    """Rerun the two source papers, and print their figures beside ours, as Markdown.

    Parameters
    ----------
    experiments
        Any of sg3, table-3, table-4, table-5-9, table-6, table-7 and table-8. All of them if none is named.
    output
        The folder for the plots, one PNG file for each experiment.
    seed
        Picks the samples and the networks' starting weights.
    """
    for name in experiments:
        if name not in EXPERIMENTS:
            raise InputError(f"{name}: no such experiment; there are {', '.join(EXPERIMENTS)}")
    make_folder(output)

    lab = Lab(seed)
    with on_one_thread():
        for name in experiments or EXPERIMENTS:
            print(f"Running {name}", file=sys.stderr)
            outcome, image, plot = EXPERIMENTS[name](lab), io.BytesIO(), output / f"{name}.png"
            outcome.figure.savefig(image, format="png", dpi=110)
            write_atomic(plot, image.getvalue())
            print(f"{outcome.markdown()}\n\n![{name}](<{plot}>)\n", flush=True)
