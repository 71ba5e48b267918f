"""Other bundles for the same machine, made from a stored one without training."""

import copy

import numpy as np

from poseloop.bundle import Bundle
from poseloop.files import convert
from poseloop.rig import Rig
from support import stored_bundle


def variant(folder, label, name="ybt6-250", offset=0.0, vector_error=0.0, **rig_keys):
    """The path of a bundle with its own checksum. `offset` stands for a calibration of the first leg."""
    stored = Bundle.load(stored_bundle(name))
    description = copy.deepcopy(stored.description) | {"label": label}
    description["rig"] |= rig_keys
    tables = {key: np.array(table) for key, table in stored.tables.items()}
    if offset:
        leg = description["rig"]["legs"][0]
        leg["offset"], leg["stroke"] = offset, [end - offset for end in leg["stroke"]]
        rig = convert(description["rig"], Rig, label)
        tables["test_values"] = rig.inverse(tables["test_poses"].reshape(-1, 6)).ravel()
    tables["test_poses"][0, 0] += vector_error
    path = folder / f"{label}.bundle"
    Bundle.pack(description, tables).save(path)
    return path


def checksum(path):
    return Bundle.load(path).checksum
