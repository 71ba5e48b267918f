"""The Stewart paper's DQ-BPNN: twelve features in, tanh residual blocks, and real and dual heads out."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from poseloop.arrays import Floats
from poseloop.bundle import Tables

FEATURES = 12

# Keeps the heads' weights small enough for single precision.
_RIDGE = 1e-7
_STEPS_PER_REPORT = 25


def tanh(values: Tensor) -> Tensor:
    """The kernel's rational tanh."""
    x = values.clamp(-3, 3)
    squared = x * x
    return x * (27 + squared) / (27 + 9 * squared)


def features(scaled: Tensor) -> Tensor:
    """Six scaled actuator values, then their largest, smallest, sum, mean, range and deviation."""
    largest, smallest = scaled.amax(-1), scaled.amin(-1)
    total, mean, deviation = scaled.sum(-1), scaled.mean(-1), scaled.std(-1, correction=0)
    summary = largest, smallest, total, mean, largest - smallest, deviation
    return torch.cat([scaled, torch.stack(summary, -1)], -1)


class DualQuaternionNetwork(nn.Module):
    """Its parameters have the names of a bundle's tables. The heads see the features too."""

    def __init__(self, hidden: int, blocks: int) -> None:
        super().__init__()
        self.input = nn.Linear(FEATURES, hidden)
        self.blocks = nn.ModuleList(nn.Linear(hidden, hidden) for _ in range(blocks))
        self.real = nn.Linear(FEATURES + hidden, 4)
        self.dual = nn.Linear(FEATURES + hidden, 4)

    def trunk(self, inputs: Tensor) -> Tensor:
        """What the heads see."""
        layer = tanh(self.input(inputs))
        for block in self.blocks:
            layer = layer + tanh(block(layer))
        return torch.cat([inputs, layer], -1)

    def forward(self, inputs: Tensor) -> Tensor:
        seen = self.trunk(inputs)
        return torch.cat([self.real(seen), self.dual(seen)], -1)

    def tables(self) -> Tables:
        return {name: tensor.numpy().astype(np.float32) for name, tensor in self.state_dict().items()}


def train_network(
    scaled: Floats,
    targets: Floats,
    hidden: int,
    blocks: int,
    steps: int,
    rng: np.random.Generator,
    advance: Callable[[float], None] = lambda share: None,
) -> tuple[DualQuaternionNetwork, list[float]]:
    """Fit dual quaternions (n, 8) to scaled actuator values (n, 6). Also returns the RMS error as it fell.

    The heads are linear, so each evaluation solves for them exactly, and L-BFGS moves only the trunk.
    """
    inputs, wanted = features(torch.from_numpy(scaled)), torch.from_numpy(targets)
    middle, whiten = _whitening(inputs)
    white = ((inputs - middle) @ whiten).float()
    # The heads would take out the linear part anyway. Doing so first leaves float32 digits for the rest.
    linear = _fit_heads(white.double(), wanted)
    rest = wanted - _apply(linear, white.double())
    size = float(rest.square().mean().sqrt()) + 1e-12
    rest = (rest / size).float()

    network = DualQuaternionNetwork(hidden, blocks)
    trunk = [*network.input.parameters(), *network.blocks.parameters()]
    for parameter in trunk:
        spread = 0.3 / np.sqrt(parameter.shape[1]) if parameter.ndim == 2 else 0.5
        parameter.data = torch.from_numpy(rng.normal(0, spread, tuple(parameter.shape))).float()
    optimiser = torch.optim.LBFGS(
        trunk, max_iter=_STEPS_PER_REPORT, history_size=25, line_search_fn="strong_wolfe", tolerance_change=0
    )
    errors = []

    def closure() -> Tensor:
        optimiser.zero_grad()
        seen = network.trunk(white)
        heads = _fit_heads(seen.detach().double(), rest.double()).float()
        loss = (_apply(heads, seen) - rest).square().mean()
        errors.append(size * float(loss.detach()) ** 0.5)
        # The logarithm keeps the gradient's size as the loss falls.
        objective = (loss + _RIDGE * heads.square().mean(1).sum() + 1e-12).log()
        torch.autograd.backward(objective)
        return objective

    for _ in range(0, steps, _STEPS_PER_REPORT):
        optimiser.step(closure)  # type: ignore[no-untyped-call]
        advance(_STEPS_PER_REPORT / steps)

    with torch.no_grad():
        network.double()
        heads = size * _fit_heads(network.trunk(white.double()), rest.double())
        heads[:FEATURES] += linear[:FEATURES]
        heads[-1] += linear[-1]
        for head, columns in ((network.real, heads[:, :4]), (network.dual, heads[:, 4:])):
            head.weight.copy_(columns[:-1].T)
            head.bias.copy_(columns[-1])
        for layer in (network.input, network.real, network.dual):
            layer.weight[:, :FEATURES] = layer.weight[:, :FEATURES] @ whiten.T
            layer.bias.sub_(layer.weight[:, :FEATURES] @ middle)
    return network, np.minimum.accumulate(errors).tolist()


def _whitening(inputs: Tensor) -> tuple[Tensor, Tensor]:
    """A mean and a matrix that decorrelate the features. The three that are sums of others map to zero."""
    variances, axes = torch.linalg.eigh(inputs.T.cov())
    gains = torch.where(variances > 1e-9 * variances[-1], variances.abs().rsqrt(), 0.0)
    return inputs.mean(0), axes * gains


def _fit_heads(seen: Tensor, wanted: Tensor) -> Tensor:
    """Ridge regression. The last row is the bias."""
    design = nn.functional.pad(seen, (0, 1), value=1.0)
    gram = design.T @ design + _RIDGE * len(seen) * torch.eye(design.shape[1], dtype=seen.dtype)
    heads: Tensor = torch.linalg.solve(gram, design.T @ wanted)
    return heads


def _apply(heads: Tensor, seen: Tensor) -> Tensor:
    return torch.addmm(heads[-1], seen, heads[:-1])
