from poseloop import Tracker

def tracked_pose(tracker: Tracker, q: list[float]) -> list[float]:
    """As `tracker.step`, but with no array. Empty unless the pose is good."""
