"""`poseloop check`."""

from cyclopts.types import NonNegativeInt

from poseloop import Rig
from poseloop_trainer.check import check_rig


def check(rig: str, /, *, seed: NonNegativeInt = 0) -> None:
    """Search the workspace for singular or ambiguous poses.

    A rig that fails is refused, with the poses at fault and a travel that passes.

    Parameters
    ----------
    rig
        A rig file, or the name of a shipped rig.
    seed
        Another seed searches from other poses.
    """
    verdict = check_rig(Rig.load(rig), seed)
    verdict.require()
    print(verdict.describe())
