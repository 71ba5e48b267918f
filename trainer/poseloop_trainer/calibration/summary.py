"""A calibration in words and tables, for the terminal and for the report."""

import numpy as np

from poseloop.files import StrPath
from poseloop.parts import AXES
from poseloop_trainer.calibration.frames import Frame
from poseloop_trainer.calibration.measurements import Measurements
from poseloop_trainer.calibration.result import Calibration

_MORE = "Add `--propose 20` to this command, without -o and --report, for the poses that add the most"


def verdict(result: Calibration) -> tuple[str, str]:
    """GOOD, PARTIAL or REFUSED, and why."""
    if result.refusal:
        return "REFUSED", f"No rig is written: {result.refusal}."
    if result.coverage.whole:
        return "GOOD", f"The poses cover the workspace. Over all of it, expect {expected(result)}."
    return "PARTIAL", f"The poses do not cover the workspace. Over all of it, expect {expected(result)}."


def expected(result: Calibration) -> str:
    """Never less than what the held-out poses show, which includes all that the model lacks."""
    distance, angle = np.maximum(result.coverage.rms, result.rms(result.after))
    text = f"about {distance:.2g} {result.rig.unit} and {angle:.2g} deg RMS"
    if result.model.frames:
        text += f" in moves, and {max(distance, result.coverage.absolute):.2g} {result.rig.unit} in absolute poses"
    return text


def facts(measured: Measurements, result: Calibration) -> dict[str, str]:
    unit, model, coverage = result.rig.unit, result.model, result.coverage
    found = {"Measurements": f"{measured.source}: {np.sum(result.sound)} rows used"}
    if not (result.refusal and coverage.whole):
        found["Measure next"] = _next(result)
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
    (distance, angle), (far, wide) = coverage.rms, coverage.worst
    found["Expected over the workspace"] = (
        f"{distance:.2g} {unit} and {angle:.2g} deg RMS, from the fit's uncertainty; "
        f"worst {far:.2g} {unit} and {wide:.2g} deg"
    )
    found |= {f"Measured {frame.name} frame": _frame(result, frame) for frame in result.frames}
    if model.frames:
        found["Absolute error"] = (
            f"about {coverage.absolute:.2g} {unit}, since only the nominal joints place the "
            f"{' and the '.join(model.frames)} frame. The errors above are those of moves from pose to pose"
        )
        if model.reflectors is not None:
            remedies = {"base": "align the instrument to the base", "platform": "give --reflectors"}
            found["Absolute error"] += (
                f". For absolute poses, {' and '.join(map(remedies.__getitem__, model.frames))}"
            )
    if result.rig.home != measured.model.rig.home:
        found["Home is now"] = " ".join(f"{value:z.6g}" for value in result.rig.home)
    if result.rig.travel != measured.model.rig.travel:
        ranges = (f"{axis} {list(getattr(result.rig.travel, axis))}" for axis in AXES)
        found["Travel is now"] = (
            f"{', '.join(ranges)}: {result.workspace_kept:.0%} of the old workspace, and no more"
        )
    return found | _parameters(result)


def _frame(result: Calibration, frame: Frame) -> str:
    units = [result.rig.unit] * 3 + ["deg"] * 3
    coordinates = []
    for axis, value, deviation, unit in zip(AXES, frame.pose, frame.deviations, units, strict=True):
        digits = max(0, -int(np.log10(deviation or 1) // 1))
        known = f"{value:z.{digits}f} ± {deviation:.{digits}f} {unit}"
        coordinates.append(f"{axis} {known if deviation else 'unknown'}")
    where = ", ".join(coordinates)
    if not frame.differs:
        return f"taken as aligned to the rig's; it comes out at {where}"
    if frame.name not in result.model.frames:
        return f"at {where} in the old rig's. The fitted rig has the measured one"
    return f"at {where} in the rig's" + ("" if result.undecided else ". The fitted rig keeps its own")


def _parameters(result: Calibration) -> dict[str, str]:
    rows = list(zip(result.model.parameters, result.fitted, result.deviations, strict=True))
    scales = [
        f"{each.name} {result.rig.scales[each.actuator]:.6f} ± {deviation:.6f}"
        for each, fitted, deviation in rows
        if each.key == "scale" and fitted
    ]
    others = [(each.name, fitted) for each, fitted, _ in rows if each.key != "scale"]
    left = [name for name, fitted in others if not fitted]
    return {
        "Scales fitted": "\n".join(scales) or "none; no actuator is shown to be off",
        "Parameters fitted": f"{len(others) - len(left)} of {len(others)}, beside the scales",
        "Not determined, left at nominal": ", ".join(left) or "none",
    }


def _next(result: Calibration) -> str:
    coverage = result.coverage
    if coverage.whole:
        return "nothing; more poses would only average out more noise"
    if not coverage.thin:
        return f"more poses, which combine the axes in other ways. {_MORE}"
    shares = ", ".join(f"{axis} ({share:.0%})" for axis, share in coverage.thin.items())
    return f"poses that go further in these axes, whose range is only partly covered: {shares}. {_MORE}"


def write_report(path: StrPath, measured: Measurements, result: Calibration) -> None:
    from poseloop_trainer.report import HtmlReport, charts

    unit = result.rig.unit
    report = HtmlReport("Calibration", measured.model.rig if result.refusal else result.rig)
    report.verdict(*verdict(result))
    report.facts("Result", facts(measured, result))
    for column, (what, its_unit) in enumerate([("Position", unit), ("Angle", "deg")]):
        series = {"before": result.before[result.sound, column], "after": result.after[result.sound, column]}
        report.chart(
            f"{what} error on poses held out", charts.histogram(series, f"error ({its_unit})", log=True)
        )
    rows = list(zip(measured.lines, result.before, result.after, result.sound, strict=True))
    report.table(
        "Each row's error: outliers, then the worst first",
        ["line", *(f"{when} ({each})" for when in ("before", "after") for each in (unit, "deg"))],
        [
            (f"{line}{'' if sound else ' (outlier)'}", *(f"{error:.3g}" for error in (*before, *after)))
            for line, before, after, sound in sorted(rows, key=lambda row: (row[3], -row[2][0]))
        ],
    )
    changes = zip(result.model.parameters, result.changes, result.deviations, result.fitted, strict=True)
    report.table(
        "Changes from nominal; an offset's is that in mid stroke",
        ["parameter", "change", "standard deviation", "unit"],
        [
            (each.name, f"{change:+.4g}" if fitted else "left at nominal", f"{deviation:.2g}", each.unit)
            for each, change, deviation, fitted in changes
        ],
    )
    report.save(path)
