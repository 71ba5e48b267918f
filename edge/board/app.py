"""The board's loop: read the drives, solve, and serve the pose until the next period."""

import os
from time import ticks_us
from typing import Any

from poseloop_board.core import Core
from poseloop_board.link import Link
from poseloop_board.server import PoseServer
from poseloop_board.sizes import WIRE_BYTES

# Names each doubt, with the zeros that it is about, so that a power cycle does not make a count good.
_SUSPECTS = "poseloop.d/suspects"
_DRAFT = _SUSPECTS + ".next"  # FAT renames in two steps, and a power cut between them leaves only this


class App:
    """`settings` are those that `poseloop flash` makes from the user's site file."""

    def __init__(self, core: Core, settings: dict[str, Any]) -> None:
        self.core, self.wire = core, bytearray(WIRE_BYTES)
        self._zeros: list[float] = settings["zeros"]
        self._links = [self._open(link, number) for number, link in enumerate(settings["links"])]
        self._doubts = self._saved_doubts()
        core.recall(self._doubts)
        self.server = PoseServer(settings["host"], settings["port"], core, self.wire)

    def run(self) -> None:
        core, server = self.core, self.server
        try:
            while True:
                try:
                    self.cycle()
                    server.serve(core.ms_to_spare(ticks_us()))
                    while wait_ms := core.ms_to_spare(ticks_us()):
                        server.serve(wait_ms)
                except MemoryError:
                    # The free memory was in pieces too small. Those between them died with the cycle.
                    core.abandon()
        finally:
            server.close()

    def cycle(self) -> None:
        self.core.begin(ticks_us())
        for link in self._links:
            link.read()
        doubts = self.core.finish(ticks_us())
        if doubts != self._doubts:
            self._save(doubts)

    def _open(self, settings: dict[str, Any], number: int) -> Link:
        """Loads only the kind of link that is used."""
        if "uart" in settings:
            from poseloop_board.uart import UartLink

            return UartLink(settings, number, self.core, self.wire)
        from poseloop_board.tcp import NetworkLink

        return NetworkLink(settings, number, self.core, self.wire)

    def _doubt_names(self) -> list[str]:
        """One for each of the bits of Core.recall."""
        names = ["astray:" + ":".join(str(zero) for zero in self._zeros)]
        for index, zero in enumerate(self._zeros):
            names.extend(f"{index}:{zero}{kind}" for kind in ("", ":frozen", ":changed"))
        return names

    def _saved_doubts(self) -> int:
        for path in (_SUSPECTS, _DRAFT):
            try:
                with open(path) as file:
                    saved = file.read().split()
            except OSError:
                continue
            return sum(1 << bit for bit, name in enumerate(self._doubt_names()) if name in saved)
        return 0

    def _save(self, doubts: int) -> None:
        text = " ".join(name for bit, name in enumerate(self._doubt_names()) if doubts >> bit & 1)
        try:
            with open(_DRAFT, "w") as file:
                file.write(text)
            os.rename(_DRAFT, _SUSPECTS)
        except OSError as error:
            print("poseloop: cannot save", _SUSPECTS, error)
        self._doubts = doubts
