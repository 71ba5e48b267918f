"""Pictures of a rig's workspace and how well conditioned it is."""

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from poseloop import Rig
from poseloop.arrays import Floats
from poseloop_trainer.assembly import reciprocal_conditions
from poseloop_trainer.report.charts import svg
from poseloop_trainer.samples import Workspace, sample_workspace

_PLANES = [(0, 1), (0, 2), (1, 2), (3, 4), (3, 5), (2, 5)]
_PIXELS = 60
_SAMPLES = 4000


def conditions(rig: Rig, poses: Floats, q: Floats) -> Floats:
    """The measure that `check` limits."""
    reciprocals = reciprocal_conditions(rig.mechanism.holding_jacobians(poses, q))
    return np.asarray(1 / np.maximum(reciprocals, 1e-6))


def sampled_conditions(rig: Rig) -> Floats:
    return conditions(rig, *sample_workspace(rig, _SAMPLES, np.random.default_rng(0)))


def slices(rig: Rig) -> bytes:
    """The condition number on six planes through home, across the travel."""
    images = np.array([_slice(rig, *plane) for plane in _PLANES])
    known = images[np.isfinite(images)]
    scale = LogNorm(known.min(), known.max() * 1.001) if len(known) else LogNorm(1, 10)

    figure = Figure(figsize=(12, 6.4), layout="constrained")
    for number, (plane, image) in enumerate(zip(_PLANES, images, strict=True), 1):
        axes = figure.add_subplot(2, 3, number, facecolor="#d9dde2")
        axes.set(xlabel=rig.pose_headings[plane[0]], ylabel=rig.pose_headings[plane[1]])
        # An axis with no travel still needs a width to be drawn.
        (left, right), (bottom, top) = rig.bounds[list(plane)] + [-1e-6, 1e-6]
        extent = left, right, bottom, top
        drawn = axes.imshow(
            image, norm=scale, origin="lower", aspect="auto", extent=extent, interpolation="none"
        )
    bar = figure.colorbar(drawn, ax=figure.axes, label="condition number", format=LogFormatter())
    bar.ax.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 0.5)))
    return svg(figure)


def _slice(rig: Rig, across: int, up: int) -> Floats:
    poses = np.tile(rig.home, (_PIXELS**2, 1))
    grid = np.meshgrid(*(np.linspace(low, high, _PIXELS) for low, high in rig.bounds[[across, up]]))
    poses[:, across], poses[:, up] = (values.ravel() for values in grid)
    states = rig.mechanism.roomiest_states(poses)
    inside = Workspace(rig).contains(states)
    image = np.full(len(poses), np.nan)
    image[inside] = conditions(rig, poses[inside], rig.mechanism.values(states[inside]))
    return image.reshape(_PIXELS, _PIXELS)
