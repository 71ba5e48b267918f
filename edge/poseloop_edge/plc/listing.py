"""The register map for people and for PLC tools: the manual's page, and a tag list."""

from collections.abc import Iterable, Iterator
from enum import IntEnum

from poseloop import Status
from poseloop_edge.motion.codes import Cause, Code, Progress, State
from poseloop_edge.plc import register_map as blocks
from poseloop_edge.plc.layout import TYPES, Field

TAG_COLUMNS = ("name", "type", "area", "address", "reference", "comment")

_INTRODUCTION = f"""\
# Registers

`poseloop registers` prints this page, and `poseloop registers --tags` a tag list as CSV.
[plc.md](plc.md) explains the handshake.

- Addresses count from 0. The unit id is 1; 0 and 255 work too. 254 is for poseloop's own clients.
- Read inputs with FC 4. They are also holding registers from {blocks.MIRROR} up, for FC 3 and 23.
- All that one request reads is from one cycle. Registers 0-{blocks.STATE.end - 1} fit in one request.
- Values of two or four registers have the high word first, unless `word_order` says otherwise.
- Lengths are in the rig's unit, and angles in degrees. A hexapod's actuators 7 and 8 are NaN.
"""

_NO_LREAL = "The same, for a PLC that has no LREAL."
_SECTIONS = (
    (blocks.POSE, "Pose", "Inputs. The MicroPython board serves these too."),
    (blocks.STATE, "State", "Inputs."),
    (blocks.REFUSAL, "Refusals", "Inputs. They serve a sender that does not wait for each command's answer."),
    (blocks.DETAIL, "Details", "Inputs."),
    (blocks.STROKES, "Strokes", "Inputs. They are those of the live bundle."),
    (blocks.SETUP, "Frames and zeros", "Inputs."),
    (blocks.BUNDLE, "Bundle", "An input."),
    (blocks.MOTION, "Read-back", "Inputs. A value that is not known is NaN."),
    (blocks.SAVED, "Saved poses and frames", "Inputs."),
    (blocks.TABLE, "Table", "Inputs, for [timed trajectories](trajectories.md)."),
    (
        blocks.TRACE,
        "Trace",
        "Inputs. Each read gives a connection the next two cycles of a timed trajectory.",
    ),
    (blocks.OFFSET_STATE, "Corrections", "Inputs."),
    (
        blocks.COMMAND,
        "Command block",
        "Holding registers. Write `sequence` to `actuator` in one request, or none.",
    ),
    (blocks.COMMAND_REAL, "Command block in single precision", _NO_LREAL),
    (
        blocks.EXTENDED,
        "Extended command block",
        "The command block, with [options](alignment.md#from-a-plc).",
    ),
    (blocks.EXTENDED_REAL, "Extended command block in single precision", _NO_LREAL),
    (blocks.SHOW_NAME, "Listing names", "Holding register. Any writer may use it."),
    (blocks.ROWS, "Rows", "Holding registers, for the commander. Write them all in one request."),
    (blocks.ROWS_REAL, "Rows in single precision", _NO_LREAL),
    (blocks.RECORD_FOR, "Long recordings", "Holding registers. Any writer may use them."),
    (blocks.OFFSET_CHANGE, "Changing the offset", "Holding registers. Write them all in one request."),
    (blocks.RELEASE, "Releasing stops", "Holding register. Any writer may use it."),
)

# In the tag list, for blocks whose fields share their names.
_PREFIXES = dict(
    zip(blocks.COMMANDS, ("command_", "command_real_", "extended_", "extended_real_"), strict=True)
)
_PREFIXES[blocks.ROWS_REAL] = "real_"

_NUMBERS: dict[str, type[IntEnum]] = {
    "Pose status": Status,
    "States": State,
    "Commands": Code,
    "Progress": Progress,
    "Causes": Cause,
}


def manual() -> str:
    """docs/registers.md."""
    page = [_INTRODUCTION]
    for block, title, note in _SECTIONS:
        rows = map(_field_row, block.fields)
        page.append(f"## {title}\n\n{note}\n\n" + _table(("Address", "Name", "Type", "Meaning"), rows))
    for title, numbers in _NUMBERS.items():
        lines = ((str(member.value), f"`{member.name}`", _sentences(member)) for member in numbers)
        page.append(f"## {title}\n\n" + _table(("Value", "Name", "Meaning"), lines))
    return "\n".join(page)


def tags() -> Iterator[tuple[str, str, str, int, int, str]]:
    """A row of TAG_COLUMNS for each value. `reference` is the Modicon form, which counts from 1."""
    for block in (*blocks.INPUTS, *blocks.HOLDINGS):
        area, first_reference = ("input", 300001) if block in blocks.INPUTS else ("holding", 400001)
        for field in block.fields:
            for index, suffix in enumerate([f"_{part}" for part in field.parts] or [""]):
                address = field.address + index * TYPES[field.kind][1]
                name = f"{_PREFIXES.get(block, '')}{field.name}{suffix}"
                yield name, field.kind, area, address, first_reference + address, field.meaning


def _field_row(field: Field) -> tuple[str, ...]:
    span = f"{field.address}-{field.address + field.size - 1}" if field.size > 1 else str(field.address)
    kind = f"{field.count} {field.kind}" if field.parts else field.kind
    return span, f"`{field.name}`", kind, field.meaning


def _sentences(member: IntEnum) -> str:
    return " ".join(getattr(member, part, "") for part in ("meaning", "remedy")).strip()


def _table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ("---",) * len(header), *rows))
