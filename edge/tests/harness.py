"""Starts the simulator and the runtime on free ports, with limits that a loaded machine can keep."""

import socket
import time

import support
from modbus_master import Master, outcome
from poseloop_edge.sim.live import LiveSimulation
from poseloop_edge.site import Site

PATIENT = {"max_age_ms": 1000, "heartbeat_ms": 2000, "watchdog_ms": 3000, "missed_cycles": 25}


class Plant(LiveSimulation):
    """`with Plant(tmp_path) as p:` gives p.sim, p.site, p.client, p.runtime, p.control_pid and p.log.

    `sim` holds options for the Simulator, and other keywords are keys of the site file. Unless `start` is
    false the runtime is running, with a good pose if the drives are homed.
    """

    def __init__(
        self, folder, rig="ybt6-250", motion=True, period_ms=10, bundle=None, sim=None, start=True, **site
    ):
        options = {"motion": motion, "period_ms": period_ms, "settings": PATIENT | site} | (sim or {})
        super().__init__(folder, bundle or support.stored_bundle(rig), rig, **options)
        self._start, self._homed = start, not options.get("unhomed")

    def __enter__(self):
        super().__enter__()
        try:
            if self._start:
                self.start_runtime()
                self.client.wait_until(lambda reading: reading.ok or not self._homed)
        except BaseException:
            self.__exit__()
            raise
        return self

    def cli(self, *arguments, **options):
        """Run a command against this site."""
        return support.poseloop(*arguments, "--site", self.site, **options)

    def cycles(self, count):
        """Wait for this many more cycles, and return the reading."""
        until = self.client.read().cycle + count
        return self.client.wait_until(lambda reading: reading.cycle >= until)


def until(condition, timeout_s=30):
    """The first true value of `condition()`."""
    give_up = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < give_up, "timed out"
        time.sleep(0.005)
    return value


class Wire(Master):
    """A socket to the PLC port."""

    def __init__(self, site, source=None):
        self.socket = socket.create_connection(Site.load(site).plc.client_address, 30, source and (source, 0))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def close(self):
        self.socket.close()

    def exchange(self, request):
        self.socket.sendall(request)
        return self._next_frame()

    def reply(self):
        return outcome(self._next_frame())

    def closed_by_server(self):
        try:
            return self.socket.recv(1) == b""
        except ConnectionError:
            return True

    def _next_frame(self):
        header = self._take(6)
        return header + self._take(int.from_bytes(header[4:]))

    def _take(self, size):
        data = self.socket.recv(size, socket.MSG_WAITALL)
        if len(data) < size:
            raise ConnectionError("closed")
        return data
