"""`poseloop check`."""

from pathlib import Path

from cyclopts.types import NonNegativeInt, PositiveInt

from poseloop import Rig
from poseloop_trainer.check import check_rig
from poseloop_trainer.proof import BUDGET
from poseloop_trainer.refusal_report import reporting_refusal


def check(
    rig: str, /, *, seed: NonNegativeInt = 0, boxes: PositiveInt = BUDGET, report: Path | None = None
) -> None:
    """Prove that the workspace has no singular or ambiguous poses, and report swivel and clearance.

    A rig that fails is refused, with the poses at fault and a travel that is proved.

    Parameters
    ----------
    rig
        A rig file, or the name of a shipped rig.
    seed
        Another seed searches for the margins and the worst figures from other poses.
    boxes
        The most boxes that the proof may examine. A million take about three seconds on two cores.
    report
        Write an HTML report here, even if the rig is refused.
    """
    with reporting_refusal(report, "Check", rig):
        verdict = check_rig(Rig.load(rig), seed, boxes)
    if report:
        from poseloop_trainer.check.page import check_report  # loads matplotlib

        check_report(verdict).save(report)
    verdict.require()
    print(verdict.describe())
