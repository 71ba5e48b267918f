"""The request dispatcher, against the worked examples of the Modbus application protocol, version 1.1b3."""

import random

import pytest

from poseloop_edge.plc import dispatch


class Memory(dispatch.Registers):
    functions = (3, 4, 6, 16, 23)

    def __init__(self):
        self.holding, self.inputs = [0] * 200, [0] * 20

    def holds(self, holding, address, count):
        return address + count <= len(self.holding if holding else self.inputs)

    def read(self, holding, address, count):
        return (self.holding if holding else self.inputs)[address : address + count]

    def write(self, address, words):
        if not self.holds(True, address, len(words)):
            raise dispatch.Refused(2)
        self.holding[address : address + len(words)] = words


def ask(memory, text):
    return dispatch.answer(bytes.fromhex(text), memory).hex(" ")


def test_each_function():
    memory = Memory()
    memory.holding[107:110], memory.inputs[8] = [0x022B, 0, 0x64], 10
    assert ask(memory, "03 006b 0003") == "03 06 02 2b 00 00 00 64"
    assert ask(memory, "04 0008 0001") == "04 02 00 0a"
    assert ask(memory, "06 0001 0003") == "06 00 01 00 03" and memory.holding[1] == 3
    assert ask(memory, "10 0001 0002 04 000a 0102") == "10 00 01 00 02" and memory.holding[1:3] == [10, 258]
    assert ask(memory, "17 000d 0002 000e 0003 06 00ff 00ff 00ff") == "17 04 00 00 00 ff"  # writes first


@pytest.mark.parametrize(
    ("request_", "reply"),
    [
        ("05 0001 ff00", "85 01"),
        ("04 0013 0002", "84 02"),
        ("06 00c8 0001", "86 02"),
        ("17 00c8 0001 0000 0001 02 0001", "97 02"),
        ("03 0000 0000", "83 03"),
        ("03 0000 007e", "83 03"),
        ("03 0000", "83 03"),
        ("06 0000 0001 00", "86 03"),
        ("10 0000 0000 00", "90 03"),
        ("10 0000 0002 04 0001", "90 03"),
        ("10 0000 0001 04 0001 0001", "90 03"),
        ("17 0000 0000 0000 0001 02 0001", "97 03"),
        ("17 0000 0001", "97 03"),
    ],
)
def test_a_bad_request_is_refused_and_writes_nothing(request_, reply):
    memory = Memory()
    assert ask(memory, request_) == reply
    assert not any(memory.holding)


def test_a_tcp_reply_carries_the_requests_transaction_and_unit():
    for unit, reply in (("01", "0005 01 04 02 0000"), ("02", "0003 02 84 0b")):
        frame = bytes.fromhex(f"abcd 0000 0006 {unit} 04 0000 0001")
        assert dispatch.answer_tcp(frame, [1], Memory()) == bytes.fromhex(f"abcd 0000 {reply}")


def test_random_requests_get_an_answer_or_an_exception():
    rng, memory, answered = random.Random(1), Memory(), set()
    for _ in range(20_000):
        function = rng.choice([*Memory.functions, rng.randrange(256)])
        body = bytes(rng.choice([0, 0, 1, 2, rng.randrange(256)]) for _ in range(rng.randrange(14)))
        before = memory.holding.copy()
        reply = dispatch.answer(bytes([function]) + body, memory)
        if reply[0] & 0x80:
            assert reply[0] == function | 0x80 and reply[1] in (1, 2, 3) and memory.holding == before
        else:
            answered.add(reply[0])
    assert answered >= {3, 4, 6}
