"""A calibration in words and tables, for the terminal and for the report."""

import numpy as np

from poseloop.files import StrPath
from poseloop_trainer.calibration.measurements import Measurements
from poseloop_trainer.calibration.result import Calibration


def facts(measured: Measurements, result: Calibration) -> dict[str, str]:
    unit, model = result.rig.unit, result.model
    found = {"Measurements": f"{measured.source}: {np.sum(result.sound)} rows used"}
    if measured.remarks:
        found["Note"] = "\n".join(measured.remarks)
    if measured.unread:
        cause = f" ({measured.first_problem})" if measured.first_problem else ""
        found["Incomplete, not used"] = f"line {', '.join(map(str, measured.unread))}{cause}"
    outliers = [
        f"line {line}: off by {distance:.3g} {unit} and {angle:.3g} deg"
        for line, (distance, angle), sound in zip(measured.lines, result.after, result.sound, strict=True)
        if not sound
    ]
    found["Outliers, not used"] = "\n".join(outliers) or "none"
    for label, errors in (("before", result.before), ("after", result.after)):
        (distance, angle), (far, wide) = result.rms(errors), errors[result.sound].max(axis=0)
        found[f"Held-out error {label}"] = (
            f"{distance:.3g} {unit} and {angle:.3g} deg RMS; worst {far:.3g} {unit} and {wide:.3g} deg"
        )
    found["Expected over the workspace"] = (
        f"{result.workspace_error:.2g} {unit} RMS, from the fit's uncertainty"
    )
    found["Parameters fitted"] = f"{np.sum(result.fitted)} of {len(result.fitted)}"
    left = [each.name for each, fitted in zip(model.parameters, result.fitted, strict=True) if not fitted]
    found["Not determined, left at nominal"] = ", ".join(left) or "none"
    if model.reflectors is not None and "base" not in model.frames:
        found["Instrument"] = "its points lie in the base frame, so they are taken as aligned to it"
    if model.frames:
        remedies = {"base": "align the instrument to the base", "platform": "give --reflectors"}
        found["Absolute error"] = (
            f"about {result.frame_error:.2g} {unit}, since only the nominal joints place the "
            f"{' and the '.join(model.frames)} frame. The errors above are those of moves from pose to pose. "
            f"For absolute poses, {' and '.join(remedies[each] for each in model.frames)}"
        )
    return found


def write_report(path: StrPath, measured: Measurements, result: Calibration) -> None:
    from poseloop_trainer.report import Report

    report = Report("Calibration", result.model.rig if result.refusal else result.rig)
    verdict = f"Not written: {result.refusal}" if result.refusal else "The fitted rig is better."
    report.facts("Result", {"Verdict": verdict, **facts(measured, result)})
    for column, (what, unit) in enumerate([("Position", result.rig.unit), ("Angle", "deg")]):
        series = {"before": result.before[result.sound, column], "after": result.after[result.sound, column]}
        report.histogram(f"{what} error on poses held out", series, x=f"error ({unit})", log=True)
    changes = zip(result.model.parameters, result.changes, result.deviations, result.fitted, strict=True)
    report.table(
        "Changes from nominal",
        ["parameter", "change", "standard deviation", "unit"],
        [
            (each.name, f"{change:+.4g}" if fitted else "left at nominal", f"{deviation:.2g}", each.unit)
            for each, change, deviation, fitted in changes
        ],
    )
    rows = zip(measured.lines, result.before, result.after, result.sound, strict=True)
    report.table(
        "Each row's error",
        ["line", *(f"{when} ({unit})" for when in ("before", "after") for unit in (result.rig.unit, "deg"))],
        [
            (f"{line}{'' if sound else ' (outlier)'}", *(f"{error:.3g}" for error in (*before, *after)))
            for line, before, after, sound in rows
        ],
    )
    report.save(path)
