"""What every kind of rig puts in a model: the flat table that the kernel reads, as kernel/layout.py lays it out."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from poseloop.arrays import Floats, directions, lengths
from poseloop.description import RigDescription
from poseloop.kernel import layout
from poseloop.parts import CrankLeg, Leg, SliderLeg
from poseloop.rotations import DEGREE, HANDEDNESS

_LARGEST = 1e30  # single precision holds this too

Positive = Annotated[float, msgspec.Meta(gt=0, lt=_LARGEST)]
Steps = Annotated[int, msgspec.Meta(ge=0, le=62)]  # each has a bit in layout.REUSE
Budget = Annotated[int, msgspec.Meta(ge=1, le=62)]

#: The constants of an error bound must also hold in the small ball around a pose in which its solution lies.
BOUND_SLACK = 1.05


@dataclass(frozen=True, eq=False, repr=False)
class Contents:
    """A bundle's keys and tables, as docs/bundle.md lists them.

    The compiled kernel checks no index, so all that reaches it is read through these methods. They raise
    ValueError, naming the key or table.
    """

    description: Mapping[str, Any]
    tables: Mapping[str, Floats]

    def value(self, key: str, kind: Any) -> Any:
        try:
            return msgspec.convert(self.description.get(key), kind)
        except msgspec.ValidationError as error:
            raise ValueError(f"{key}: {error}") from None

    def table(self, name: str, *shape: int) -> Floats:
        values = np.asarray(self.tables.get(name, ()), np.float64)
        if values.size != math.prod(shape) or not np.abs(values).max() < _LARGEST:
            raise ValueError(f"the table {name} must hold {math.prod(shape)} finite numbers")
        return values.reshape(shape)

    def layer(self, name: str, neurons: int, inputs: int) -> Floats:
        """(neurons, 1 + inputs): each neuron's bias, then its weights."""
        return np.hstack(
            [self.table(f"{name}.bias", neurons, 1), self.table(f"{name}.weight", neurons, inputs)]
        )


def vectors(model: Floats, start: int, count: int = 1) -> Floats:
    """(count, ROW): a view of the vectors from `start` on."""
    return model[start : start + count * layout.ROW].reshape(count, layout.ROW)


def store(model: Floats, start: int, values: ArrayLike) -> None:
    """One vector, or each row as one."""
    rows = np.atleast_2d(values)
    vectors(model, start, len(rows))[:, : rows.shape[1]] = rows


def rig_model(rig: RigDescription) -> Floats:
    """A model with the travel, the actuators and the legs, in the rig file's order."""
    model = np.zeros(layout.WEIGHTS)
    model[layout.ACTUATORS] = len(rig.actuators)
    model[layout.HANDEDNESS] = HANDEDNESS[rig.rotation]
    model[layout.NAN] = np.nan
    model[layout.SCALE] = model[layout.PER_SCALE] = 1
    store(model, layout.ORDER, range(len(rig.actuators)))
    store(model, layout.TRAVEL_MIDDLE, rig.bounds.mean(axis=1))
    store(model, layout.STROKE_MIDDLE, rig.strokes.mean(axis=1))
    store(model, layout.OFFSET, rig.offsets)
    store(model, layout.GAIN, rig.scales)
    store(model, layout.PER_GAIN, 1 / rig.scales)
    for slot, leg in enumerate(rig.legs):
        _store_leg(model, slot, leg)
    return model


def _store_leg(model: Floats, slot: int, leg: Leg) -> None:
    points: dict[int, ArrayLike] = {layout.BASE: leg.base, layout.PLATFORM: leg.platform}
    if isinstance(leg, CrankLeg | SliderLeg):
        model[layout.ROD + slot], model[layout.BRANCH + slot] = leg.rod, leg.branch
    if isinstance(leg, CrankLeg):
        model[layout.CRANKS] += 1
        model[layout.CRANK + slot] = leg.crank
        # Typed directions are only nearly square, so rebuild them about the shaft.
        shaft = directions(leg.shaft)
        arm = leg.crank * directions(leg.crank_zero - shaft * (shaft @ leg.crank_zero))
        points |= {layout.ARM: arm, layout.QUARTER_ARM: np.cross(shaft, arm)}
    elif isinstance(leg, SliderLeg):
        model[layout.SLIDERS] += 1
        points[layout.ARM] = directions(leg.rail)
    for start, point in points.items():
        vectors(model, start, 3)[:, slot] = point


def store_workspace(model: Floats, rig: RigDescription, pose_margin: Floats, actuator_margin: Floats) -> None:
    """The limits of all that the solver accepts."""
    store(model, layout.TRAVEL_REACH, np.ptp(rig.bounds, axis=1) / 2 + pose_margin)
    store(model, layout.STROKE_REACH, np.ptp(rig.strokes, axis=1) / 2 + actuator_margin)
    # How far past dead centre noise can put a rod: by moving its joint, and by moving or turning its anchor.
    count = len(rig.actuators)
    crank, rod = (vectors(model, start)[0, :count] for start in (layout.CRANK, layout.ROD))
    anchor = actuator_margin * rig.scales * np.where(crank, DEGREE * (crank + rod), 1)
    swing = DEGREE * lengths(pose_margin[3:]) * lengths(vectors(model, layout.PLATFORM, 3).T[:count])
    slack = lengths(pose_margin[:3]) + swing + anchor
    store(model, layout.BRANCH_MARGIN, slack * np.where(crank, crank, 1) * model[layout.PER_SCALE])


def farthest_from(model: Floats, pose: ArrayLike) -> Floats:
    """(6,): how far from this pose each axis of an accepted pose can be."""
    middle, reach = (vectors(model, start)[0, :6] for start in (layout.TRAVEL_MIDDLE, layout.TRAVEL_REACH))
    return np.asarray(np.abs(np.subtract(middle, pose)) + reach)


def in_octets(neurons: Floats) -> Floats:
    """Rows of neurons as network.py reads them: eight side by side, the last eight filled up with zeros."""
    padded = np.vstack([neurons, np.zeros((-len(neurons) % layout.ROW, neurons.shape[1]))])
    return padded.reshape(-1, layout.ROW, neurons.shape[1]).mT.ravel()
