"""A whole calibration: the fit, its errors on poses held out, and whether it deserves to be written."""

from dataclasses import dataclass, replace
from typing import Literal

import msgspec
import numpy as np

from poseloop import Rig
from poseloop.arrays import Bools, Floats
from poseloop.errors import InputError
from poseloop.rotations import DEGREE, euler_angles, turn_between
from poseloop_trainer.calibration.coverage import Coverage, coverage
from poseloop_trainer.calibration.estimate import Estimate, Linearised, fit, refit
from poseloop_trainer.calibration.frames import AS_BUILT, Frame, differing_frames, find_frames, reframed
from poseloop_trainer.calibration.model import MeasuredRig
from poseloop_trainer.calibration.placing import placed

FrameChoice = Literal["keep", "measured"]

MIN_POSES = 10
FOLDS = 5

_LEAST_GAIN = 0.9  # of the error before; a smaller gain may be chance
_ROUNDING = 1e-8  # of the rig's size; no error counts as less
_MOST_OUTLIERS = 1 / 3
_MOST_MOVE = 0.25  # of the rig's size
_MOST_UNEXPLAINED = 0.2  # of how far the poses are apart
_ALIGNED = 0.1  # of the rig's size; no tracker stands this near the base frame by chance
_SURVEY_ROWS = 300  # the frames and the rotation order are settled on about this many
_ADVICE = (
    "check the units and the frame, the order and signs of the actuators and of any reflectors, "
    "and that each row's values belong together"
)
_UNEXPLAINED = f"no geometry near this rig explains the measurements; {_ADVICE}"


@dataclass(frozen=True)
class Calibration:
    model: MeasuredRig
    rig: Rig
    changes: Floats  # of each of the model's parameters, in its unit
    deviations: Floats  # the standard deviation of each
    fitted: Bools  # the others are left at nominal
    sound: Bools  # the rows that are no outliers
    before: Floats  # (n, 2): each row's position and angle error with the nominal rig
    after: Floats  # the same, with a rig fitted without that row
    coverage: Coverage
    frames: list[Frame]  # as measured, in the rig file's own. The rig keeps those of `model.frames`.
    undecided: bool  # whether the user has yet to choose between them
    workspace_kept: float  # the share that the travel holds, if it has been restated in other frames

    def rms(self, errors: Floats) -> Floats:
        return np.asarray(np.sqrt(np.mean(errors[self.sound] ** 2, axis=0)))

    @property
    def refusal(self) -> str | None:
        """Why the fitted rig should not be used."""
        model, as_lengths = self.model, [1, self.model.size * DEGREE]
        before, after = (np.linalg.norm(self.rms(each) * as_lengths) for each in (self.before, self.after))
        apart = np.linalg.norm(
            model.poses_at(model.start())[self.sound].std(axis=0) * np.repeat(as_lengths, 3)
        )
        if np.mean(~self.sound) > _MOST_OUTLIERS:
            return f"{np.sum(~self.sound)} of {len(self.sound)} rows do not fit the others; {_ADVICE}"
        if not after < _MOST_UNEXPLAINED * apart:
            return _UNEXPLAINED
        for parameter, change in zip(model.parameters, self.changes, strict=True):
            if (
                parameter.key not in ("offset", "scale")
                and abs(change / parameter.step) > _MOST_MOVE * model.size
            ):
                return f"the fit moves {parameter.name} by {change:.3g} {parameter.unit}; {_ADVICE}"
        if self.undecided:
            off = max(frame.move for frame in self.frames if frame.differs) * model.size
            return (
                f"the measurements have another origin or other axes than the rig file, off by {off:.3g} "
                f"{self.rig.unit} at the joints. Give --frames keep, "
                "so that poses mean what they did, or --frames measured, so that they are the instrument's"
            )
        # With frames fitted, the errors before have already gained from a fit.
        if not max(after, _ROUNDING * model.size) < (1 if model.frames else _LEAST_GAIN) * before:
            return (
                "the fitted rig is no better on the poses held out; the rig file is already as good as these "
                "measurements can show"
            )
        return None


def calibrate(measured: MeasuredRig, choice: FrameChoice | None = None) -> Calibration:
    """The frames that `measured` already fits are arbitrary, so the rig keeps its own whatever the choice."""
    folds = _folds(measured)
    try:
        frames = _survey(measured)
        differing = [frame for frame in frames if frame.differs]
        adopted, undecided = _adopted(measured, differing, choice)
        kept = {frame.name: frame.transform for frame in differing if frame.name not in adopted}
        rig, share = reframed(measured.rig, [frame for frame in differing if frame.name in adopted])
        model, as_given = replace(measured, rig=rig, frames=kept), replace(measured, frames=kept)

        estimate = fit(model)
        count = len(model.parameters)
        nominal = replace(
            estimate, unknowns=model.start(), free=estimate.free & (np.arange(len(estimate.free)) >= count)
        )
        before, after = (
            _held_out(as_given, refit(as_given, nominal), folds),
            _held_out(model, estimate, folds),
        )
        rig = model.rig_at(estimate.unknowns)
    except InputError:
        raise
    except ValueError:  # a rod of no length, say, or a matrix of NaN
        raise InputError(_UNEXPLAINED) from None

    # What was left at nominal is uncertain too, and most likely off, so it counts here.
    likeliest, root = Linearised(model, estimate.unknowns).solve(
        replace(estimate, free=np.ones_like(estimate.free))
    )
    doubt = np.column_stack([root, likeliest - estimate.unknowns])
    steps = np.array([parameter.step for parameter in model.parameters])
    return Calibration(
        model,
        rig,
        changes=estimate.unknowns[:count] * steps,
        deviations=np.linalg.norm(root[:count], axis=1) * steps,
        fitted=estimate.free[:count],
        sound=estimate.weights > 0,
        before=before,
        after=after,
        coverage=coverage(model, estimate.unknowns, doubt, estimate.weights > 0),
        frames=frames,
        undecided=undecided,
        workspace_kept=share,
    )


def _survey(measured: MeasuredRig) -> list[Frame]:
    """Fit both frames, to see which of them are not the rig's."""
    some = measured.rows(np.random.default_rng(0).random(len(measured.q)) * len(measured.q) < _SURVEY_ROWS)
    model = placed(some)
    estimate = fit(model)
    if measured.reflectors is None:
        _require_rotation_order(some, estimate)
    # Free frames can explain small errors in the joints away, so none below the noise is taken as shown.
    estimate = replace(estimate, spread=max(estimate.spread, float(np.sqrt(estimate.noise.sum()))))
    unknowns, root = _likeliest(model, estimate)
    differing = differing_frames(model, unknowns, root, estimate.spread, set(measured.frames))
    frames = find_frames(model, unknowns, root)
    if len(differing) == 1:  # which is known better once the other is taken to be the rig's
        model = replace(some, frames={name: frames[name].transform for name in differing})
        frames |= find_frames(model, *_likeliest(model, fit(model)))
    return [replace(frame, differs=name in differing) for name, frame in frames.items()]


def _likeliest(model: MeasuredRig, estimate: Estimate) -> tuple[Floats, Floats]:
    """The unknowns with no joint held at nominal, and a square root of their covariance."""
    free = (estimate.free | ~model.is_scale) & ~model.is_blind
    return Linearised(model, estimate.unknowns).solve(replace(estimate, free=free))


def _adopted(
    measured: MeasuredRig, differing: list[Frame], choice: FrameChoice | None
) -> tuple[set[str], bool]:
    """The measuring frames that the written rig is to have, and whether only the user can say."""
    moves = {frame.name: frame.move for frame in differing if frame.name not in measured.frames}
    if choice:
        return set(moves) if choice == "measured" else set(), False
    if measured.reflectors is not None and moves.get("base", 0) > _ALIGNED:
        del moves["base"]  # a tracker that stands just anywhere
    undecided = max(moves.values(), default=0) > AS_BUILT
    return set() if undecided else set(moves), undecided


def _folds(model: MeasuredRig) -> Floats:
    """Each row's fold. Visits to one pose share a fold, or a repeat would give the answer away."""
    cells = np.round(1000 * model.q / np.maximum(np.ptp(model.q, axis=0), model.rig.resolutions))
    distinct, which = np.unique(cells, axis=0, return_inverse=True)
    if len(distinct) < MIN_POSES:
        raise InputError(
            f"there are {len(distinct)} different poses, and a calibration needs {MIN_POSES} or more; "
            "`poseloop calibrate RIG --propose 60` lists good ones"
        )
    return np.asarray(np.random.default_rng(0).permutation(len(distinct))[which.ravel()] % FOLDS)


def _held_out(model: MeasuredRig, estimate: Estimate, folds: Floats) -> Floats:
    if not estimate.free.any():
        return model.errors(estimate.unknowns)
    errors, linear = np.empty((len(folds), 2)), Linearised(model, estimate.unknowns)
    for fold in range(FOLDS):
        without = refit(model, replace(estimate, weights=estimate.weights * (folds != fold)), linear)
        errors[folds == fold] = model.rows(folds == fold).errors(without.unknowns)
    return errors


def _require_rotation_order(measured: MeasuredRig, estimate: Estimate) -> None:
    """The same three angles in the other order fit partly, and would bend the geometry to do it."""
    rig, noise = measured.rig, float(np.sqrt(estimate.noise.sum()))
    other = msgspec.structs.replace(rig, rotation="Rx*Ry*Rz" if rig.rotation == "Rz*Ry*Rx" else "Rz*Ry*Rx")
    turns = other.mechanism.turns(measured.poses)
    apart = np.median(turn_between(turns, rig.mechanism.turns(measured.poses))) * DEGREE * measured.size
    if not 0.02 * apart < noise < 3 * apart:  # then the order is right, or is not what limits the fit
        return
    poses = np.hstack([measured.poses[:, :3], euler_angles(turns, rig.rotation, measured.poses[:, 3:])])
    try:
        better = np.sqrt(fit(placed(replace(measured, poses=poses))).noise.sum()) < noise / 2
    except ValueError:  # nothing fits in that order
        return
    if better:
        raise InputError(
            f"the measured angles fit the order {other.rotation}, but the rig's rotation is {rig.rotation}; "
            "export the poses in the rig's order"
        )
