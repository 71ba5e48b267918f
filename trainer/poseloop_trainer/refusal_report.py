"""A command that fails still writes its report, so that an earlier one is never taken for its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from poseloop import PoseloopError, Rig
from poseloop.files import StrPath, require_writable


@contextmanager
def reporting_refusal(path: Path | None, title: str, rig: str, *others: StrPath | None) -> Iterator[None]:
    """`others` are the command's other files, which the report must not replace."""
    if path:
        require_writable(path, Rig.locate(rig) if rig in Rig.shipped() else rig, *others)
    try:
        yield
    except PoseloopError as error:
        if path:
            from poseloop_trainer.report import HtmlReport  # loads matplotlib

            report = HtmlReport(f"{title}: {rig}")
            report.verdict("REFUSED", str(error))
            report.save(path)
        raise
