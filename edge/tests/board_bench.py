"""Two ways to try a board: flashed, among simulated drives in real time; or its Core alone, on a simulated clock."""

import contextlib
import struct
from types import SimpleNamespace

import numpy as np

from harness import until
from modbus_master import frame
from poseloop import PoseloopError, Solver
from poseloop.bundle import Bundle
from poseloop.loading import build_model
from poseloop_edge.client import Client
from poseloop_edge.commands.flash import flash
from poseloop_edge.flash.settings import BoardSite
from poseloop_edge.flash.sources import Uncompiled, sources
from poseloop_edge.plc.register_map import POSE
from poseloop_edge.sim.options import Options
from poseloop_edge.sim.plant import Plant
from poseloop_edge.sim.remote import Simulator
from poseloop_edge.site import Site
from support import stored_bundle

SOURCE = Uncompiled(sources())


@contextlib.contextmanager
def bench(folder, board, rig="ybt6-250", plc=None, max_age_ms=2000, **options):
    settings = {"max_age_ms": max_age_ms, "plc": plc or {}}
    with (
        Simulator(rig, folder / "site.toml", settings, **{"period_ms": 20} | options) as sim,
        board,
        Client.open(sim.site) as client,
    ):

        def reading(condition):
            def attempt():
                with contextlib.suppress(PoseloopError):
                    return condition(found := client.read_pose()) and found
                client.close()

            return until(attempt)

        def install(bundle, **options):
            flash(bundle, site=sim.site, port=board.port, **options)
            bundle_id = Solver.load(bundle).bundle.id
            return reading(lambda r: r.ok and r.bundle_id == bundle_id)

        yield SimpleNamespace(sim=sim, board=board, reading=reading, install=install)


class Drill:
    """Moves a Core's bytes as the board's own loop does. The clock starts just before its ticks wrap."""

    def __init__(self, folder, rig="ybt6-250", edit=lambda site: None, **options):
        self.now_ns = (2**30 - 50_000) * 1000
        self.bundle = Bundle.load(stored_bundle(rig))
        options = Options(**{"plc_port": 5020} | options)
        self.sim = Plant(self.bundle.rig, options, lambda: self.now_ns)
        self._serial = options.link == "rtu"
        for number, port in enumerate(self.sim.ports):
            port.link = (
                f"rtu:///dev/null?baud={options.baud}" if self._serial else f"tcp://127.0.0.1:{number + 1}"
            )
        (folder / "site.toml").write_text(self.sim.site({}))
        edit(folder / "site.toml")
        site = Site.load(folder / "site.toml")
        self.settings = BoardSite(
            self.bundle, site, ["1"] * any(drive.link.startswith("rtu") for drive in site.drives)
        ).core("d", 1e-9)
        self.wire = bytearray(260)
        self._arriving = [[] for _ in self.sim.ports]
        self.doubts = 0
        self.restart()

    def new_core(self):
        model = build_model(self.bundle)
        engine = SOURCE.module("poseloop_board.engine").Engine("d", model.tobytes())
        return SOURCE.module("poseloop_board.core").Core(self.settings, engine)

    def restart(self):
        self.core = self.new_core()
        self.core.recall(self.doubts)

    @property
    def ticks(self):
        return self.now_ns // 1000 % 2**30

    def cycle(self):
        """Returns what a PLC then reads."""
        self.now_ns += 1_000_000 * self.core.ms_to_spare(self.ticks)
        self.core.begin(self.ticks)
        for link, port in enumerate(self.sim.ports):
            self.core.open(link, self.ticks)
            while length := self.core.ask(self.wire, self.ticks):
                self._exchange(port, self.wire[:length], self._arriving[link])
        self.doubts = self.core.finish(self.ticks)
        words = struct.unpack(f">{POSE.size}H", self.serve(frame(struct.pack(">BHH", 4, 0, POSE.size)))[9:])
        return SimpleNamespace(**POSE.unpack(words, False))

    def cycles(self, count):
        return [self.cycle() for _ in range(count)]

    def push(self, q):
        """Move the actuators by hand, and return the readings on the way."""
        for drive, value in enumerate(q):
            self.sim.push(drive, float(value))
        readings = []
        while not np.allclose(self.sim.truth().q, q, atol=5e-4, rtol=0):
            readings.append(self.cycle())
        return readings + self.cycles(3)

    def serve(self, request):
        """The replies to these bytes from a PLC."""
        replies = b""
        for at in range(0, len(request), 64):
            self.wire[: len(request[at : at + 64])] = request[at : at + 64]
            self.core.take(0, self.wire, len(request[at : at + 64]))
            while (length := self.core.answer(0, self.wire, self.ticks)) > 0:
                replies += self.wire[:length]
        return replies

    def _exchange(self, port, request, arriving):
        if self._serial:
            stray = [reply for reply in arriving if reply[0] <= self.now_ns]
            arriving[:] = arriving[len(stray) :]
            self.now_ns += 1000 * self.core.pause_us(len(stray), self.ticks)
        self.now_ns += 50_000
        port.serve(request, self.now_ns, arriving)
        arriving.sort(key=lambda reply: reply[0])
        data = b""
        while wait_ms := self.core.hear(self.wire, len(data), self.ticks):
            until_ns = self.now_ns + 1_000_000 * wait_ms
            due_ns, data = arriving.pop(0) if arriving and arriving[0][0] <= until_ns else (until_ns, b"")
            self.now_ns = max(self.now_ns, due_ns) + 50_000
            self.wire[: len(data)] = data
