"""Who holds stop. A stop outlives its holder's connection, and the runtime."""

import logging
from collections.abc import Hashable

from poseloop import PoseloopError
from poseloop.files import Section, load_toml
from poseloop_edge.service.saved_file import SavedFile
from poseloop_edge.shared_memory import Shared
from poseloop_edge.site import Site

log = logging.getLogger("poseloop")

_HEADER = "Written by `poseloop run`. `poseloop stop --release` lifts the stops of clients that have gone."


class Stops:
    """Each client has its own level, so a PLC that sends 0 every scan cannot lift another's.

    A client is a connection. Its `origin` is all that can be told of the program behind it, in words. A stop
    that a client has left passes to one of the same origin that sets stop too, or that has only just come.
    """

    def __init__(self, shared: Shared) -> None:
        self._shared = shared
        self._heard: set[Hashable] = set()
        self._held: dict[Hashable, str] = {}
        self._left: set[str] = set()
        self._lifted_ns: dict[Hashable, int] = {None: 0}  # None stands for the clients that have gone

    @property
    def origins(self) -> list[str]:
        """Of every stop in force."""
        return sorted({*self._held.values(), *self._left})

    def mark(self, client: Hashable, arrived_ns: int) -> int:
        """Control treats stop as held unless this is still the count of stops when it takes a command.

        A command that waited to be read while another client's stop came and went may be older than that stop.
        """
        overtaken = any(at_ns > arrived_ns for who, at_ns in self._lifted_ns.items() if who != client)
        return -1 if self._held or self._left or overtaken else self._shared.stops.get()

    def held_by(self, client: Hashable) -> bool:
        return client in self._held

    def set_level(self, client: Hashable, origin: str, held: bool, now_ns: int) -> None:
        inherits = origin in self._left and (held or client not in self._heard)
        self._heard.add(client)
        if inherits:
            self._left.remove(origin)
        if held and client not in self._held:
            self._held[client] = origin
            self._shared.stops.set(self._shared.stops.get() + 1)
        elif not held and (self._held.pop(client, None) is not None or inherits):
            self._lifted_ns[client] = now_ns
        self._publish()

    def forget(self, client: Hashable) -> None:
        """The client has gone, and its stop stays."""
        self._heard.discard(client)
        self._lifted_ns[None] = max(self._lifted_ns[None], self._lifted_ns.pop(client, 0))
        if client in self._held:
            self._left.add(self._held.pop(client))

    def release(self) -> None:
        """Lift every stop whose client has gone."""
        self._left.clear()
        self._publish()

    def restore(self, site: Site) -> SavedFile:
        """Take up the stops that an earlier run ended with. Returns the file that keeps them from now on."""
        path = site.state_dir / "stops.toml"
        try:
            self._left.update(load_toml(path, _StopsFile).held_by if path.exists() else ())
        except (PoseloopError, OSError) as error:
            self._left.add(f"a client that is not known ({error})")
        for origin in self._left:
            log.info("stop is still held by %s; if it has gone, use `poseloop stop --release`", origin)
        self._publish()
        return SavedFile(
            path, _HEADER, lambda: {"held_by": self.origins}, "a restart will not keep the stops"
        )

    def _publish(self) -> None:
        self._shared.stop.set(bool(self._held or self._left))


class _StopsFile(Section, frozen=True):
    held_by: tuple[str, ...]
