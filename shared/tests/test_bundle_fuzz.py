"""Bundles whose checksum is right and whose contents are not. POSELOOP_FUZZ=N tries N of each rig."""

import copy
import json
import os
import random
import struct

import numpy as np
import pytest

import reference
from poseloop import PoseloopError, Solver
from poseloop.bundle import BLANK_CHECKSUM, Bundle, checksum_of
from poseloop.kernel import num, rows
from poseloop.loading import build_model
from support import stored_bundle

ROUNDS = int(os.environ.get("POSELOOP_FUZZ", 150))
NUMBERS = [0, 1, -1, 7, 8, 63, 2**31, 10**30, 10**400, 0.5, 1e-320, 1e29, 1e308, float("nan"), float("inf")]
VALUES = [*NUMBERS, None, True, "", "F32", "F64", "hybrid", [], {}, [0, 0], [0, 0, 0], [[]], {"a": 1}]


def parts_of(name):
    """The header, with the description parsed in its place, and the tables' bytes."""
    data = stored_bundle(name).read_bytes()
    body = 8 + struct.unpack_from("<Q", data)[0]
    header = json.loads(data[8:body])
    header["__metadata__"] = json.loads(header["__metadata__"]["poseloop"])
    return header, bytearray(data[body:])


def sealed(header, body):
    blank = BLANK_CHECKSUM
    description = json.dumps(header["__metadata__"] | {"checksum": blank})
    text = json.dumps(header | {"__metadata__": {"poseloop": description}}).encode()
    data = struct.pack("<Q", len(text)) + text + body
    return data.replace(blank.encode(), checksum_of(data, blank).encode(), 1)


def change_a_value(node, rng):
    key = rng.choice(
        [key for key in node if key != "__metadata__"] if isinstance(node, dict) else range(len(node))
    )
    if isinstance(node[key], dict | list) and node[key] and rng.random() < 0.85:
        change_a_value(node[key], rng)
    elif rng.random() < 0.15:
        del node[key]
    elif isinstance(node, list) and rng.random() < 0.15:
        node.append(node[key])
    else:
        node[key] = copy.deepcopy(rng.choice(VALUES))


def resize_a_table(header, body, rng):
    entries = [entry for name, entry in header.items() if name != "__metadata__"]
    spans, chosen = [entry["data_offsets"] for entry in entries], rng.choice(entries)
    start, stop = chosen["data_offsets"]
    growth = max(8 * rng.choice([-999, -8, -1, 1, 4, 64]), start - stop)
    body[start:stop] = (body[start:stop] + bytes(abs(growth)))[: stop - start + growth]
    chosen["shape"] = [(stop - start + growth) // {"F32": 4, "F64": 8}[chosen["dtype"]]]
    for span in spans:
        span[:] = (end + growth * (end >= stop) for end in span)


def spoiled(name, rng):
    header, body = parts_of(name)
    kind = rng.randrange(6)
    if kind == 0:
        resize_a_table(header, body, rng)
    elif kind == 1:
        struct.pack_into("<d", body, 8 * rng.randrange(len(body) // 8), rng.choice(NUMBERS[9:]))
    else:
        description = header["__metadata__"]
        change_a_value([header, description, description, description["rig"]][kind - 2], rng)
    return sealed(header, body)


@pytest.mark.parametrize("name", ["ybt6-250", "nichub-cranks", "modparadex-sliders", "sg3"])
def test_the_pc_refuses_a_spoiled_bundle_or_solves_its_rig_rightly(name):
    rng, loaded = random.Random(1), 0
    for _ in range(ROUNDS):
        try:
            solver = Solver(Bundle.from_bytes(spoiled(name, rng)))
            solver.self_test()
        except PoseloopError:
            continue
        loaded += 1
        q = solver.bundle.test_vectors()[0]
        result = solver.solve(q)
        again = reference.inverse(solver.rig, result.pose, q[:, -1] if solver.rig.lift else None)
        if solver.tolerance < 1e-8:
            np.testing.assert_allclose(again, q, atol=1e-4)
    assert 0 < loaded < ROUNDS / 2


@pytest.mark.parametrize("name", ["nichub-cranks", "sg3"])
def test_a_boards_model_is_refused_or_never_overrun(name):
    rng, loaded = random.Random(2), 0
    for _ in range(ROUNDS):
        try:
            bundle = Bundle.from_bytes(spoiled(name, rng))
            model = build_model(bundle, single=True)
        except PoseloopError:
            continue
        loaded += 1
        q = bundle.test_vectors()[0][0].tolist()
        rows.track_rows(model, [0.0] * rows.STATE_SIZE, q, 0, 1, num.Answers(1))
    assert 0 < loaded < ROUNDS


@pytest.mark.parametrize(
    "change",
    [
        lambda header: header["ar"].pop("dtype"),
        lambda header: header["ar"].update(data_offsets=None),
        lambda header: header.update(twin=header["ar"]),  # many such would take memory out of all proportion
        lambda header: header["__metadata__"].pop("rig"),
        lambda header: header["__metadata__"].update(format=0),
    ],
    ids=["no type", "no place", "overlap", "no rig", "format 0"],
)
def test_a_wrong_header_is_refused(change):
    header, body = parts_of("ybt6-250")
    assert Bundle.from_bytes(sealed(header, body)).rig.name == "ybt6-250"
    change(header)
    with pytest.raises(PoseloopError, match="header is not a bundle's"):
        Bundle.from_bytes(sealed(header, body))
