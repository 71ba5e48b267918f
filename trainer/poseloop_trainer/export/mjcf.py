"""A rig as a closed-loop MuJoCo model, in SI units. See docs/library.md.

It is assembled at home, where every joint and control is 0, and every body but the platform has the base's axes.
"""

from collections.abc import Callable
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from numpy.typing import ArrayLike

from poseloop import Rig
from poseloop.arrays import Floats, directions
from poseloop.errors import InputError
from poseloop.parts import MM_PER_UNIT, CrankLeg, LinearLeg, SliderLeg
from poseloop.rig import GRAVITY
from poseloop.rotations import DEGREE, rotation_matrices

_TIME_STEP = 0.0005
# Each servo's natural frequency, in rad/s. The payload then sags by a few micrometres, whatever its mass.
_SERVO_RATE = 500.0
# Controls are smoothed over this many seconds, so that a step does not throw the platform.
_SMOOTHING = 0.05
# A rig file has no masses. Links need some inertia for the loops to close, and are given no weight.
_LINK_SHARE = 0.05
_YAW_DAMPING = 100.0  # per second
_X, _Y, _Z = np.eye(3)


class _Body(NamedTuple):
    element: ElementTree.Element
    origin: Floats  # in the base's frame and the rig's unit


def mjcf_text(rig: Rig, mass: float = 1.0, centre: ArrayLike = (0.0, 0.0, 0.0)) -> str:
    """The platform weighs `mass` kg, at `centre` in its own frame and the rig's unit."""
    if not (0 < mass < np.inf and np.isfinite(centre).all()):
        raise InputError(
            f"the mass is {mass} and its centre {centre!r}; give finite numbers, and a mass above 0"
        )
    model = _MujocoModel(rig, mass, np.asarray(centre))
    _ASSEMBLIES[rig.kind](model)
    model.add_servos()
    ElementTree.indent(model.root)
    return ElementTree.tostring(model.root, encoding="unicode") + "\n"


def _add(parent: ElementTree.Element, tag: str, **values: Any) -> ElementTree.Element:
    texts = {
        key: value if isinstance(value, str) else " ".join(f"{x:z.12g}" for x in np.ravel(value).tolist())
        for key, value in values.items()
    }
    return ElementTree.SubElement(parent, tag, texts)


class _MujocoModel:
    """Takes lengths in the rig's unit, and points in the base's frame."""

    def __init__(self, rig: Rig, mass: float, centre: Floats) -> None:
        self.rig, self._mass, self._centre = rig, mass, centre
        self.home, self.q = np.array(rig.home), rig.inverse(rig.home)
        if np.isnan(self.q).any():
            raise InputError(f"{rig.name}: its legs do not reach its home; run poseloop check")
        self.turn = rig.mechanism.turns(self.home)
        self._metres = MM_PER_UNIT[rig.unit] / 1000
        self._size = rig.mechanism.size * self._metres
        self.inertia = mass * self._size**2 / 2  # the platform's, about any axis
        self.root = ElementTree.Element("mujoco", model="".join(filter(str.isprintable, rig.name)))
        _add(self.root, "compiler", angle="radian")
        _add(self.root, "option", timestep=_TIME_STEP, integrator="implicitfast", gravity=GRAVITY)
        defaults = _add(self.root, "default")
        _add(defaults, "geom", contype=0, conaffinity=0, size=self._size / 40)
        _add(defaults, "site", size=self._size / 25)
        _add(defaults, "equality", solref=[4 * _TIME_STEP, 1], solimp=[0.9999, 0.9999, 0.001])
        self.world = _Body(_add(self.root, "worldbody"), np.zeros(3))
        _add(self.world.element, "light", directional="true", dir=[0.3, 0.3, -1])
        self._loops, self._servos = _add(self.root, "equality"), _add(self.root, "actuator")
        for start, end in rig.mechanism.sketch(self.home, self.q).base:
            self.bar(self.world, start, end)

    def link(self, parent: _Body, name: str, origin: Floats) -> _Body:
        element = _add(parent.element, "body", name=name, pos=self._within(parent, origin), gravcomp=1)
        self._weigh(element, _LINK_SHARE, np.zeros(3))
        return _Body(element, origin)

    def platform(self, parent: _Body, points: Floats) -> ElementTree.Element:
        """With spokes to `points`, in its own frame."""
        position = self._within(parent, self.home[:3])
        element = _add(parent.element, "body", name="platform", pos=position, xyaxes=self.turn.T[:2])
        self._weigh(element, 1.0, self._centre * self._metres)
        _add(element, "site", name="platform")
        for point in points:
            self.bar(_Body(element, np.zeros(3)), points.mean(axis=0), point)
        return element

    def bar(self, body: _Body, start: Floats, end: Floats) -> None:
        if np.linalg.norm(end - start) * self._metres > 1e-3 * self._size:
            _add(body.element, "geom", type="capsule", fromto=self._within(body, np.array([start, end])))

    def close_loop(
        self, name: str, body: _Body, point: Floats, other: ElementTree.Element, its: Floats
    ) -> None:
        """A ball joint between a link's `point` and another body's, which is in that body's own frame."""
        _add(body.element, "site", name=f"{name}_end", pos=self._within(body, point))
        _add(other, "site", name=f"{name}_joint", pos=its * self._metres)
        _add(self._loops, "connect", name=name, site1=f"{name}_end", site2=f"{name}_joint")

    def drive(self, body: _Body, index: int, axis: ArrayLike) -> None:
        kind = "hinge" if isinstance(self.rig.actuators[index], CrankLeg) else "slide"
        mass = self._drive_mass(index)
        _add(body.element, "joint", name=f"q{index + 1}", type=kind, axis=axis, armature=mass)

    def add_servos(self) -> None:
        """A control is q less its value at home. The joint and its force are true ones, whatever the scale."""
        for index, part in enumerate(self.rig.actuators):
            name, inertia = f"q{index + 1}", self._drive_mass(index)
            stiffness, damping = inertia * _SERVO_RATE**2, 2 * inertia * _SERVO_RATE
            to_si = DEGREE if isinstance(part, CrankLeg) else self._metres
            _add(
                self._servos,
                "general",
                name=name,
                joint=name,
                ctrlrange=(self.rig.strokes[index] - self.q[index]) * to_si,
                dyntype="filterexact",
                dynprm=_SMOOTHING,
                gainprm=stiffness * part.scale,
                biastype="affine",
                biasprm=[0, -stiffness, -damping],
            )

    def _drive_mass(self, index: int) -> float:
        """A drive's own inertia, which keeps so stiff a servo stable."""
        part = self.rig.actuators[index]
        return self._mass * ((part.crank * self._metres) ** 2 if isinstance(part, CrankLeg) else 1)

    def _weigh(self, element: ElementTree.Element, share: float, centre: Floats) -> None:
        _add(element, "inertial", pos=centre, mass=share * self._mass, diaginertia=[share * self.inertia] * 3)

    def _within(self, body: _Body, points: Floats) -> Floats:
        return np.asarray((points - body.origin) * self._metres)


def _add_legs(model: _MujocoModel, carried: ElementTree.Element, own_joints: Floats) -> None:
    """Each rod has a universal joint below, so that it cannot spin, and a ball on the `carried` body."""
    mechanism = model.rig.mechanism
    anchors, joints = mechanism.legs.rods(model.q)[0], mechanism.platform_joints(model.home, model.q)
    for index, (leg, anchor, joint) in enumerate(zip(model.rig.legs, anchors, joints, strict=True)):
        name, parent = f"leg{index + 1}", model.world
        if isinstance(leg, CrankLeg):
            parent = model.link(parent, f"{name}_crank", np.array(leg.base))
            model.drive(parent, index, leg.shaft)
            model.bar(parent, parent.origin, anchor)
        elif isinstance(leg, SliderLeg):
            parent = model.link(parent, f"{name}_carriage", anchor)
            model.drive(parent, index, leg.rail)
        rod = model.link(parent, name, anchor)
        for across in np.linalg.svd([joint - anchor])[2][1:]:
            _add(rod.element, "joint", axis=across)
        model.bar(rod, anchor, joint)
        if isinstance(leg, LinearLeg):
            rod = model.link(rod, f"{name}_piston", joint)
            model.drive(rod, index, directions(joint - anchor))
            model.bar(rod, (anchor + joint) / 2, joint)
        model.close_loop(name, rod, joint, carried, own_joints[index])


def _assemble_hexapod(model: _MujocoModel) -> None:
    joints = model.rig.mechanism.legs.joints
    platform = model.platform(model.world, joints)
    _add(platform, "freejoint", name="platform")
    _add_legs(model, platform, joints)


def _assemble_hybrid(model: _MujocoModel) -> None:
    rig = model.rig
    _, _, height, roll, pitch, _ = rig.mechanism.coordinates(model.home, model.q)
    level = rotation_matrices([roll, pitch, 0], "Rz*Ry*Rx")
    levelling = model.link(model.world, "levelling", height * _Z)
    _add(levelling.element, "joint", type="slide", axis=_Z)
    if not rig.yaw_guided:  # the legs hold this turn so weakly that their servos hardly damp it
        _add(levelling.element, "joint", name="stage_yaw", axis=_Z, damping=model.inertia * _YAW_DAMPING)
    for axis in (_Y, level @ _X):
        _add(levelling.element, "joint", axis=axis)
    joints = rig.mechanism.legs.joints @ level.T
    _add_legs(model, levelling.element, joints)
    for joint in joints:
        model.bar(levelling, levelling.origin, levelling.origin + joint)

    lift = model.link(levelling, "lift", model.home[:3])
    model.drive(lift, rig.mechanism.extra_axes[0].actuator, level @ _Z)
    model.bar(lift, levelling.origin, lift.origin)
    points = np.array([(*slide.platform, 0.0) for slide in rig.slides])
    platform = model.platform(lift, points)
    for kind, axis in (("slide", _X), ("slide", _Y), ("hinge", _Z)):
        _add(platform, "joint", type=kind, axis=model.turn.T @ level @ axis)
    for at, (slide, point) in enumerate(zip(rig.slides, points, strict=True)):
        along, across = (_X, _Y) if slide.axis == "x" else (_Y, _X)
        carriage = model.link(lift, f"slide{at + 1}", lift.origin + model.turn @ point)
        model.drive(carriage, len(rig.legs) + at, level @ along)
        _add(carriage.element, "joint", type="slide", axis=level @ across)
        model.close_loop(f"slide{at + 1}", carriage, carriage.origin, platform, point)


#: By the `kind` of a rig file.
_ASSEMBLIES: dict[str, Callable[[_MujocoModel], None]] = {
    "hexapod": _assemble_hexapod,
    "hybrid": _assemble_hybrid,
}
