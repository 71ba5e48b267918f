"""`poseloop train`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from cyclopts.types import NonNegativeInt, PositiveInt
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

from poseloop import Rig
from poseloop.commands.table_options import TableFlags
from poseloop.files import require_writable
from poseloop.tables import UNSTATED
from poseloop_trainer import pipeline
from poseloop_trainer.proof import BUDGET
from poseloop_trainer.refusal_report import reporting_refusal
from poseloop_trainer.training_summary import facts, write_report


def train(
    rig: str,
    /,
    *,
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    seed: NonNegativeInt = 0,
    log: str | None = None,
    period_ms: float = 4.0,
    boxes: PositiveInt = BUDGET,
    report: Path | None = None,
    options: TableFlags = UNSTATED,
) -> None:
    """Check the rig, train, validate on a million fresh poses, and export a bundle.

    Parameters
    ----------
    rig
        A rig file, or the name of a shipped rig.
    output
        The bundle to write. It is left as it was unless every pose is solved.
    seed
        The same seed gives the same bytes on one machine.
    log
        A table of real motion, one row per control period, to fit the predictor to.
    period_ms
        The control period of the simulated motion that is used without a log.
    boxes
        The most boxes that the proof may examine. A million take about three seconds on two cores.
    report
        Also write an HTML report.
    """
    columns = ("{task.description:<18}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with (
        reporting_refusal(report, "Training", rig, log, output),
        Progress(*columns, console=Console(stderr=True)) as bars,
    ):
        machine = Rig.load(rig)
        require_writable(output, Rig.locate(rig), log)

        def stage(name: str) -> Callable[[float], None]:
            task = bars.add_task(name, total=1 - 1e-9)
            return lambda share: bars.advance(task, share)

        training = pipeline.train(
            machine, seed, stage, log=log, log_options=options, period_ms=period_ms, boxes=boxes
        )
        training.bundle.save(output)
    print(f"Wrote {output} for {machine.name}.", file=sys.stderr)
    for label, text in facts(training).items():
        print(f"  {label + ':':<12}{text}", file=sys.stderr)
    if not training.bundle.proved:
        print("", *training.run.verdict.describe_uniqueness()[1:], sep="\n", file=sys.stderr)
    if report:
        write_report(training, report)
