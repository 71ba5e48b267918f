"""Weighted least squares on a MeasuredRig, with the weights learnt from the data.

Each row is weighted by the covariance that noise in its pose and actuators gives its residuals. Each
parameter has a normal prior about nominal. The three noise levels and the prior's spread are those under
which the data are most likely (restricted maximum likelihood, by fixed-point iteration).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, stats

from poseloop.arrays import Bools, Floats
from poseloop_trainer.calibration.model import MeasuredRig

# Student's t with so few degrees of freedom gives a gross error almost no pull.
_TAIL = 4.0
# No source of noise is taken as exactly zero, which would give some residuals an unbounded weight.
_LEAST_NOISE_SHARE = 1e-3
_LEAST_NOISE = 1e-8  # of the rig's size
_MAX_STEPS = 20
_REWEIGHTINGS = 10
# A scale is fitted if it lies this many standard deviations from nominal.
_SCALE_EVIDENCE = 3.5


@dataclass(frozen=True)
class Estimate:
    unknowns: Floats
    free: Bools  # which unknowns may leave 0
    weights: Floats  # of each row; 0 leaves it out
    noise: Floats  # the variance of each of the model's noise shapes
    spread: float  # the prior's standard deviation, as a length


class Linearised:
    """The model about one estimate. Solving this again with other weights needs no new derivatives."""

    def __init__(self, model: MeasuredRig, unknowns: Floats) -> None:
        self.model = model
        self.jacobian = model.jacobian(unknowns)
        self.shapes = model.noise_shapes(unknowns)
        self.at_nominal = model.residuals(unknowns) - self.jacobian @ unknowns

    def whitener(self, estimate: Estimate) -> Floats:
        """(n, k, k): turns each row's residuals into independent ones of variance 1."""
        return np.linalg.inv(np.linalg.cholesky(np.tensordot(estimate.noise, self.shapes, 1)))

    def solve(self, estimate: Estimate) -> tuple[Floats, Floats]:
        """The best unknowns, and a square root of their covariance."""
        free, count = estimate.free, int(estimate.free.sum())
        weighted = self.whitener(estimate) * np.sqrt(estimate.weights)[:, None, None]
        system = weighted @ np.concatenate([self.jacobian[..., free], -self.at_nominal[..., None]], axis=-1)
        spreads = self.model.prior(estimate.unknowns, estimate.spread)[0]
        prior = np.eye(count, count + 1) / spreads[free, None]
        upper = np.asarray(np.linalg.qr(np.vstack([system.reshape(-1, count + 1), prior]), mode="r"))
        root = np.zeros((len(free), count))
        root[free] = np.linalg.inv(upper[:count, :count])
        return root @ upper[:count, count], root

    def reweighted(self, estimate: Estimate, robust: bool) -> Estimate:
        """Solve, then update the noise, the spread and, if `robust`, the rows' weights."""
        unknowns, root = self.solve(estimate)
        white, weights = self.whitener(estimate), estimate.weights
        residuals = np.einsum("nij,nj->ni", white, self.at_nominal + self.jacobian @ unknowns)
        shapes = white @ self.shapes @ white.mT
        kept = np.eye(residuals.shape[1]) - weights[:, None, None] * _outer(white @ self.jacobian @ root)

        found = np.einsum("n,ni,cnij,nj->c", weights, residuals, shapes, residuals, optimize=True)
        expected = np.einsum("cnij,nij->c", shapes[:, weights > 0], kept[weights > 0])
        noise = estimate.noise * found / np.maximum(expected, 1e-12 / estimate.noise)
        least = _LEAST_NOISE * self.model.size
        noise = np.maximum(noise, max(_LEAST_NOISE_SHARE * noise.max(), least**2))

        spreads, shares = self.model.prior(estimate.unknowns, estimate.spread)
        determined = shares @ (estimate.free - np.sum(root**2, axis=1) / spreads**2)
        growth = shares @ (unknowns / spreads) ** 2 / max(determined, 1e-6)
        spread = max(estimate.spread * float(np.sqrt(growth)), least)
        if robust:
            weights = _student_weights(np.einsum("ni,ni->n", residuals, residuals), residuals.shape[1])
        return Estimate(unknowns, estimate.free, weights, noise, spread)

    def surprise(self, estimate: Estimate) -> Floats:
        """Each row's squared distance from what the other rows predict: chi-squared, for a sound row."""
        unknowns, root = self.solve(estimate)
        white = self.whitener(estimate)
        residuals = white @ (self.at_nominal + self.jacobian @ unknowns)[..., None]
        leverage = _outer(white @ self.jacobian @ root) * np.where(estimate.weights, -1, 1)[:, None, None]
        covariance = np.eye(residuals.shape[1]) * (1 + 1e-9) + leverage
        return np.asarray((residuals.mT @ np.linalg.solve(covariance, residuals))[:, 0, 0])

    def with_evident_scales(self, estimate: Estimate) -> Estimate:
        """Leave at nominal, in turn, the scale that the data least call for, until they call for the rest."""
        while len(scales := np.flatnonzero(estimate.free & self.model.is_scale)):
            unknowns, root = self.solve(estimate)
            evidence = np.abs(unknowns[scales]) / np.linalg.norm(root[scales], axis=1)
            if evidence.min() > _SCALE_EVIDENCE:
                break
            free = estimate.free & (np.arange(len(unknowns)) != scales[evidence.argmin()])
            estimate = replace(estimate, unknowns=unknowns * free, free=free)
        return estimate

    def determined(self, estimate: Estimate) -> Bools:
        """The unknowns to fit: in turn, the parameter that the data fix best, until none beats the prior."""
        count = len(self.model.parameters)
        rows = (self.whitener(estimate) @ self.jacobian[..., :count])[estimate.weights > 0]
        # Of two that serve equally, as a base and a platform joint do without tilts, take the base's.
        rows *= [0.9 if each.key == "platform" else 1 for each in self.model.parameters]
        rows *= (self.model.prior(estimate.unknowns, estimate.spread)[0] * estimate.free)[:count]
        upper, order = linalg.qr(rows.reshape(-1, count), mode="r", pivoting=True)
        free = estimate.free.copy()
        free[order[np.sum(np.abs(np.diag(upper)) > 1) :]] = False
        return free


def fit(model: MeasuredRig) -> Estimate:
    """The estimate from the sound rows. Outliers have a weight of 0, and every other row of 1."""
    unknowns = model.start()
    misfit = np.sum(model.residuals(unknowns) ** 2, axis=1)
    rods = model.rig.mechanism.equations
    variance = max(float(np.median(misfit)) / rods, (_LEAST_NOISE * model.size) ** 2)
    weights = _student_weights(misfit / variance, rods)
    estimate = Estimate(unknowns, ~model.is_blind, weights, np.full(3, variance / 30), 3 * variance**0.5)
    estimate, linear = _settled(model, estimate, robust=True)

    # Sound data pass this in all but one table of a thousand, and then the noise is itself only estimated.
    limit = 1.5 * stats.chi2.isf(1e-3 / len(misfit), rods)
    sound = estimate.weights > _student_weights(np.array(limit), rods)
    for _ in range(_MAX_STEPS):
        estimate, linear = _settled(model, replace(estimate, weights=sound.astype(np.float64)), robust=False)
        surprise = linear.surprise(estimate)
        # One outlier makes its neighbours look odd too, so only the worst of those still in goes at a time.
        verdict = surprise < np.where(sound, max(limit, surprise[sound].max() / 2), limit)
        if np.array_equal(verdict, sound):
            break
        sound = verdict
    estimate, linear = _settled(model, linear.with_evident_scales(estimate), robust=False)
    return refit(model, replace(estimate, free=linear.determined(estimate)))


def refit(model: MeasuredRig, estimate: Estimate, linear: Linearised | None = None) -> Estimate:
    """The best unknowns for these weights, noise levels and free unknowns. `linear` is about the estimate."""
    for _ in range(_MAX_STEPS):
        before = estimate.unknowns
        estimate = replace(estimate, unknowns=(linear or Linearised(model, before)).solve(estimate)[0])
        linear = None
        if _is_small(model, estimate, estimate.unknowns - before):
            break
    return estimate


def _settled(model: MeasuredRig, estimate: Estimate, robust: bool) -> tuple[Estimate, Linearised]:
    for _ in range(_MAX_STEPS):
        before, linear = estimate, Linearised(model, estimate.unknowns)
        for _ in range(_REWEIGHTINGS):
            estimate = linear.reweighted(estimate, robust)
        steady = abs(np.log(estimate.noise.sum() / before.noise.sum())) < 0.05
        if steady and _is_small(model, estimate, estimate.unknowns - before.unknowns):
            break
    return estimate, linear


def _is_small(model: MeasuredRig, estimate: Estimate, step: Floats) -> bool:
    """Whether the curvature that a step ignored is lost in the noise."""
    return bool(step @ step / model.size < 0.01 * np.sqrt(estimate.noise.sum()))


def _student_weights(squared_distances: Floats, rods: int) -> Floats:
    return (_TAIL + rods) / (_TAIL + squared_distances)


def _outer(rows: Floats) -> Floats:
    return rows @ rows.mT
