"""Forward and inverse kinematics for hexapods and hybrid stages."""

from poseloop.errors import PoseloopError
from poseloop.rig import Rig
from poseloop.status import Status

__all__ = ["PoseloopError", "Rig", "Status"]
