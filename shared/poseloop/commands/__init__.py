"""Sub-commands of `poseloop`, listed in poseloop.cli."""
