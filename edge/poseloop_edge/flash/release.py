"""The files that make up one release on a board: the code, the solver for one bundle, and the site."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from poseloop.bundle import Bundle
from poseloop.loading import build_model, tolerance_of
from poseloop.translator.specialise import MODEL, specialise
from poseloop_edge.flash.bytecode import compiled, pruned
from poseloop_edge.flash.native import Processor, native_module, tracking_program
from poseloop_edge.flash.settings import BoardSite
from poseloop_edge.flash.sources import SHELL, Uncompiled, sources


@dataclass(frozen=True)
class Release:
    """Each part is named by a hash of its contents, so a new one never overwrites one that is in use."""

    main: bytes
    code: str
    solver: str  # native code, or the table that the kernel's bytecode reads
    site: str
    files: dict[str, bytes]
    bundle: Bundle
    model: Any

    @classmethod
    def build(cls, bundle: Bundle, site: BoardSite, double: bool, processor: Processor | None) -> "Release":
        """Without a `processor`, it is all bytecode."""
        model = build_model(bundle, single=not double)
        source, settings = Uncompiled(sources()), site.shell
        core = site.core(model.typecode, tolerance_of(model))
        if processor:
            code = compiled(pruned(source, SHELL))
            solver = native_module(source, core, model, processor)
            solver_name = f"native_{_digest(solver)}.mpy"
        else:
            code = compiled(pruned(source, source.texts, _never_called(model)))
            solver, settings = model.tobytes(), settings | {"core": core}
            solver_name = f"table-{_digest(solver)}"
        text = json.dumps(settings, separators=(",", ":")).encode()
        code_name, site_name = f"code-{_digest(repr(code).encode())}", f"site-{_digest(text)}"
        contents = {f"{code_name}/{name}": data for name, data in code.items()}
        contents |= {solver_name: solver, site_name: text}
        return cls(source.texts["main.py"], code_name, solver_name, site_name, contents, bundle, model)

    @property
    def parts(self) -> list[str]:
        """In the order in which every version of main.py reads them. The second is only a label."""
        return [self.code, f"bundle-{self.bundle.checksum[:8]}", self.solver, self.site]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def _never_called(model: Any) -> set[str]:
    """The kernel's functions that only another kind of rig needs."""
    program = tracking_program()
    # One that takes only the model decides a branch, which bytecode still has to do.
    every = {name for name, each in program.functions.items() if list(each.signature.parameters) != [MODEL]}
    specialise(program, [model])
    return every - program.functions.keys()
