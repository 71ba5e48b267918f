"""What `poseloop train` says about a finished run: in a few lines, or as an HTML report."""

import numpy as np

from poseloop.files import StrPath
from poseloop_trainer.pipeline import Training


def facts(training: Training) -> dict[str, str]:
    bundle, run, found = training.bundle, training.run, training.validation
    description, unit = bundle.description, bundle.rig.unit
    steps = np.flatnonzero(found.iterations)
    lines = {"Bundle": f"{len(bundle.data):,} bytes, checksum {bundle.checksum[:8]}"}
    lines["Uniqueness"] = run.verdict.uniqueness
    lines |= run.facts
    lines["Guess"] = f"off by {found.guess_errors.mean():.2g} {unit} on average"
    lines["Steps"] = (
        f"{np.average(steps, weights=found.iterations[steps]):.2f} on average and {steps[-1]} at most, cold; "
        f"the budget is {description['budget']}"
    )
    lines["Validation"] = (
        f"{found.poses:,} fresh poses, none missed; "
        f"worst error {found.worst_position_error:.1e} {unit} and {found.worst_angle_error:.1e} deg"
    )
    return lines


def write_report(training: Training, path: StrPath) -> None:
    from poseloop_trainer.check.page import add_verdict
    from poseloop_trainer.report import HtmlReport, charts

    run, found = training.run, training.validation
    report = HtmlReport("Training", run.rig, poses={"worst conditioned": run.verdict.hard_states[0, :6]})
    report.facts("Result", facts(training))
    add_verdict(report, run.verdict)
    training_errors = charts.curves(run.network_errors, "evaluation", "RMS error, scaled", log=True)
    report.chart("Network training", training_errors)
    if run.generations:
        plain = [run.work["plain Newton"]] * len(run.generations)
        curves = {"best so far": run.generations, "plain Newton": plain}
        report.chart("Genetic algorithm", charts.curves(curves, "generation", "operations per pose"))
    errors = {"first guess": found.guess_errors, "solved": found.position_errors}
    report.chart("Position error", charts.histogram(errors, f"error ({run.rig.unit})", log=True))
    report.chart("Steps of a cold solve", charts.bars(np.trim_zeros(found.iterations, "b"), "steps"))
    report.save(path)
