"""The check's verdict as an HTML report."""

from poseloop.parts import AXES
from poseloop_trainer.check.verdict import Verdict
from poseloop_trainer.report import HtmlReport


def check_report(verdict: Verdict) -> HtmlReport:
    poses = {"worst conditioned": verdict.hard_states[0, :6]} if len(verdict.hard_states) else {}
    for number, fault in enumerate(verdict.faults, 1):
        poses |= {f"fault {number}, pose {index}": pose for index, pose in enumerate(fault.poses, 1)}
    report = HtmlReport("Check", verdict.rig, poses)
    facts: dict[str, object] = {f"Fault {n}": fault.summary for n, fault in enumerate(verdict.faults, 1)}
    if verdict.passed:
        facts["Uniqueness"] = verdict.uniqueness
    if len(verdict.hard_states):
        facts["Condition number"] = (
            f"{verdict.home_condition:.3g} at home, {verdict.worst_condition:.3g} at worst"
        )
    report.facts("Singular and ambiguous poses", facts)
    add_verdict(report, verdict)
    report.table("Poses", ["", *verdict.rig.pose_headings], ([name, *pose] for name, pose in poses.items()))
    if verdict.passed:
        rows = ([cause, *errors] for cause, errors in verdict.pose_errors.items())
        report.table("Worst pose error from the encoders", ["", *verdict.rig.pose_headings], rows)
        report.facts("Joints and legs", verdict.joint_facts)
    return report


def add_verdict(report: HtmlReport, verdict: Verdict) -> None:
    """The banner and, unless the rig's own travel is proved, one that is."""
    if not verdict.passed:
        report.verdict("REFUSED", verdict.faults[0].summary)
    else:
        word = "PASSES" if verdict.proof.proved else "NOT PROVED"
        report.verdict(word, "\n".join(verdict.describe_uniqueness()[:3]))
    if (travel := verdict.proved_travel) not in (None, verdict.rig.travel):
        ranges = ([axis, *getattr(travel, axis)] for axis in AXES)
        report.table("A travel that is proved, as offsets from home", ["axis", "from", "to"], ranges)
