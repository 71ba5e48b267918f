"""Solvers and poses for the solver's tests. Actuator values always come from the reference."""

from functools import cache

import numpy as np

import reference
from poseloop import Rig, Solver
from poseloop.bundle import Bundle
from poseloop.compiled.cpu import instruction_sets
from support import stored_bundle

RIGS = Rig.shipped()
HEXAPODS = [name for name in RIGS if Rig.load(name).kind == "hexapod"]
BUILDS = instruction_sets()


@cache
def solver_for(name, simd=None):
    return Solver(Bundle.load(stored_bundle(name)), simd)


def altered(name, tables=(), **description):
    """A stored bundle with some of its contents replaced, and a right checksum."""
    return solver_for(name).bundle.changed(dict(tables), **description)


def workspace(rig, count, seed=0):
    """Poses of the workspace and their values. A fifth of all coordinates lie on a face of the travel."""
    rng = np.random.default_rng(seed)
    found = []
    while sum(map(len, found)) < count:
        share = np.clip(rng.uniform(-0.125, 1.125, (min(2 * count, 100_000) + 100, 6)), 0, 1)
        poses = rig.bounds[:, 0] + share * np.ptp(rig.bounds, axis=1)
        lift = None
        if rig.lift:
            lift = poses[:, 2] - rig.home[2] + rig.lift.home + rng.uniform(-130, 130, len(poses))
        q = reference.inverse(rig, poses, lift)
        within = np.all((q >= rig.strokes[:, 0]) & (q <= rig.strokes[:, 1]), axis=1)
        found.append(np.hstack([poses, q])[within])
    rows = np.concatenate(found)[:count]
    return rows[:, :6].copy(), rows[:, 6:].copy()


def sines(rig, count, step=0.01, share=0.3):
    """A smooth motion about home that advances `step` radians a sample, and its values."""
    phases = np.arange(count)[:, None] * step * np.linspace(0.5, 1, 6) + np.arange(6)
    offsets = share * np.sin(phases) * np.abs(rig.bounds - np.array(rig.home)[:, None]).min(axis=1)
    while not rig.contains(rig.home + offsets).all():
        offsets *= 0.7
    return rig.home + offsets, reference.inverse(rig, rig.home + offsets)


def in_counts(rig, q):
    return np.round(q / rig.resolutions) * rig.resolutions
