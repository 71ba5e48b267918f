"""`poseloop new`."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from cyclopts import Parameter
from msgspec.structs import replace

from poseloop import Rig
from poseloop.arrays import Floats
from poseloop.commands.table_options import TableFlags
from poseloop.errors import InputError
from poseloop.files import convert, require_writable, write_atomic
from poseloop.mechanisms import MECHANISMS
from poseloop.parts import AXES, Travel
from poseloop.tables import UNSTATED
from poseloop_trainer.check import check_rig, reachable_share, safe_travel
from poseloop_trainer.importing import design
from poseloop_trainer.importing.joints import read_joints
from poseloop_trainer.importing.sets import First, LegsIn
from poseloop_trainer.rig_text import new_text

Pair = tuple[float, float]
Six = tuple[float, float, float, float, float, float]

#: In degrees: between what rod ends and what universal joints commonly allow.
ORDINARY_CONE = 30.0

_PROPOSAL_REMARKS = (
    "The travel is a proposal that is proved, and that keeps the joints within their cones.",
    "It knows nothing of cables or of what stands around the machine.",
)


@Parameter(name="*", group="A symmetric hexapod, in place of a joint table")
@dataclass(frozen=True)
class Circles:
    """
    Parameters
    ----------
    base_radius
        Of the circle through the base joints.
    platform_radius
        Of the circle through the platform joints.
    base_angle
        Between the two base joints of a pair, in degrees.
    platform_angle
        Between the two platform joints of a pair, in degrees.
    """

    base_radius: float | None = None
    platform_radius: float | None = None
    base_angle: float | None = None
    platform_angle: float | None = None


@Parameter(name="*", group="Crank and slider legs")
@dataclass(frozen=True)
class Rods:
    """
    Parameters
    ----------
    rod
        The rods' length. Alone, it makes the legs sliders, on vertical rails unless the table has others.
    crank
        The cranks' length.
    crank_bearings
        Where each crank points at q = 0, lying level, in degrees from x. A positive q raises its tip.
    """

    rod: float | None = None
    crank: float | None = None
    crank_bearings: Six | None = None


@Parameter(name="*", group="A hybrid: four legs, three slides and a lift")
@dataclass(frozen=True)
class Stages:
    """
    Parameters
    ----------
    stack_height
        From the levelling platform to the module's centre, with the lift at 0.
    lift_stroke
        The lift's lowest and highest value.
    slide
        X Y AXIS: the point that a slide moves, and x or y. Give it three times.
    slide_stroke
        The slides' lowest and highest value.
    """

    stack_height: float | None = None
    lift_stroke: Pair | None = None
    slide: Annotated[list[tuple[float, float, Literal["x", "y"]]] | None, Parameter(negative=())] = None
    slide_stroke: Pair | None = None


def new(
    joints: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    stroke: Pair,
    height: float | None = None,
    travel: Six | None = None,
    name: str | None = None,
    unit: Literal["mm", "m", "in"] = "mm",
    resolution: float | None = None,
    cone: float = ORDINARY_CONE,
    leg_diameter: float | None = None,
    first: First | None = None,
    legs_in: LegsIn | None = None,
    set_number: Annotated[int | None, Parameter(name="--set")] = None,
    force: Annotated[bool, Parameter(negative=())] = False,
    options: TableFlags = UNSTATED,
    circles: Circles = Circles(),
    rods: Rods = Rods(),
    stages: Stages = Stages(),
) -> None:
    """Write a rig file from a joint table, or from two radii, two angles and a height.

    Parameters
    ----------
    joints
        CSV, text, xlsx, JSON, YAML or LinuxCNC HAL lines with x, y and z of each base and platform joint.
    output
        The rig file to write.
    stroke
        The legs' lowest and highest value: for a linear leg, its length from joint to joint.
    height
        Of the platform's frame above the base's, at home. By default 0 for joints given as assembled,
        and otherwise the height at mid-stroke.
    travel
        How far x y z roll pitch yaw may each go either way. By default, one that is proved is proposed.
    name
        The rig's name. By default that of the file.
    unit
        Of the rig file, of these options, and of a table that states none.
    resolution
        One encoder count of a leg: a length, or degrees for a crank. By default 1 micrometre or 0.001 degrees.
    cone
        How many degrees every joint can swivel, either way from where it is at home.
    leg_diameter
        The legs' greatest thickness. Without it, nothing keeps them from colliding.
    first
        Which joints come first in a table that does not say.
    legs_in
        Whether each leg is a row or a column, in a table that does not say.
    set_number
        Which set of joints to take, counted from 1, from a file that has several.
    force
        Replace the rig file if it exists.
    """
    if output.exists() and not force:
        raise InputError(f"{output} exists; choose another name, or replace it with --force")
    require_writable(output, joints)
    kind = _kind_keys(stages)
    if bool(joints) == (circles != Circles()) or (not joints and stages != Stages()):
        raise InputError(
            "give either a joint table or, for a symmetric hexapod, its radii and angles; see --help"
        )
    if joints:
        legs = MECHANISMS[kind["kind"]].leg_count
        longest = max(stroke) if rods.rod is None else rods.rod + (rods.crank or max(map(abs, stroke)))
        vectors = read_joints(joints, unit, legs, first, legs_in, set_number, options, longest)
    else:
        vectors = _symmetric_joints(circles)
    plain = kind | {
        "name": name or output.stem,
        "unit": unit,
        "home": [0.0] * 6,
        "base_cone": cone,
        "platform_cone": cone,
        "leg_diameter": leg_diameter,
        "travel": dict.fromkeys(AXES, (0.0, 0.0)),
        "legs": _legs(vectors, rods, stroke),
    }
    if resolution is not None:
        plain["resolution" if rods.crank is None else "angle_resolution"] = resolution
    rig = design.with_home(convert(plain, Rig, output), height)

    source = Path(joints).name if joints else "two radii and two angles"
    remarks = [f"Written by `poseloop new` from {source}."]
    if travel:
        plain["travel"] = {axis: (-abs(end), abs(end)) for axis, end in zip(AXES, travel, strict=True)}
        rig = replace(rig, travel=convert(plain, Rig, output).travel)
        verdict = check_rig(rig)
        verdict.require()
        facts = {"Uniqueness": verdict.uniqueness, **verdict.joint_facts}
    else:
        rig = replace(rig, travel=_proposed_travel(rig))
        facts = {
            "Uniqueness": "proved, with room to spare",
            "Joints": f"within cones of {cone:g} degrees, which --cone sets",
            "Reachable": f"{reachable_share(rig):.1%} of the travel box",
        }
        remarks += _PROPOSAL_REMARKS
    write_atomic(output, new_text(rig, remarks).encode())
    _summarise(rig, output, facts)


def _symmetric_joints(circles: Circles) -> dict[str, Floats]:
    given = _all_of(circles, "a symmetric hexapod")
    return design.symmetric_joints(
        *((given[f"{part}_radius"], given[f"{part}_angle"]) for part in ("base", "platform"))
    )


def _legs(vectors: dict[str, Floats], rods: Rods, stroke: Pair) -> list[dict[str, Any]]:
    common: dict[str, Any] = {"type": "linear", "stroke": stroke}
    up = np.tile([0.0, 0.0, 1.0], (len(vectors["base"]), 1))
    if rods.crank is not None or rods.crank_bearings or "shaft" in vectors:
        common |= {"type": "crank", "crank": rods.crank, "rod": rods.rod, "branch": 1}
        if rods.crank_bearings:
            zeros = design.horizontal(np.array(rods.crank_bearings))
            vectors = vectors | {"crank_zero": zeros, "shaft": np.cross(zeros, up[0])}
        if None in common.values() or not {"shaft", "crank_zero"} <= set(vectors):
            raise InputError(
                "crank legs need --crank, --rod, and either --crank-bearings or the table columns "
                "shaft x, y, z and crank zero x, y, z"
            )
    elif rods.rod is not None:
        common |= {"type": "slider", "rod": rods.rod, "branch": 1}
        vectors = {"rail": up} | vectors
    elif "rail" in vectors:
        raise InputError("the table has rails, so its legs are sliders; give their length with --rod")
    return [common | {key: values[at].tolist() for key, values in vectors.items()} for at in range(len(up))]


def _kind_keys(stages: Stages) -> dict[str, Any]:
    if stages == Stages():
        return {"kind": "hexapod"}
    given = _all_of(stages, "a hybrid")
    return {
        "kind": "hybrid",
        "stack_height": given["stack_height"],
        "lift": {"stroke": given["lift_stroke"], "home": sum(given["lift_stroke"]) / 2},
        "slides": [
            {"platform": (x, y), "axis": axis, "stroke": given["slide_stroke"]}
            for x, y, axis in given["slide"]
        ],
    }


def _all_of(options: object, what: str) -> dict[str, Any]:
    absent = [f"--{key.replace('_', '-')}" for key, value in vars(options).items() if value is None]
    if absent:
        raise InputError(f"{what} also needs {', '.join(absent)}")
    return vars(options)


def _proposed_travel(rig: Rig) -> Travel:
    print("Searching for a travel that can be proved", file=sys.stderr)
    travel = safe_travel(replace(rig, travel=design.reach(rig)))
    if travel is None:
        check_rig(rig).require()  # says what is wrong with home
        raise InputError(
            "no travel can be proposed, since home is already at a limit; check --cone and --leg-diameter"
        )
    return travel


def _summarise(rig: Rig, output: Path, facts: dict[str, str]) -> None:
    lines = [f"Wrote {output}: {rig.name}, a {rig.kind} in {rig.unit}, with its home at z = {rig.home[2]:g}"]
    lines.append("  actuators at home: " + " ".join(f"{q:g}" for q in rig.inverse(rig.home)))
    lines += ["  {:<5} {:g} to {:g}".format(axis, *getattr(rig.travel, axis)) for axis in AXES]
    lines += [f"  {label}: {text}" for label, text in facts.items()]
    print("\n".join(lines), file=sys.stderr)
