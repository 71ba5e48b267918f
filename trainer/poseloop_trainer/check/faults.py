"""What makes a rig unfit for the promise behind `ok`, and the search for it."""

from dataclasses import dataclass, field, replace

import numpy as np

from poseloop import Rig
from poseloop.arrays import Floats
from poseloop_trainer.check.joints import home_problems
from poseloop_trainer.check.survey import Effort, Survey
from poseloop_trainer.proof import GLANCE, Leads, Proof, prove
from poseloop_trainer.samples import Workspace

# The edges of the workspace count as inside by this many encoder counts.
MARGIN_COUNTS = 5
# The pose margin comes from a linear model and a local search; this covers what both leave out.
# On ridges where several dead centres meet, the search can fall a fifth short.
_MARGIN_ALLOWANCE = 1.3

# Well-made hexapods stay under 30. Past this limit a pose is, for a real machine, singular.
MAX_CONDITION = 1000.0
# The kernel's quaternion is referred to home, and its scalar part must stay well away from zero.
MAX_TURN = 120.0

_TWINS = "Two poses in the workspace share actuator values, so no solver can tell them apart."
_SINGULAR = "The workspace crosses a singularity, where the platform can move with every actuator held."


@dataclass(frozen=True)
class Fault:
    """One reason to refuse a rig, with the poses (n, 6) that show it and the actuator values (m,) that they share."""

    summary: str
    poses: Floats
    q: Floats


@dataclass(kw_only=True)
class Findings:
    """What the search found. A figure is NaN if a fault ended the search before it."""

    rig: Rig
    faults: list[Fault] = field(default_factory=list)
    #: (m,) and (6,): encoder noise that the edges allow for, and the most that it moves each pose axis.
    actuator_margin: Floats
    pose_margin: Floats = field(default_factory=lambda: np.full(6, np.nan))
    #: (6,): the most that rounding every actuator to a whole count moves each pose axis.
    resolution_error: Floats = field(default_factory=lambda: np.full(6, np.nan))
    home_condition: float = np.nan
    worst_condition: float = np.nan
    #: The worst-conditioned states of the workspace, worst first.
    hard_states: Floats = field(default_factory=lambda: np.empty((0, 6)))
    proof: Proof = field(default_factory=Proof)


def examine(rig: Rig, effort: Effort, rng: np.random.Generator) -> Findings:
    """Search the workspace, widened by the margins for encoder noise."""
    found = Findings(rig=rig, actuator_margin=MARGIN_COUNTS * rig.resolutions)
    workspace = Workspace(rig)
    found.faults += _home_faults(workspace)
    if found.faults:
        return found

    survey = Survey(workspace, effort, rng)
    found.home_condition = _condition(survey.conditioning(workspace.home[None])[0])
    if found.home_condition > MAX_CONDITION:
        advice = rig.mechanism.singular_home_advice
        summary = f"The platform is singular at home: the actuators do not hold it there. {advice}"
        found.faults.append(_fault(summary, workspace, workspace.home))
        return found

    hard, conditioning = survey.worst_conditioned()
    found.hard_states = hard
    found.faults += _turn_faults(survey)
    clear_without_noise = _condition(conditioning[0]) <= MAX_CONDITION
    if clear_without_noise:
        survey.samples = np.vstack([hard, survey.samples])
        per_count = survey.worst_pose_errors(rig.resolutions)
        found.resolution_error = per_count / 2
        found.pose_margin = _MARGIN_ALLOWANCE * MARGIN_COUNTS * per_count
        survey, hard, conditioning = _search_margins(survey, found)
    found.worst_condition = _condition(conditioning[0])
    if found.worst_condition > MAX_CONDITION:
        found.faults.append(_singularity(survey, hard[0], conditioning[0], clear_without_noise))
    return found


def add_proof(found: Findings, budget: int) -> None:
    """Prove a rig in which the search found no fault. Where that gives no answer, search for twins."""
    if not len(found.hard_states):
        return
    rig, margins = found.rig, (np.nan_to_num(found.pose_margin), found.actuator_margin)
    if not found.faults:
        found.proof = prove(rig, *margins, found.worst_condition, budget)
    if not found.proof.proved and not found.proof.refuted and budget > GLANCE:
        found.proof.twins = Leads(rig, *margins).search(found.hard_states)
    for summary, witness in (_SINGULAR, found.proof.singular), (_TWINS, found.proof.twins):
        if witness:
            found.faults.append(Fault(summary, *witness))


def _search_margins(survey: Survey, found: Findings) -> tuple[Survey, Floats, Floats]:
    """Search the widened workspace for its worst conditioning, and return that survey with its results.

    Near a singularity, noise moves a pose further in the margin than inside. The margin then grows until
    it covers that too, or reaches the singularity.
    """
    # Each wider search inherits all that is known, and needs few samples of its own.
    known, effort = survey.samples, replace(survey.effort, samples=survey.effort.samples // 4)
    while True:
        survey = Survey(Workspace(found.rig, found.pose_margin, found.actuator_margin), effort, survey.rng)
        survey.samples = np.vstack([survey.samples, known])
        hard, conditioning = survey.worst_conditioned()
        needed = survey.pose_errors(hard, found.actuator_margin).max(axis=0)
        if _condition(conditioning[0]) > MAX_CONDITION or np.all(needed <= found.pose_margin):
            return survey, hard, conditioning
        found.pose_margin = np.maximum(found.pose_margin, _MARGIN_ALLOWANCE * needed)


def _condition(conditioning: float) -> float:
    return 1 / float(conditioning) if conditioning > 0 else np.inf


def _fault(summary: str, workspace: Workspace, state: Floats) -> Fault:
    return Fault(summary, state[None, :6], workspace.values(state))


def _home_faults(workspace: Workspace) -> list[Fault]:
    rig, problems = workspace.rig, []
    q = workspace.values(workspace.home)
    # A home on the end of a stroke, typed with a few decimals, is inside as any pose on an edge is.
    outside = np.abs(q - np.clip(q, *rig.strokes.T)) > (MARGIN_COUNTS - 1) * rig.resolutions
    for number, (value, part, unit) in enumerate(zip(q, rig.actuators, rig.actuator_units, strict=True), 1):
        if np.isnan(value):
            problems.append(f"actuator {number} cannot reach it")
        elif outside[number - 1]:
            problems.append(f"actuator {number} needs {value:.9g} {unit}, outside {list(part.stroke)}")
    if problems:
        summary = "Home is not in the workspace: {}. Check home, the strokes and the unit."
    else:
        summary, problems = "Home is past the limits of the joints or legs: {}.", home_problems(rig)
    return [_fault(summary.format("; ".join(problems)), workspace, workspace.home)] if problems else []


def _turn_faults(survey: Survey) -> list[Fault]:
    rig = survey.rig
    if np.abs(rig.bounds[3:].T - rig.home[3:]).max(axis=0).sum() <= MAX_TURN:
        return []
    state, turn = survey.farthest_turn()
    if turn <= MAX_TURN:
        return []
    summary = f"The workspace turns {turn:.1f} degrees from home, and the solver serves {MAX_TURN:g}."
    return [_fault(summary, survey.workspace, state)]


def _singularity(survey: Survey, state: Floats, conditioning: float, by_noise: bool) -> Fault:
    if conditioning > 0:
        summary = (
            f"The workspace comes too close to a singularity: the condition number reaches "
            f"{_condition(conditioning):.0f}, and the limit is {MAX_CONDITION:.0f}."
        )
    else:
        state = survey.singular_between(survey.workspace.home, state)
        summary = _SINGULAR
    if by_noise:
        summary += f" It takes the margin of {MARGIN_COUNTS} encoder counts to get there; check the rig's resolution."
    return _fault(summary, survey.workspace, state)
