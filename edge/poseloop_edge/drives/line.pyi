from poseloop_edge.drives.channel import Channel, Station
from poseloop_edge.drives.link import Link

class Line:
    channel: Channel
    link: Link
    problem: str
    """Why the link is down, or "" while it is up."""
    finished_ns: int
    def __init__(self, link: Link, stations: list[Station], gap_ns: int, period_ns: int) -> None: ...
    def resolve(self) -> None: ...
    def close(self) -> None: ...
