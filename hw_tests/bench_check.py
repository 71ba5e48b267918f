"""Prints the seconds that sampling, `check` and `modes` take on each shipped rig."""

import time

import numpy as np

from poseloop import Rig
from poseloop_trainer.assembly import find_modes
from poseloop_trainer.check import check_rig
from poseloop_trainer.samples import sample_workspace


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return f"{time.perf_counter() - start:.2f}"


def main():
    print("rig,a million samples,check,modes")
    for name in Rig.shipped():
        rig, rng = Rig.load(name), np.random.default_rng(0)
        q = sample_workspace(rig, 1, rng)[1][0]
        times = (
            seconds(sample_workspace, rig, 10**6, rng),
            seconds(check_rig, rig),
            seconds(find_modes, rig, q),
        )
        print(name, *times, sep=",")


if __name__ == "__main__":
    main()
