"""A rig: the geometry, strokes and travel of one mechanism."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from poseloop.arrays import Bools, Floats, within
from poseloop.description import RigDescription
from poseloop.errors import InputError
from poseloop.files import StrPath, load_toml, write_atomic
from poseloop.mechanisms import MECHANISMS, Mechanism
from poseloop.parts import MM_PER_UNIT
from poseloop.rotations import DEGREE
from poseloop.transforms import PoseLike, matrices_of, poses_of, shaped, side_by_side
from poseloop.volume import volume_within

if TYPE_CHECKING:
    from scipy.spatial.transform import Rotation

GRAVITY = (0.0, 0.0, -9.80665)

_ZERO = (0.0, 0.0, 0.0)
_SHIPPED = Path(__file__).parent / "rigs"


class Rig(RigDescription, frozen=True, kw_only=True):
    """One mechanism. Lengths are in `unit`, angles in degrees, and a pose is x y z roll pitch yaw."""

    def __post_init__(self) -> None:
        super().__post_init__()
        MECHANISMS[self.kind].require_parts(self)

    @classmethod
    def load(cls, source: StrPath) -> "Rig":
        """Read a rig file, or a shipped rig by its name."""
        return load_toml(cls.locate(source), cls, newest_format=2)

    @classmethod
    def locate(cls, source: StrPath) -> Path:
        """The file that `load` reads."""
        if Path(source).suffix == ".bundle":
            raise InputError(f"{source}: this is a bundle; give the rig file that it was trained from")
        if Path(source).is_file() or Path(source).suffix:
            return Path(source)
        if str(source) not in cls.shipped():
            raise InputError(f"{source}: not a rig file, nor a shipped rig: {', '.join(cls.shipped())}")
        return _SHIPPED / f"{source}.toml"

    @staticmethod
    def shipped() -> list[str]:
        """The names of the rigs that come with poseloop."""
        return sorted(path.stem for path in _SHIPPED.glob("*.toml"))

    @cached_property
    def mechanism(self) -> Mechanism:
        """All that depends on the rig's kind."""
        return MECHANISMS[self.kind](self)

    @cached_property
    def _inverse(self) -> Callable[[ArrayLike, ArrayLike | None], Floats]:
        """Looking it up through the mechanism would cost a tenth of the call."""
        return self.mechanism.inverse

    def save(self, path: StrPath) -> None:
        """Write a rig file that loads as exactly this rig."""
        import tomlkit  # slow to import, for a program that only solves

        table = {"format": self.file_format, "rotation": self.rotation} | self.as_table()
        write_atomic(path, tomlkit.dumps(table).encode())

    # Poses in other forms.

    def pose(self, transform: PoseLike, position: ArrayLike | None = None) -> Floats:
        """(6,) or (n, 6), from 4x4 matrices or a scipy RigidTransform; or from a rotation and its `position`.

        A rotation is 3x3 or a scipy Rotation. Each angle is within half a turn of the middle of its travel.
        """
        return poses_of(transform, position, self.rotation, self.bounds[3:].mean(axis=1))

    def matrix(self, pose: PoseLike) -> Floats:
        """(4, 4) or (n, 4, 4): takes points from the platform's frame to the base's."""
        return matrices_of(self.pose(pose), self.rotation)

    def orientation(self, pose: PoseLike) -> "Rotation":
        """The platform's rotation, or many, as a scipy Rotation."""
        from scipy.spatial.transform import Rotation  # the runtime is installed without scipy

        return Rotation.from_matrix(self.matrix(pose)[..., :3, :3])

    # Kinematics and statics. Each takes one pose or many, in any form, and gives NaN where no value exists.

    def inverse(self, pose: PoseLike, lift: ArrayLike | None = None) -> Floats:
        """Actuator values for one pose (6,) or many (n, 6); NaN where no value exists.

        Neither stroke nor travel is checked: see `contains`. A hybrid's `lift` is one value or one per
        pose, and is the lift's home unless given.
        """
        try:
            return self._inverse(pose, lift)  # type: ignore[arg-type]
        except InputError:  # looking for a matrix first would take longer than the whole call
            pose = self.pose(pose)
        return self._inverse(pose, lift)

    def contains(self, pose: PoseLike, lift: ArrayLike | None = None) -> Bools:
        """Whether each pose is in the workspace: inside the travel, with every actuator within stroke."""
        poses = self.pose(pose)
        return within(poses, self.bounds) & within(self.inverse(poses, lift), self.strokes)

    def jacobian(self, pose: PoseLike, lift: ArrayLike | None = None) -> Floats:
        """(m, 6) or (n, m, 6): actuator rates per unit of each pose coordinate. A hybrid's lift is held."""
        return self._where_reached(self.mechanism.jacobian, pose, lift)

    def actuator_rates(self, pose: PoseLike, pose_rates: ArrayLike, lift: ArrayLike | None = None) -> Floats:
        """(m,) or (n, m), from the rates of x y z roll pitch yaw. A hybrid's lift is held."""
        poses, rates = side_by_side(pose=(self.pose(pose), (6,)), pose_rates=(pose_rates, (6,)))
        return np.asarray(np.vecdot(self.jacobian(poses, lift), rates[..., None, :]))

    def pose_rates(self, pose: PoseLike, actuator_rates: ArrayLike, lift: ArrayLike | None = None) -> Floats:
        """(6,) or (n, 6): the rates of x y z roll pitch yaw. A hybrid's four legs count by least squares."""
        each = (len(self.actuators),)
        poses, rates = side_by_side(pose=(self.pose(pose), (6,)), actuator_rates=(actuator_rates, each))
        slopes = self._where_reached(self.mechanism.forward_jacobian, poses, lift)
        return np.asarray(np.vecdot(slopes, rates[..., None, :]))

    def actuator_forces(
        self,
        pose: PoseLike,
        mass: ArrayLike = 0.0,
        centre: ArrayLike = _ZERO,
        *,
        force: ArrayLike = _ZERO,
        torque: ArrayLike = _ZERO,
        gravity: ArrayLike = GRAVITY,
        lift: ArrayLike | None = None,
    ) -> Floats:
        """(m,) or (n, m): what holds a payload still, in N, or N m for a crank. Positive is toward larger q.

        `mass` is in kg, at `centre` in the platform's frame and the rig's unit. A `force` in N acts there
        too. It, `torque` in N m and `gravity` in m/s^2 are in the base's axes. Links weigh nothing.
        """
        metres = MM_PER_UNIT[self.unit] / 1000
        pose, masses, centres, forces, torques, down = side_by_side(
            pose=(self.pose(pose), (6,)),
            mass=(mass, ()),
            centre=(centre, (3,)),
            force=(force, (3,)),
            torque=(torque, (3,)),
            gravity=(gravity, (3,)),
        )
        pull = forces + masses[..., None] * down

        def holding(poses: Floats, q: Floats) -> Floats:
            arm = np.vecdot(self.mechanism.turns(poses), centres[..., None, :])
            turning = np.cross(arm, pull) + torques / metres
            return self.mechanism.holding_forces(poses, q, np.broadcast_to(pull, turning.shape), turning)

        per_unit = [metres / DEGREE if unit == "deg" else 1.0 for unit in self.actuator_units]
        return self._where_reached(holding, pose, lift) * per_unit

    def workspace_volume(self, angles: ArrayLike | None = None) -> float:
        """The volume, in the rig's unit cubed, of the origin's positions in the workspace. Sampled, to 0.1%.

        They are those at home's roll, pitch and yaw, or at these `angles` (3,), or at every one of (n, 3).
        """
        every = np.atleast_2d(self.home[3:] if angles is None else shaped(angles, "angles", (3,)))

        def reaches(points: Floats) -> Bools:
            inside = np.ones(len(points), bool)
            for turn in every:
                poses = np.hstack([points[inside], np.broadcast_to(turn, (inside.sum(), 3))])
                q = self.mechanism.values(self.mechanism.roomiest_states(poses))
                inside[inside] = within(poses, self.bounds) & within(q, self.strokes)
            return inside

        return volume_within(self.bounds[:3], reaches)

    def _where_reached(
        self, function: Callable[[Floats, Floats], Floats], pose: PoseLike, lift: ArrayLike | None
    ) -> Floats:
        """A function of poses and their q; all NaN for a pose that some actuator cannot reach."""
        poses = self.pose(pose).copy()
        q = self.inverse(poses, lift)
        lost = ~np.isfinite(q).all(axis=-1)
        poses[lost], q[lost] = self.home, self.inverse(self.home)
        with np.errstate(divide="ignore", invalid="ignore"):  # at a dead centre
            found = function(poses, q)
        found[lost] = np.nan
        return found
