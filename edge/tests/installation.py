"""A whole installation in this process, on a simulated clock: no socket, no sleep, one outcome for each seed.

The control loop, the bus, the service and the client are the real ones, with the timings that the site
file's defaults give. Only the operating system and the drives are simulated.
"""

import errno
import functools
import logging
import os
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import tomlkit

import support
from modbus_master import Master
from poseloop.bundle import Bundle
from poseloop_edge import system
from poseloop_edge.client import Client
from poseloop_edge.sim.clock import SimulatedSystem
from poseloop_edge.sim.options import Options
from poseloop_edge.sim.plant import Plant
from poseloop_edge.site import Site
from simulated_runtime import Runtime


class World:
    """Simulated drives and the clock. While it is entered, poseloop_edge knows no other time or links."""

    def __init__(self, folder, rig="ybt6-250", sim=None, seed=0, latency_us=150, jitter_us=50, **site_keys):
        self.rig = _stored(rig).rig if isinstance(rig, str) else rig
        self.system = SimulatedSystem(round(1000 * latency_us), round(1000 * jitter_us), seed)
        options = Options(**{"plc_port": 5020} | (sim or {}))
        self.sim = Plant(self.rig, options, self.monotonic_ns, seed)
        self.system.serve(self.sim.ports)
        self.site = folder / "site.toml"
        self.site.write_text(self.sim.site({key: v for key, v in site_keys.items() if v is not None}))
        if dropped := {key: None for key, value in site_keys.items() if value is None}:
            self.edit_site(**dropped)

    def __enter__(self):
        self._stack = ExitStack()
        self._stack.callback(system.substitute, system.substitute(self.system))
        for name, module in list(sys.modules.items()):
            if name.startswith("poseloop_edge") and getattr(module, "time", None) is time:
                self.lend_clock_to(module)
        return self

    def __exit__(self, *_):
        self._stack.close()

    def lend_clock_to(self, module):
        """Stand in for the name `time` in a module, until the exit."""
        self._stack.callback(setattr, module, "time", module.time)
        module.time = self

    def edit_site(self, **keys):
        """Set keys of the site file, or remove them with None. A runtime reads it when it starts."""
        site = tomlkit.parse(self.site.read_text()).unwrap() | keys
        self.site.write_text(tomlkit.dumps({key: value for key, value in site.items() if value is not None}))

    @property
    def now_ns(self):
        return self.system.now_ns

    # What poseloop_edge finds in the place of the module `time`.

    def monotonic_ns(self):
        return self.system.now_ns

    def monotonic(self):
        return self.system.now_ns / 1e9

    def sleep(self, seconds):
        self.system.now_ns += round(seconds * 1e9)

    def __getattr__(self, name):
        return getattr(time, name)


class Installation(World):
    """`with Installation(tmp_path) as p:` has a runtime running, with a good pose if the drives are homed.

    `sim` holds options of `poseloop sim`. Other keywords are keys of the site file, and None removes one.
    `p.sim` has the methods of `Simulator`. Cycles run whenever anyone waits, `p.client` included, and after
    each one every function in `p.each_cycle` is called.
    """

    def __init__(
        self, folder, rig="ybt6-250", motion=True, period_ms=None, bundle=None, sim=None, start=True, **keys
    ):
        self.bundle = Path(bundle or support.stored_bundle(rig))
        sim = {"motion": motion, "period_ms": period_ms} | (sim or {})
        super().__init__(
            folder, Bundle.load(bundle).rig if bundle and self.bundle.is_file() else rig, sim, **keys
        )
        self.each_cycle = []
        self.disk_full = False  # while it is, no file can be written
        self.runtime = None
        self._start = start
        self._frozen_until_ns = 0
        self._log = _Log()

    def __enter__(self):
        super().__enter__()
        try:
            logger = logging.getLogger("poseloop")
            self._stack.callback(logger.setLevel, logger.level)
            self._stack.callback(logger.removeHandler, self._log)
            logger.setLevel(logging.INFO)
            logger.addHandler(self._log)
            self._stack.callback(setattr, os, "fsync", os.fsync)
            os.fsync = self._fsync
            self._stack.callback(self.kill)
            self.client = self.connect()
            if self._start:
                self.start()
                self.client.wait_until(lambda reading: reading.ok or self.sim.options.unhomed, 5)
        except BaseException:
            self.__exit__()
            raise
        return self

    @property
    def log(self):
        """What the latest runtime has logged."""
        return "".join(self._log.lines)

    @property
    def record(self):
        """The newest cycle's record."""
        return self.runtime.shared.records.latest()

    def connect(self):
        """Another real Client, with a connection of its own."""
        return Client(Site.load(self.site), Wire(self))

    def wire(self, host="127.0.0.1"):
        return Wire(self, host)

    # Time

    def step(self, cycles=1):
        """Run this many cycles. Nobody's heartbeat changes meanwhile."""
        for _ in range(cycles):
            if self.runtime and self.runtime.control_alive:
                if self._frozen_until_ns:
                    self._thaw()
                self.runtime.loop.step()
                self._after_cycle()
            else:
                self.sleep(self.runtime.site.period_s if self.runtime else 0.004)

    def cycles(self, count):
        """Run this many cycles, and return the client's reading."""
        self.step(count)
        return self.client.read()

    def sleep(self, seconds):
        """Let this much time pass, with the cycles that start in it. Nobody's heartbeat changes."""
        end_ns = self.system.now_ns + round(seconds * 1e9)
        while (due_ns := self._next_cycle_ns()) is not None and due_ns <= end_ns:
            self.step()
        self.system.now_ns = max(self.system.now_ns, end_ns)
        if self.runtime:
            self.runtime.tend(self.now_ns)

    run = sleep

    def until(self, condition, timeout_s=30):
        """Step until `condition()` is true, and return its value."""
        give_up_ns = self.now_ns + timeout_s * 1e9
        while not (value := condition()):
            assert self.now_ns < give_up_ns, f"still waiting after {timeout_s} s"
            self.step()
        return value

    def miss(self, periods):
        """Control sleeps through this many periods."""
        self.system.now_ns = self._next_cycle_ns() + periods * self.runtime.loop.metronome.period_ns

    def stall(self, seconds, wait=True):
        """Freeze control, while the service goes on. Unless `wait`, return while it is still frozen."""
        self._frozen_until_ns = self.now_ns + round(seconds * 1e9)
        if wait:
            self.sleep(seconds - 1e-9)

    @contextmanager
    def frozen_service(self):
        """Control goes on. A request raises TimeoutError at once, and is read when the service thaws."""
        runtime = self.runtime
        runtime.service_frozen = True
        try:
            yield
        finally:
            queued, runtime.queued, runtime.service_frozen = runtime.queued, [], False
            for event in queued if runtime.service_alive else ():
                event()

    # The runtime's life

    def start(self, source=None):
        """`poseloop run` on a bundle or a deploy folder, up to its first cycle."""
        assert not (self.runtime and self.runtime.control_alive), "it is running"
        self.kill()
        self._log.lines.clear()
        self.bundle = Path(source or self.bundle)
        self.runtime = Runtime(self.site, self.bundle, self)
        self.step()

    def stop(self):
        """SIGTERM: control parks the drives, and the service saves what it must."""
        self._park(self.runtime.shut_down_control)
        self.runtime.finish_service()
        self.kill()

    def restart(self, source=None):
        self.stop()
        self.start(source)

    def kill(self):
        """kill -9 of both processes, or a power cut: nothing more is sent or saved."""
        runtime, self.runtime, self._frozen_until_ns = self.runtime, None, 0
        if runtime:
            runtime.kill_service()
            runtime.kill_control()
            self.client.close()

    def kill_control(self):
        """kill -9 of the control process. The service goes on."""
        self.runtime.kill_control()

    def kill_service(self):
        """kill -9 of the service process. Returns once control has parked the drives and ended."""
        self.runtime.kill_service()
        self._park(self.runtime.orphan_control)
        self.kill()

    def deploy(self, bundle):
        """Hand the runtime a bundle's file, vetted as by `poseloop deploy`, and keep it for restarts."""
        verdict = self.runtime.deploy(Bundle.load(bundle))
        self.bundle = bundle
        return verdict

    def _fsync(self, _):
        if self.disk_full:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def _next_cycle_ns(self):
        if not (self.runtime and self.runtime.control_alive):
            return None
        metronome = self.runtime.loop.metronome
        return max(metronome.due_ns + metronome.period_ns, self._frozen_until_ns)

    def _thaw(self):
        self.system.now_ns, self._frozen_until_ns = max(self.system.now_ns, self._frozen_until_ns), 0

    def _after_cycle(self):
        self.runtime.tend(self.system.now_ns)
        for watch in self.each_cycle:
            watch()

    def _park(self, run_control_to_its_end):
        if self.runtime.control_alive:
            self._thaw()
            # Control sleeps before each cycle, so every sleep but the first follows one.
            self.system.before_sleep = lambda: setattr(self.system, "before_sleep", self._after_cycle)
            try:
                run_control_to_its_end()
            finally:
                self.system.before_sleep = None
            self._after_cycle()


class Wire(Master):
    """A simulated connection to the PLC port, made on first use."""

    def __init__(self, installation, host="127.0.0.1"):
        self._installation, self._host = installation, host
        self._runtime = self._session = None

    def close(self):
        runtime, self._runtime = self._runtime, None
        if runtime and runtime.service_alive:
            close = functools.partial(runtime.close_session, self._session)
            runtime.queued.append(close) if runtime.service_frozen else close()

    def exchange(self, frame):
        """The reply to a Modbus TCP frame."""
        runtime = self._runtime or self._installation.runtime
        if not (runtime and runtime.service_alive):
            self._runtime = None
            raise ConnectionRefusedError
        if not self._runtime:
            self._runtime, self._session = runtime, runtime.open_session(self._host)
        answer = functools.partial(runtime.answer, self._session, bytes(frame), self._installation.now_ns)
        if runtime.service_frozen:
            runtime.queued.append(answer)
            raise TimeoutError
        return answer()


class _Log(logging.Handler):
    def __init__(self):
        super().__init__()
        self.lines = []

    def emit(self, record):
        self.lines.append(record.getMessage() + "\n")


@functools.cache
def _stored(rig):
    return Bundle.load(support.stored_bundle(rig))
