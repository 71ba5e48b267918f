"""Self-contained HTML reports. See docs/reports.md."""

from poseloop_trainer.report.page import Report

__all__ = ["Report"]
