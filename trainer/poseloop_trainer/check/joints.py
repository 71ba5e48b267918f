"""What a workspace asks of the joints and legs, beside what the rig file allows them."""

from typing import NamedTuple

import numpy as np

from poseloop import Rig
from poseloop.arrays import within
from poseloop.mechanisms.joints import Joints

_SHARE_DRAWS = 20_000


class JointFigures(NamedTuple):
    """The most that a joint swivels, and the least distance between two legs' centre lines."""

    base_swivel: float
    platform_swivel: float
    leg_distance: float

    def allowed(self, rig: Rig, room: float = 1.0) -> bool:
        """Whether the rig's limits allow these figures, even if they were `room` times worse."""
        base, platform, diameter = _limits(rig)
        swivels_fit = self.base_swivel * room <= base and self.platform_swivel * room <= platform
        # Neighbouring joints may be little more than a diameter apart, however small the travel.
        at_home = Joints(rig.mechanism).distances(rig.mechanism.home_state[None]).min(initial=np.inf)
        return swivels_fit and self.leg_distance >= min(diameter * room, (diameter + float(at_home)) / 2)

    def facts(self, rig: Rig) -> dict[str, str]:
        def swivel(angle: float, cone: float | None) -> str:
            return f"{angle:.1f} deg at worst; " + (f"the cone is {cone:g}" if cone else "no cone is stated")

        clearance = f"{self.leg_distance - (rig.leg_diameter or 0):.4g} {rig.unit} at least, " + (
            f"between legs of diameter {rig.leg_diameter:g}"
            if rig.leg_diameter
            else "between centre lines; no leg_diameter is stated"
        )
        return {
            "Base swivel": swivel(self.base_swivel, rig.base_cone),
            "Platform swivel": swivel(self.platform_swivel, rig.platform_cone),
            "Leg clearance": clearance,
        }


def home_problems(rig: Rig) -> list[str]:
    """Each limit of a joint or leg that home itself is past."""
    joints, home, (*cones, diameter) = Joints(rig.mechanism), rig.mechanism.home_state[None], _limits(rig)
    swivels = [
        f"leg {number} is {angle:.1f} degrees from its {end}_axis, and {end}_cone is {cone:g}"
        for end, cone, angles in zip(("base", "platform"), cones, joints.swivels(home)[0], strict=True)
        for number, angle in enumerate(angles, 1)
        if angle > cone
    ]
    return swivels + [
        f"legs {one + 1} and {other + 1} are {distance:.4g} {rig.unit} apart, and leg_diameter is {diameter:g}"
        for (one, other), distance in zip(joints.pairs, joints.distances(home)[0], strict=True)
        if distance < diameter
    ]


def reachable_share(rig: Rig) -> float:
    """The share of the travel box that a move may end in: within stroke, cones and clearance."""
    poses = np.random.default_rng(0).uniform(rig.bounds[:, 0], rig.bounds[:, 1], (_SHARE_DRAWS, 6))
    states = rig.mechanism.roomiest_states(poses)
    in_stroke = states[within(rig.mechanism.values(states), rig.strokes)]
    return float(Joints(rig.mechanism).allow(in_stroke).sum() / _SHARE_DRAWS)


def _limits(rig: Rig) -> tuple[float, float, float]:
    return rig.base_cone or np.inf, rig.platform_cone or np.inf, rig.leg_diameter or 0.0
