"""Writes numbers as CSV, each with the fewest digits that read back to the same value."""

from collections.abc import Iterable, Sequence
from typing import BinaryIO

import msgspec

from poseloop.arrays import Floats

# Its JSON encoder formats floats several times faster than repr does.
_ENCODER = msgspec.json.Encoder()


def write_header(stream: BinaryIO, names: Iterable[str]) -> None:
    stream.write(",".join(names).encode() + b"\n")


def write_rows(stream: BinaryIO, values: Floats, labels: Sequence[str] | None = None) -> None:
    """One line for each row of `values`, ending with its label: a word of ours, such as a status."""
    columns = values.T.tolist() + ([] if labels is None else [labels])
    lines = _ENCODER.encode_lines(zip(*columns, strict=True))
    stream.write(lines.translate(None, b'[]"').replace(b"null", b"nan"))
