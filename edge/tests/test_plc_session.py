"""What a connection's registers hold and refuse, on the simulated clock."""

import math
import struct

import pytest

from installation import Installation
from poseloop import PoseloopError, Status
from poseloop_edge.plc.register_map import HOLDINGS, INPUTS

ILLEGAL_FUNCTION, ILLEGAL_ADDRESS, ILLEGAL_VALUE = 1, 2, 3


@pytest.fixture
def plant(tmp_path):
    with Installation(tmp_path, motion=False) as running:
        yield running


def test_a_pose_is_stale_once_it_is_older_than_max_age_ms(plant):
    plant.stall(1, wait=False)
    plant.run(0.020 - (plant.now_ns - plant.record["time_ns"]) / 1e9)
    assert plant.client.read().ok
    plant.run(1e-6)
    reading, details = plant.client.read(), plant.client.read_details()
    assert reading.status == details.work_status == Status.STALE
    assert all(map(math.isnan, [*reading.pose, *reading.pose_real, *details.work_pose]))


def test_low_word_first(tmp_path):
    with Installation(tmp_path, plc={"word_order": "low-first"}) as plant:
        assert plant.wire().read(42, 4) == [0x5678, 0x1234, 0, 0x3FC0]
        plant.client.set_frame("pivot", (1.1, 2.2, 3.3))
        assert plant.client.read_setup().pivot.tolist() == [1.1, 2.2, 3.3]

        plant.site.write_text(plant.site.read_text().replace("low-first", "high-first"))
        with plant.connect() as client, pytest.raises(PoseloopError, match="word_order is not the one"):
            client.move([0] * 6)


def test_a_read_only_site_writes_nothing(plant):
    with pytest.raises(PoseloopError, match="motion = true"):
        plant.client.enable()
    plant.client.stop()
    plant.client.close()
    assert plant.sim.writes() == []


def test_unit_ids_and_the_holding_mirror(plant):
    with plant.wire() as wire:
        assert [wire.read(42, 2, unit=unit) for unit in (1, 0, 255, 2)] == [[0x1234, 0x5678]] * 3 + [0x0B]
        assert wire.read(1042, 2, function=3) == [0x1234, 0x5678]
        assert wire.ask(struct.pack(">B4HBH", 23, 1042, 2, 2, 1, 2, 77)) == [0x1234, 0x5678]
        assert wire.read(2, function=3) == [77]


@pytest.mark.parametrize(
    ("blocks", "function", "mirror"), [(INPUTS, 4, 0), (INPUTS, 3, 1000), (HOLDINGS, 3, 0)]
)
def test_a_read_may_cross_into_a_neighbouring_block(plant, blocks, function, mirror):
    """An HMI joins the tags that follow each other into one request."""
    seams = {block.start + mirror for block in blocks} & {block.end + mirror for block in blocks}
    assert seams
    with plant.wire() as wire:
        assert wire.write(396, 0x8000, 0) == []
        for seam in seams:
            apart = wire.read(seam - 2, 2, function) + wire.read(seam, 1, function)
            assert wire.read(seam - 2, 3, function) == apart


@pytest.mark.parametrize(
    ("pdu", "code"),
    [
        (struct.pack(">BHH", 4, 120, 60), ILLEGAL_ADDRESS),
        (struct.pack(">BHH", 4, 65535, 2), ILLEGAL_ADDRESS),
        (struct.pack(">BHH", 3, 990, 20), ILLEGAL_ADDRESS),
        (struct.pack(">BHH", 4, 0, 126), ILLEGAL_VALUE),
        (struct.pack(">BHH", 4, 0, 0), ILLEGAL_VALUE),
        (struct.pack(">BH", 4, 0), ILLEGAL_VALUE),
        (struct.pack(">BHH", 5, 1, 0xFF00), ILLEGAL_FUNCTION),
        (struct.pack(">BHH", 6, 1001, 1), ILLEGAL_ADDRESS),
        (struct.pack(">BHH", 6, 4, 1), ILLEGAL_ADDRESS),  # the sequence number alone
        (struct.pack(">BHHBH", 16, 1, 2, 4, 1), ILLEGAL_VALUE),
        (struct.pack(">B4HBH", 23, 990, 1, 1, 1, 2, 1), ILLEGAL_ADDRESS),  # a stop, with a read that fails
    ],
)
def test_a_bad_request_gets_an_exception_and_changes_nothing(plant, pdu, code):
    with plant.wire() as wire:
        assert wire.ask(pdu) == code
        assert wire.read(0, 33, function=3) == [0] * 33
