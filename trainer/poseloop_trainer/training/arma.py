"""ARMA models with their order chosen by BIC."""

import warnings
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.signal import lfilter
from statsmodels.tsa.arima.estimators.hannan_rissanen import hannan_rissanen

from poseloop.arrays import Floats
from poseloop.bundle import Tables
from poseloop.kernel import layout

# The forecast feeds on its own errors through the MA part, whose roots must be this far inside the unit circle.
_MAX_ROOT = 0.97
# Samples left out of the score, while that feedback settles.
_SETTLING = 50

MIN_SAMPLES = 200


@dataclass(frozen=True)
class Arma:
    """value[t] = sum(ar[k] * value[t-1-k]) + sum(ma[k] * error[t-1-k]) + error[t]"""

    ar: tuple[float, ...] = ()
    ma: tuple[float, ...] = ()

    @property
    def order(self) -> tuple[int, int]:
        return len(self.ar), len(self.ma)

    def errors(self, series: Floats) -> Floats:
        """Of each one-step forecast."""
        return np.asarray(lfilter([1, *(-term for term in self.ar)], [1, *self.ma], series))

    def bic(self, series: Floats) -> float:
        """Up to a constant, for Gaussian errors."""
        errors = self.errors(series)[_SETTLING:]
        count, variance = len(errors), np.mean(errors**2) + 1e-300
        return float(count * np.log(variance) + sum(self.order) * np.log(count))


def select_order(series: Floats) -> Arma:
    """Fit every order that the kernel holds to a series of mean 0, and return the stable model with the lowest BIC."""
    models = [Arma()]
    if not series.any():
        return models[0]
    for p, q in list(product(range(layout.MAX_AR + 1), range(layout.MAX_MA + 1)))[1:]:
        # An exact sine makes the regression singular. Its model then wins or loses by BIC like any other.
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            try:
                fit = hannan_rissanen(series / np.abs(series).max(), p, q, demean=False, unbiased=False)[0]
            except np.linalg.LinAlgError:
                continue
        if np.isfinite(fit.params).all() and np.all(np.abs(np.roots([1, *fit.ma_params])) < _MAX_ROOT):
            models.append(Arma(tuple(fit.ar_params.tolist()), tuple(fit.ma_params.tolist())))
    return min(models, key=lambda model: model.bic(series))


def fit_predictor(coordinates: Floats) -> list[Arma]:
    """One model for the second difference of each working coordinate (n, 6), as the tracker uses them."""
    return [select_order(series) for series in np.diff(coordinates, 2, axis=0).T]


def predictor_tables(models: list[Arma]) -> Tables:
    ar, ma = np.zeros((layout.MAX_AR, 6)), np.zeros((layout.MAX_MA, 6))
    for axis, model in enumerate(models):
        ar[: len(model.ar), axis], ma[: len(model.ma), axis] = model.ar, model.ma
    return {"ar": ar, "ma": ma}
