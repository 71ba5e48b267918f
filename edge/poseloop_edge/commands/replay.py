"""`poseloop replay`."""

import sys
from collections import Counter
from pathlib import Path

import numpy as np

from poseloop import PoseloopError, Solver, Status
from poseloop.parts import AXES
from poseloop.tables import write_rows
from poseloop_edge.motion.codes import explain
from poseloop_edge.recorder.format import Recording
from poseloop_edge.recorder.replay import Replay


def replay(recording: Path, /, *, bundle: Path | None = None) -> None:
    """Solve a recording's actuator values again, print the poses, and compare them with the recorded ones.

    Parameters
    ----------
    recording
        An MCAP file from the recorder.
    bundle
        Solve with this bundle instead of the one in the recording. Differences are then no error.
    """
    recorded = Recording.load(recording)
    again = Replay.of(recorded, Solver.load(bundle) if bundle else None)
    seconds = (recorded.time_ns - recorded.time_ns[0]) / 1e9
    labels = [Status(status).name for status in again.status.tolist()]
    sys.stdout.buffer.write(f"time,{','.join(AXES)},status\n".encode())
    write_rows(sys.stdout.buffer, np.column_stack([seconds, again.pose]), labels)
    sys.stdout.flush()

    rig = recorded.bundles[0].rig
    counts = ", ".join(f"{count} {name}" for name, count in Counter(labels).most_common())
    lines = [f"{rig.name}: {len(labels)} cycles over {seconds[-1]:.2f} s: {counts}"]
    for row in np.flatnonzero(np.diff(recorded.fault, prepend=0) * recorded.fault):
        lines.append(f"at {seconds[row]:.3f} s: {explain(recorded.fault[row], recorded.fault_subject[row])}")
    both = (again.status == Status.OK) & (recorded.status == Status.OK)
    if both.any():
        apart = np.abs(again.pose - recorded.pose)[both]
        lines.append(f"largest difference: {apart[:, :3].max():.3g} {rig.unit}, {apart[:, 3:].max():.3g} deg")
    lines.append(f"{again.differs.sum()} cycles differ from the recording")
    print(*lines, sep="\n", file=sys.stderr)
    if again.differs.any() and not bundle:
        raise PoseloopError(f"{recording}: the first that differs is at {seconds[again.differs][0]:.3f} s")
