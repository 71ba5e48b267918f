"""A Modbus TCP master with nothing of ours in it."""

import struct


def frame(pdu, unit=1):
    return struct.pack(">3HB", 7, 0, len(pdu) + 1, unit) + pdu


def outcome(reply):
    """The words in a reply's frame, or its exception code."""
    function, size = reply[7:9]
    if function & 0x80:
        return size
    return list(struct.unpack(f">{size // 2}H", reply[9:])) if function in (3, 4, 23) else []


class Master:
    """A subclass gives `close`, and `exchange`, which returns the reply to a frame."""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def ask(self, pdu, unit=1):
        return outcome(self.exchange(frame(pdu, unit)))

    def read(self, address, count=1, function=4, unit=1):
        return self.ask(struct.pack(">BHH", function, address, count), unit)

    def write(self, address, *words):
        return self.ask(struct.pack(f">BHHB{len(words)}H", 16, address, len(words), 2 * len(words), *words))
