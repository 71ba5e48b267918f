"""The SG-III paper's networks: one layer of tanh units and a linear output, fitted by Levenberg-Marquardt."""

from dataclasses import dataclass

import numpy as np
import torch

from poseloop.arrays import Floats
from poseloop_trainer.training.dq_network import tanh

# Weight decay, per sample. It keeps weights from growing to cancel each other, which single precision cannot follow.
_DECAY = 1e-12


@dataclass(frozen=True)
class ShallowNetwork:
    """`hidden` is (units, inputs + 1) and `output` (outputs, units + 1); the last column of each is the bias."""

    hidden: Floats
    output: Floats

    def layer(self, inputs: Floats) -> Floats:
        return tanh(torch.from_numpy(_with_ones(inputs) @ self.hidden.T)).numpy()

    def __call__(self, inputs: Floats) -> Floats:
        return _with_ones(self.layer(inputs)) @ self.output.T

    @property
    def weights(self) -> Floats:
        return np.concatenate([self.hidden.ravel(), self.output.ravel()])

    def with_weights(self, weights: Floats) -> "ShallowNetwork":
        hidden, output = np.split(weights, [self.hidden.size])
        return ShallowNetwork(hidden.reshape(self.hidden.shape), output.reshape(self.output.shape))

    def jacobian(self, inputs: Floats) -> Floats:
        """(n * outputs, weights)"""
        squared = np.minimum((_with_ones(inputs) @ self.hidden.T) ** 2, 9)
        slopes = ((9 - squared) / (9 + 3 * squared)) ** 2
        by_hidden = (self.output[:, :-1] * slopes[:, None])[..., None] * _with_ones(inputs)[:, None, None]
        by_output = np.eye(len(self.output))[..., None] * _with_ones(self.layer(inputs))[:, None, None]
        rows = len(inputs) * len(self.output)
        return np.hstack([by_hidden.reshape(rows, -1), by_output.reshape(rows, -1)])


def _with_ones(values: Floats) -> Floats:
    return np.hstack([values, np.ones((len(values), 1))])


def fit_network(
    inputs: Floats, targets: Floats, units: int, rng: np.random.Generator, steps: int = 150
) -> tuple[ShallowNetwork, list[float]]:
    """Fit targets (n, outputs) to inputs (n, k) of about [-1, 1]. Also returns the RMS error as it fell.

    The targets are scaled to [-1, 1] for the fit, and the error is in those units. The network is not.
    """
    middle, reach = (targets.max(0) + targets.min(0)) / 2, np.ptp(targets, axis=0) / 2 + 1e-12
    wanted = (targets - middle) / reach
    network = ShallowNetwork(
        rng.normal(0, 0.15, (units, inputs.shape[1] + 1)), rng.normal(0, 0.15, (targets.shape[1], units + 1))
    )
    decay = _DECAY * wanted.size

    def cost(candidate: ShallowNetwork) -> tuple[float, Floats]:
        misfit = (candidate(inputs) - wanted).ravel()
        return float(misfit @ misfit + decay * candidate.weights @ candidate.weights), misfit

    best, misfit = cost(network)
    damping, errors = 1.0, []
    for _ in range(steps):
        jacobian, weights = network.jacobian(inputs), network.weights
        curvatures, axes = np.linalg.eigh(jacobian.T @ jacobian)
        gradient = axes.T @ (jacobian.T @ misfit + decay * weights)
        while damping < 1e9:
            trial = network.with_weights(weights - axes @ (gradient / (np.abs(curvatures) + decay + damping)))
            trial_cost, trial_misfit = cost(trial)
            if trial_cost < best:
                network, best, misfit, damping = trial, trial_cost, trial_misfit, damping / 5
                break
            damping *= 3
        else:
            break
        errors.append(float(np.sqrt(np.mean(misfit**2))))
    output = network.output * reach[:, None]
    output[:, -1] += middle
    return ShallowNetwork(network.hidden, output), errors
