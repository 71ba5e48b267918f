"""Designs a hybrid's solver: six networks from seven actuator values to one stage coordinate each."""

from collections.abc import Iterator

import numpy as np

from poseloop import Rig
from poseloop.arrays import Floats
from poseloop.bundle import Bundle
from poseloop.kernel import layout
from poseloop_trainer.training.levenberg import fit_network
from poseloop_trainer.training.run import TrainingRun

STAGE_AXES = ("x1", "y1", "z1", "roll1", "pitch1", "yaw1")

_SAMPLES = 2000
_ATTEMPTS = 3

# Training inputs are off by this share of their range in every direction that leaves the answer unchanged.
_DISAGREEMENT = 0.01


def designs(run: TrainingRun, base: Bundle) -> Iterator[Bundle]:
    """Each later design is trained for longer, and has seen the poses that were missed."""
    rig = run.rig
    base = base.changed(max_disagreement=rig.allowed_disagreement)
    run.facts["Networks"] = f"six of {layout.HYBRID_HIDDEN} neurons"
    for attempt in range(1, 1 + _ATTEMPTS):
        poses, q = run.samples(_SAMPLES)
        stages = rig.mechanism.coordinates(poses, q)
        inputs = _with_disagreement(rig, stages, q, run.rng)
        scaled = (inputs - base.tables["input_middle"]) * base.tables["input_gain"]
        advance = run.stage("Six networks")
        networks = []
        for axis, name in enumerate(STAGE_AXES):
            network, run.network_errors[name] = fit_network(
                scaled[:, :7], stages[:, axis : axis + 1], layout.HYBRID_HIDDEN, run.rng, steps=150 * attempt
            )
            networks.append(network)
            advance(1 / len(STAGE_AXES))
        hidden = np.vstack([network.hidden for network in networks]).astype(np.float32)
        output = np.vstack([network.output for network in networks]).astype(np.float32)
        yield base.changed(
            {
                "hidden.weight": hidden[:, :-1],
                "hidden.bias": hidden[:, -1],
                "output.weight": output[:, :-1],
                "output.bias": output[:, -1],
            }
        )


def _with_disagreement(rig: Rig, stages: Floats, q: Floats, rng: np.random.Generator) -> Floats:
    """Values whose least-squares pose is still the same.

    Exact values span only three of the legs' four dimensions. Networks that saw nothing else could do
    anything in the fourth, where measured values always have some part.
    """
    clash = np.linalg.svd(rig.mechanism.linearise(stages, q)[1][:, :4, 2:5])[0][..., 3]
    changed = q.copy()
    changed[:, :4] += clash / rig.scales[:4] * rng.normal(0, _DISAGREEMENT * np.ptp(q[:, :4]), (len(q), 1))
    return changed
