"""Joints from JSON, YAML and HAL lines, files with several sets, and `--columns` and `--units` on joints."""

import json

import numpy as np
import pytest
import yaml

from poseloop import Rig
from poseloop.errors import InputError
from poseloop.tables import TableOptions
from poseloop_trainer.importing.joints import read_joints
from poseloop_trainer.importing.points import read_points
from support import DATA

STAGE = Rig.load(DATA / "tables/stage.toml")
BASE, PLATFORM = (np.array([getattr(leg, part) for leg in STAGE.legs]) for part in ("base", "platform"))
B, P = BASE.tolist(), PLATFORM.tolist()
HAL = (DATA / "tables/stage-joints.hal").read_text()
TWO_SETS = (DATA / "tables/stage-joints-two-sets.txt").read_text()


def table(values, labels=None):
    labels = [f"{label}," for label in labels] if labels else [""] * len(values)
    return "".join(label + ",".join(map(str, row)) + "\n" for label, row in zip(labels, values, strict=True))


def xyz(point):
    return dict(zip("xyz", point, strict=True))


NAMES = [f"{part} {n}" for part in ("Base", "Platform") for n in range(1, 7)]
BOTH = np.vstack([BASE, PLATFORM])
METRES = {"base": (BASE / 1000).tolist(), "platform": (PLATFORM / 1000).tolist()}
READ = {
    "a.json": ((DATA / "tables/stage-joints.json").read_text(), {}),
    "a.hal": (HAL, {}),
    "hal.txt": (
        "loadrt genhexkins\n# setp genhexkins.base.0.x 1\nsetp genhexkins.base-n.0.x 0.7\n"
        + "".join(sorted(HAL.splitlines(True), reverse=True)).replace("\n", " # as built\n")
        + "setp genhexkins.max-error 100.0\n",
        {},
    ),
    "tabs.json": (json.dumps({"platformJoints": P, "baseJoints": B, "baseRadius": 500}, indent="\t"), {}),
    "legs.json": (json.dumps([{"id": n, "base": xyz(B[n]), "top": xyz(P[n])} for n in range(6)]), {}),
    "shuffled.json": (json.dumps([{"id": n, "base": B[n], "top": P[n]} for n in (3, 1, 2, 0, 5, 4)]), {}),
    "named.json": (
        json.dumps([{"name": f"leg{n}", "base": B[n], "top": P[n]} for n in (3, 1, 2, 0, 5, 4)]),
        {},
    ),
    "straight.json": (json.dumps({"base": B, "platform": P, "links": [[n, n] for n in range(6)]}), {}),
    "two units.json": (
        json.dumps(
            {"base": {"unit": "mm", "joints": B}, "platform": {"unit": "m", "joints": METRES["platform"]}}
        ),
        {},
    ),
    "by axis.json": (json.dumps({"B": BASE.T.tolist(), "P": PLATFORM.T.tolist()}), {}),
    "unit.json": (json.dumps({"units": "m", **METRES}), {}),
    "suffix.json": (json.dumps({f"{part}_m": value for part, value in METRES.items()}), {}),
    "unnamed.json": (json.dumps({"upper": P, "lower": B}), {"first": "platform"}),
    "pairs.json": (json.dumps(list(zip(B, P, strict=True))), {"first": "base"}),
    "ros.yaml": (
        yaml.dump(
            {
                "stewart_platform": {
                    "ros__parameters": {
                        "base_points": BASE.ravel().tolist(),
                        "platform_points": PLATFORM.ravel().tolist(),
                        "home": [0, 0, 600, 0, 0, 0],
                        "gains": [1.0] * 12,
                        "joints": [f"leg{n}" for n in range(6)],
                    }
                }
            }
        ),
        {},
    ),
    "numbered.yml": (
        "".join(f"leg{n + 1}:\n  base: {B[n]}\n  platform: {P[n]}\n" for n in (3, 1, 2, 0, 5, 4)),
        {},
    ),
    "comment.yaml": ("# All lengths in metres\n" + yaml.dump(METRES), {}),
    "described.json": (json.dumps({"about": "Coordinates in metres", **METRES}), {}),
    "nested units.json": (json.dumps({"units": {"length": "m", "mass": "kg"}, **METRES}), {}),
    "one unnumbered.csv": (table(BOTH, [*NAMES[:5], "Base last", *NAMES[6:]]), {}),
    "remarks.json": ("// Units: m\n" + json.dumps(METRES, indent=1).replace("],", "], // next"), {}),
    "told.yaml": (yaml.dump(METRES), {"options": TableOptions(units="m")}),
    "sets.yaml": (
        yaml.dump(
            {"as_built": {"base": (BASE + 1).tolist(), "platform": P}, "cad": {"base": B, "platform": P}}
        ),
        {"set_number": 2},
    ),
    "twice.hal": (HAL + HAL.replace("492.404", "492.5"), {"set_number": 1}),
    "stacked.csv": (table(np.vstack([BOTH + 1, BOTH]), NAMES * 2), {"set_number": 2}),
    "beside.csv": ("joint,x,y,z,x,y,z\n" + table(np.c_[BOTH + 1, BOTH], NAMES), {"set_number": 2}),
    "headings.csv": (
        "joint,Up,East,North,Error\n" + table(np.c_[BOTH[:, [2, 0, 1]] / 1000, BOTH[:, 0]], NAMES),
        {"options": TableOptions("x=East,y=North,z=Up", "m")},
    ),
    "x in metres.csv": (table(BOTH / [1000, 1, 1], NAMES), {"options": TableOptions(units="x=m")}),
    "in order.csv": (table(np.c_[PLATFORM, BASE]), {"options": TableOptions("px,py,pz,bx,by,bz")}),
}


@pytest.fixture
def read(tmp_path):
    def joints(name, text, **options):
        (tmp_path / name).write_text(text)
        found = read_joints(str(tmp_path / name), "mm", 6, **options)
        return np.vstack([found["base"], found["platform"]])

    return joints


@pytest.mark.parametrize("name", READ)
def test_each_file_gives_the_same_joints(read, name):
    text, options = READ[name]
    np.testing.assert_allclose(read(name, text, **options), BOTH, atol=1e-9)


@pytest.mark.parametrize("name", [name for name in READ if {"first", "set_number"} & set(READ[name][1])])
def test_a_choice_is_asked_for_and_never_guessed(read, name):
    text, options = READ[name]
    with pytest.raises(InputError, match="--first base or" if "first" in options else "two sets"):
        read(name, text)


def test_two_sets_are_listed_by_line(read):
    with pytest.raises(InputError, match=r"(?s)two sets.*--set 1: line 1,.*--set 2: line 15,.*--first"):
        read("a.txt", TWO_SETS)
    found = read("a.txt", TWO_SETS, first="platform", set_number=2)
    np.testing.assert_allclose(found, np.vstack([BASE, np.add(PLATFORM, [0, 0, 600])]), atol=0.006)


BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
REFUSED = {
    "ini.hal": (HAL.replace("86.824", "[HEXAPOD]Y0", 1), r"line 2 .*'\[HEXAPOD\]Y0'"),
    "short.hal": (HAL.replace("setp genhexkins.base.3.z", "#"), "6 x, 6 y, 5 z"),
    "misnumbered.hal": (HAL.replace("base.3.", "base.2."), "give each leg once"),
    "none.hal": ("loadrt trivkins\n", "found no x, y and z"),
    "flat.json": (json.dumps({"base": BASE[:, :2].tolist(), "platform": P}), r"as \[x, y, z\]"),
    "order.json": (json.dumps({"base": BASE.T.ravel().tolist(), "platform": P}), "--legs-in"),
    "null.json": (json.dumps({"base": [[None, 0, 0], *B[1:]], "platform": P}), "'null'"),
    "cut.json": (json.dumps({"base": B})[:-9], "line 1: not JSON or YAML"),
    "aside.yaml": ("height: 0.6  # metres\n" + yaml.dump(METRES), "line 1: .*--units"),
    "crossed.json": (
        json.dumps({"base": B, "platform": P, "links": [[n, (n + 1) % 6] for n in range(6)]}),
        "links.* another order",
    ),
    "one part's unit.json": (json.dumps({"base": B, "platform": {"unit": "m", "at": P}}), "names no unit"),
    "ini.txt": ("LINEAR_UNITS = furlong\n" + HAL, "line 1: .*--units"),
    "aliases.yaml": (BOMB, "limit of 20,000"),
    "loop.yaml": ("a: &a [*a]", "without end"),
    "mixed.csv": (f"Base\n{table(BASE)}Platform (in)\n{table(PLATFORM)}", "line 8: .*--units"),
    "title.csv": ("Converted to inches\n" + table(BOTH, NAMES), "line 1: .*--units"),
    "one unit.csv": ("joint,x (m),y,z\n" + table(BOTH, NAMES), "x is in m, and y names no unit"),
    "furlongs.csv": ("joint,x,y,z\n,[fur],[fur],[fur]\n" + table(BOTH, NAMES), "line 2: .*--units"),
    "two headers.csv": (
        f"Base\nx (mm),y (mm),z (mm)\n{table(BASE)}Platform\nx (m),y (m),z (m)\n{table(PLATFORM)}",
        "line 10: ",
    ),
    "alternating.csv": (table(np.repeat(BOTH, 2, axis=0), np.repeat(NAMES, 2).tolist()), "one set .* after"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_an_unclear_file_is_refused_with_its_cause(read, name):
    text, message = REFUSED[name]
    with pytest.raises(InputError, match=message):
        read(name, text)


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("a.csv", lambda joints: "Wymiary w calach\n" + table(joints, NAMES)),
        ("a.yaml", lambda joints: f"# cale\nbase: {joints[:6].tolist()}\nplatform: {joints[6:].tolist()}\n"),
    ],
)
def test_under_unknown_words_the_joints_must_suit_the_legs(read, name, form):
    np.testing.assert_allclose(read(name, form(BOTH), leg_length=800), BOTH)
    with pytest.raises(InputError, match=r"line 1: .*--units \?$"):
        read(name, form(BOTH / 25.4), leg_length=800)
    told = read(name, form(BOTH / 25.4), leg_length=800, options=TableOptions(units="in"))
    np.testing.assert_allclose(told, BOTH)


def test_a_point_list_obeys_its_notes_and_the_options(tmp_path):
    path = tmp_path / "points.txt"
    path.write_text("// z x y\n" + table(BASE[:, [2, 0, 1]], NAMES[:6]))
    assert [point.position.tolist() for point in read_points(str(path), "mm", 10)] == B

    path.write_text(
        "Converted to metres\nname,E,N,U,rms\n" + table(np.c_[BASE / 1000, BASE[:, 0]], NAMES[:6])
    )
    rest, own = TableOptions("q1=A,x=E,y=N,z=U", "in,x=m,y=m,z=m").parted("x", "y", "z")
    assert rest == TableOptions("q1=A", "in")
    with pytest.raises(InputError, match=r"line 1: .*--units x=\?,y=\?,z=\?"):
        read_points(str(path), "mm", 10, TableOptions(own.columns))
    np.testing.assert_allclose([point.position for point in read_points(str(path), "mm", 10, own)], BASE)
