import os
import signal

import numpy as np

from poseloop_edge.ring import Ring, Word

ROW = np.dtype([("values", "i8", 2048)])


def row(number):
    return np.array((np.full(2048, number),), ROW)


def test_an_empty_ring_reads_as_zeros():
    ring = Ring(ROW, 4)
    assert not ring.latest()["values"].any()
    assert len(ring.read(0, 10)) == 0


def test_a_read_leaves_out_what_is_gone_or_still_to_come():
    ring = Ring(ROW, 4)
    for number in range(10):
        ring.push(row(number))
    assert ring.read(-5, 100)["values"][:, 0].tolist() == [6, 7, 8, 9]
    assert ring.read(7, 9)["values"][:, 0].tolist() == [7, 8]
    assert len(ring.read(1, 3)) == len(ring.read(12, 14)) == len(ring.read(9, 7)) == 0


def test_no_record_is_torn_by_a_writer_that_laps_the_reader_or_is_killed():
    ring, done = Ring(ROW, 1), Word()
    rows = [row(number) for number in range(1, 6)]
    child = os.fork()
    if not child:
        for turn in range(10_000_000):
            ring.push(rows[turn % 5])
        done.set(1)
        os._exit(0)
    try:
        while ring.written < 100_000 and not done.get():
            values = ring.latest()["values"]
            assert (values == values[0]).all()
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
    assert (ring.latest()["values"] == (ring.written - 1) % 5 + 1).all()
