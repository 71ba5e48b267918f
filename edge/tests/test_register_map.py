import csv

import support
from command_line import typed
from poseloop_edge.plc.layout import Block, Field
from poseloop_edge.plc.register_map import INPUTS, POSE, STATE

SAMPLE = Block(10, Field("a", "UINT", ""), Field("b", "UDINT", ""), Field("c", "LREAL", "", ("1", "2")))
VALUES = {"a": 0xABCD, "b": 0x12345678, "c": (0.1, -2.0)}


def test_both_word_orders():
    high = (0xABCD, 0x1234, 0x5678, 0x3FB9, 0x9999, 0x9999, 0x999A, 0xC000, 0, 0, 0)
    low = (0xABCD, 0x5678, 0x1234, 0x999A, 0x9999, 0x9999, 0x3FB9, 0, 0, 0, 0xC000)
    for words, low_first in ((high, False), (low, True)):
        assert SAMPLE.pack(VALUES, low_first) == words
        assert SAMPLE.unpack(words, low_first) == VALUES


def test_the_map_begins_as_promised_and_each_part_fits_one_read():
    first = [(field.name, field.address, field.size) for field in POSE.fields[:4]]
    assert first == [("map_version", 0, 1), ("status", 1, 1), ("cycle", 2, 2), ("pose", 4, 24)]
    assert STATE.end <= 125
    assert all(block.size <= 125 for block in INPUTS)


def test_the_manual_is_current():
    """To renew it: poseloop registers > docs/registers.md"""
    assert (support.ROOT / "docs/registers.md").read_text() == typed("registers").stdout


def test_the_tag_list_names_each_value_once():
    rows = list(csv.DictReader(typed("registers", "--tags").stdout.splitlines()))
    tags = {row["name"]: (row["type"], row["address"], row["reference"]) for row in rows}
    assert len(tags) == len(rows) == len({row["reference"] for row in rows})
    assert tags["pose_yaw"] == ("LREAL", "24", "300025")
    assert tags["command_stop"] == ("UINT", "1", "400002")
    assert all(int(address) % 2 == 0 for kind, address, _ in tags.values() if kind != "UINT")
