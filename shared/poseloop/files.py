"""Reading settings files, and writing any file whole or not at all."""

import math
import os
import re
import stat
import tomllib
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import inspect

from poseloop.errors import InputError

T = TypeVar("T")
StrPath = str | os.PathLike[str]

# Rigs, sites, profiles and bundles are a few kilobytes. Anything past this is some other file.
MAX_FILE_BYTES = 1 << 20


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A settings file, or one section of it. Unknown keys are mistakes, and so are NaN and infinity."""

    def __post_init__(self) -> None:
        for key in self.__struct_fields__:
            value = getattr(self, key)
            for number in value if isinstance(value, tuple) else (value,):
                if isinstance(number, float) and not math.isfinite(number):
                    raise ValueError(f"{key} is {value}; every number must be finite")


def read_small(path: StrPath) -> bytes:
    """The contents of a settings file or bundle."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 20} MB; is it the right file?")
    return data


def load_toml(path: StrPath, schema: type[T], newest_format: int = 1) -> T:
    """Read a TOML file into a msgspec struct, whose __post_init__ may raise ValueError.

    Any file may carry `format = N`; without the key it is format 1.
    """
    try:
        table = tomllib.loads(read_small(path).decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: byte {error.start} is not UTF-8 text; save the file as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    version = table.pop("format", 1)
    if isinstance(version, int) and version > newest_format:
        raise InputError(
            f"{path}: format is {version!r}, and this release reads up to format {newest_format}; "
            "upgrade poseloop"
        )
    if version not in range(1, newest_format + 1):
        raise InputError(f"{path}: format is {version!r}; write a whole number from 1, with no quotes")
    return convert(table, schema, path)


def convert(table: object, schema: type[T], source: StrPath) -> T:
    """Check plain data against a msgspec struct. Errors count list entries from 1, as people do."""
    try:
        return msgspec.convert(table, schema)
    except msgspec.ValidationError as error:
        problem, _, where = str(error).partition(" - at `$.")
        if problem.startswith(("Invalid enum value", "Invalid value")) and (known := _choices(schema, where)):
            problem = f"{problem.partition(' value ')[2]} is not one of {', '.join(map(repr, known))}"
        where = re.sub(r"\[(\d+)\]", lambda index: f" #{int(index[1]) + 1}", where.rstrip("`"))
        problem = problem.replace("Object contains unknown field", "unknown key")
        problem = problem.replace("Object missing required field", "missing key")
        raise InputError(": ".join(filter(None, [str(source), where.replace(".", " "), problem]))) from None


def _choices(schema: type, where: str) -> list[object]:
    """The values that the schema allows at a place such as `legs[0].type`, if it lists them."""
    kinds = [inspect.type_info(schema)]
    for key in re.findall(r"[A-Za-z_]\w*", where):
        tables = [kind for kind in kinds if isinstance(kind, inspect.StructType)]
        if tags := [table.tag for table in tables if table.tag_field == key]:
            return [*tags]
        kinds = [
            kind
            for table in tables
            for field in table.fields
            if field.encode_name == key
            for kind in _leaves(field.type)
        ]
    listed = (value for kind in kinds if isinstance(kind, inspect.LiteralType) for value in kind.values)
    return list(dict.fromkeys(listed))


def _leaves(kind: inspect.Type) -> list[inspect.Type]:
    if isinstance(kind, inspect.UnionType):
        return [leaf for member in kind.types for leaf in _leaves(member)]
    return _leaves(kind.item_type) if isinstance(kind, inspect.CollectionType) else [kind]


def require_writable(target: StrPath, *inputs: StrPath | None) -> None:
    """Refuse now an output that would fail, or destroy an input, only after the work is done."""
    path = Path(target).resolve()
    if path in [Path(other).resolve() for other in inputs if other]:
        raise InputError(f"{target}: this is already an input or output of this command; give another name")
    if (path.exists() and not path.is_file()) or not (
        path.parent.is_dir() and os.access(path.parent, os.W_OK)
    ):
        raise InputError(f"{target}: cannot write there; give a file in a folder that exists and is writable")


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot make this folder: {error.strerror}") from None


def sync_folder(path: StrPath) -> None:
    """Make a rename in this folder survive a power cut."""
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def write_atomic(path: StrPath, data: bytes, *, follow_link: bool = True) -> None:
    """Replace `path` with `data`. After a crash or a full disk, the old contents are still there.

    In a folder that a less trusted user can write to, pass follow_link=False.
    """
    target = Path(path).resolve() if follow_link else Path(path)
    if follow_link and target.exists() and not target.is_file():
        raise InputError(f"{path}: cannot write: it is not an ordinary file")
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.part")
    try:
        with open(draft, "xb") as file:
            if follow_link and target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
        sync_folder(target.parent)
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}") from None
    finally:
        if os.path.lexists(draft):
            draft.unlink()
