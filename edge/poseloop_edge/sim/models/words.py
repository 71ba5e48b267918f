"""A drive's registers as a table of words, in which a 32-bit value has its high word first."""

from collections.abc import Iterable, Mapping, Sequence

from poseloop_edge.plc.dispatch import Refused
from poseloop_edge.portable import codec


def signed(value: int, width: int) -> int:
    sign = 1 << width - 1
    return (value & sign - 1) - (value & sign)


def bits(states: Mapping[int, object]) -> int:
    """The word in which each bit that has a true state is set."""
    return sum([1 << bit for bit, state in states.items() if state])


class Words(dict[int, int]):
    """Only the addresses that it is made with exist."""

    def __init__(self, writable: Iterable[int], read_only: Iterable[int]) -> None:
        self._writable = frozenset(writable)
        super().__init__(dict.fromkeys([*self._writable, *read_only], 0))

    def holds(self, address: int, count: int) -> bool:
        return all(map(self.__contains__, range(address, address + count)))

    def span(self, address: int, count: int) -> list[int]:
        return [self[at] for at in range(address, address + count)]

    def take(self, address: int, words: Sequence[int]) -> range:
        """Store a master's write, and return its addresses."""
        written = range(address, address + len(words))
        if not self._writable.issuperset(written):
            raise Refused(codec.ILLEGAL_ADDRESS)
        self.update(zip(written, words, strict=True))
        return written

    def long(self, address: int) -> int:
        return signed(self[address] << 16 | self[address + 1], 32)

    def set_long(self, address: int, value: int) -> None:
        self[address], self[address + 1] = value >> 16 & 0xFFFF, value & 0xFFFF
