"""Builds a board's Core as native code for an Arm Cortex-M.

The translated source is linked into one image that needs nothing of MicroPython. It is wrapped as the data of an
inline-assembler function, so mpy-cross writes the file, and the board's own loader places it and clears any cache.
"""

import inspect
import struct
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from string import Template
from types import FunctionType
from typing import Any

from poseloop.errors import PoseloopError
from poseloop.kernel.rows import STATE_SIZE
from poseloop.translator.functions import Program
from poseloop.translator.modules import Modules, TranslationError
from poseloop.translator.to_c import CPrinter, literal, primitives
from poseloop_edge.flash.bytecode import compiled
from poseloop_edge.flash.object_types import Items, Type
from poseloop_edge.flash.objects import Translation
from poseloop_edge.flash.sources import Uncompiled, write_files

COMPILER = "arm-none-eabi-gcc"


@dataclass(frozen=True)
class Processor:
    name: str
    architecture: str  # mpy-cross's name for it
    options: str
    double: bool = False


# By the number that sys.implementation._mpy gives. A Cortex-M3 gives that of an M4 with no FPU.
PROCESSORS = {
    4: Processor("Cortex-M0", "armv6m", "-mcpu=cortex-m0 -mfloat-abi=soft"),
    5: Processor("Cortex-M3", "armv7m", "-mcpu=cortex-m3 -mfloat-abi=soft"),
    6: Processor("Cortex-M3", "armv7em", "-mcpu=cortex-m3 -mfloat-abi=soft"),
    7: Processor("Cortex-M4F", "armv7emsp", "-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16"),
    8: Processor("Cortex-M7", "armv7emdp", "-mcpu=cortex-m7 -mfloat-abi=hard -mfpu=fpv5-d16", double=True),
}

_COMPILING = (
    "-std=gnu99 -mthumb -O2 -ffreestanding -ffp-contract=fast -fwrapv -mword-relocations "
    "-fno-tree-loop-distribute-patterns -ffunction-sections -fdata-sections"
)
_LINKING = """
SECTIONS { . = base; .image : {
    KEEP(*(.entry)) *(.text*) *(.rodata*) *(.data*) *(.bss*) . = ALIGN(4); image_end = .;
} /DISCARD/ : { *(.ARM.exidx*) } }
"""
_ELSEWHERE = 0x1234_5600
_FAILED = -(2**29)

# A short branch could not cross the image, and the function's own entry has saved the link register.
_STUB = """
@micropython.asm_thumb
def _call(r0, r1, r2, r3):
    bl(past_image)
    align(8)
    label(image)
{data}
    label(past_image)
    bl(image)
class Core:
"""
_METHOD = """
    def {name}(self, {parameters}):
        found = _call({number}, {arguments})
        if found == {failed}:
            raise ValueError("native {name} failed")
        return found
"""


def native_module(
    code: Uncompiled, settings: dict[str, Any], model: Sequence[float], processor: Processor
) -> bytes:
    """An .mpy file whose Core() has the methods of the source's, built with these settings."""
    text, methods = translated(code, settings, model)
    data = "\n".join(f"    data(2, {half})" for (half,) in struct.iter_unpack("<H", _image(text, processor)))
    stub = _STUB.format(data=data)
    for number, method in enumerate(methods):
        parameters = list(_parameters(method))
        names = {"parameters": ", ".join(parameters), "arguments": ", ".join([*parameters, *"000"][:3])}
        stub += _METHOD.format(name=method.__name__, number=number, failed=_FAILED, **names)
    options = f"-march={processor.architecture}", "-X", "heapsize=32M"
    return compiled({"n.py": stub.encode()}, *options)["n.mpy"]


def translated(
    code: Uncompiled, settings: dict[str, Any], model: Sequence[float]
) -> tuple[str, list[FunctionType]]:
    """The C, and the Core's public methods in the order in which it numbers them."""
    engine = code.module("poseloop_board.engine").Engine("d", b"")
    core = code.module("poseloop_board.core").Core(settings, engine)
    methods = [method for name, method in vars(type(core)).items() if not name.startswith("_")]
    entries = [(method, list(_parameters(method).values())) for method in methods]
    try:
        objects, root, bodies = Translation(core, code.texts, type(engine)).text(entries)
    except TranslationError as error:
        raise PoseloopError(f"{error}; --bytecode does without native code") from None

    wire = f"(Items){{{{(void *)a{{}}, {code.module('poseloop_board.sizes').WIRE_BYTES}}}}}"
    cases = []
    for number, ((_, kinds), body) in enumerate(zip(entries, bodies, strict=True)):
        given = [("a{}" if kind == "int" else wire).format(at) for at, kind in enumerate(kinds)]
        cases.append(f"    case {number}: return {body.name}({', '.join([root, *given])});")
    return Template((files(__package__) / "native.c").read_text()).substitute(
        primitives=primitives(),
        model=", ".join(literal(float(entry)) for entry in model),
        kernel=CPrinter(tracking_program(), [model]).text(),
        state_size=STATE_SIZE,
        object_primitives=(files(__package__) / "objects.h").read_text(),
        objects=objects,
        cases="\n".join(cases),
        failed=_FAILED,
    ), methods


def tracking_program() -> Program:
    return Program(Modules(), "rows", ["track_rows"])


def _parameters(method: FunctionType) -> dict[str, Type]:
    kinds: dict[type, Type] = {int: "int", bytearray: Items("byte")}
    return {name: kinds[kind] for name, kind in inspect.get_annotations(method).items() if name != "return"}


def _image(text: str, processor: Processor) -> bytes:
    """The code and its data, then the index of each word that holds an address, and 0."""
    options = f"{_COMPILING} {processor.options}".split() + ([] if processor.double else ["-DPOSELOOP_FLOAT"])
    with tempfile.TemporaryDirectory() as name:
        write_files(Path(name), {"native.c": text.encode(), "image.ld": _LINKING.encode()})

        def compiler(*arguments: str) -> None:
            done = subprocess.run([COMPILER, *options, *arguments], cwd=name, capture_output=True, text=True)
            if done.returncode:
                raise PoseloopError(f"{COMPILER} failed; --bytecode does without it:\n{done.stderr[-2000:]}")

        def linked(base: int) -> list[int]:
            linker = f"-Wl,--defsym=base={base},--entry=enter,--gc-sections"
            compiler("-nostdlib", linker, "-T", "image.ld", "native.o", "-lgcc", "-o", "image.elf")
            subprocess.run(
                [COMPILER.replace("gcc", "objcopy"), "-Obinary", "image.elf", "image"], cwd=name, check=True
            )
            return [word for (word,) in struct.iter_unpack("<I", Path(name, "image").read_bytes())]

        compiler("-c", "native.c")
        here, there = linked(0), linked(_ELSEWHERE)
    moved = [at for at, (word, other) in enumerate(zip(here, there, strict=True)) if word != other]
    if any((there[at] - here[at]) % 2**32 != _ELSEWHERE for at in moved) or len(here) > 0xFFFF:
        raise PoseloopError(f"{COMPILER} wrote code that cannot be moved; --bytecode does without it")
    return struct.pack(f"<{len(here)}I{len(moved) + 1}H", *here, *moved, 0)
