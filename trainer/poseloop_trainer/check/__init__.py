"""The workspace check behind `ok`: no singularity, and no two poses that share actuator values."""

from poseloop_trainer.check.joints import reachable_share
from poseloop_trainer.check.travel import safe_travel
from poseloop_trainer.check.verdict import Verdict, check_rig

__all__ = ["Verdict", "check_rig", "reachable_share", "safe_travel"]
