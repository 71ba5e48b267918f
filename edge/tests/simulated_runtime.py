"""The two processes of `poseloop run` as objects in this one, wired as that command wires them."""

import os
from types import SimpleNamespace

from job_runner import JobRunner
from poseloop import PoseloopError, Solver
from poseloop_edge.control import process
from poseloop_edge.control.loop import ControlLoop
from poseloop_edge.deploy import task
from poseloop_edge.deploy.store import load_bundle
from poseloop_edge.plc.session import Session
from poseloop_edge.references import References
from poseloop_edge.service.core import Service
from poseloop_edge.service.saved_frames import restore_frames
from poseloop_edge.service.saved_lags import restore_lags
from poseloop_edge.service.saved_names import restore_names
from poseloop_edge.shared_memory import Shared
from poseloop_edge.site import Site


class Runtime:
    """`clock` is the installation: while it sleeps, cycles run."""

    def __init__(self, site_path, source, clock):
        self._clock = clock
        site = self.site = Site.load(site_path)
        solver = Solver(load_bundle(source))
        site.require_match(solver.rig)
        saved = References.resume(site)
        self.shared = Shared(site.period_s)
        restore_frames(site, solver.rig, self.shared)
        restore_names(site, self.shared)
        restore_lags(site, self.shared)
        self.bank = process.actuators_of(site, saved, solver)
        self.bus = self.bank.bus
        self.loop = ControlLoop(site, solver, self.bank, self.shared)
        process.connect(self.bank, solver.rig)
        self.service = Service(site, solver, self.shared, saved)
        self._jobs = [*self.service.jobs(), task.take_deploys(self.service.control, source)]
        self._runner = JobRunner(self._jobs)
        self.control_alive = self.service_alive = True
        self.service_frozen = False
        self.queued = []  # what has reached a frozen service

    # Control

    def shut_down_control(self):
        self.loop.shut_down()
        self.loop.run(os.getppid())
        self.kill_control(crashed=False)

    def orphan_control(self):
        self.loop.run(-1)
        process.save_last_doubts(self.site, self.bank)
        self.kill_control(crashed=False)

    def kill_control(self, crashed=True):
        self.control_alive = False
        self.bus.close()
        self.service.control.dead, self.service.control.crashed = True, crashed

    # The service

    def tend(self, now_ns):
        if self.service_alive and not self.service_frozen:
            self._runner.advance(now_ns)

    def finish_service(self):
        self.kill_service()
        JobRunner([self.service.finish()]).advance(self._clock.now_ns)

    def kill_service(self):
        self.service_alive = False
        for job in self._jobs:
            job.close()

    def deploy(self, bundle):
        """Vet and hand over a bundle, without the deploy folder's files."""
        store = SimpleNamespace(bundle=lambda _: bundle, prepare=lambda _: None, commit=lambda: None)
        outcome = []

        def job():
            try:
                outcome.append((yield from task._take(self.service.control, store, bundle.checksum)))
            except PoseloopError as error:
                outcome.append(error)

        self._runner.add(job())
        (verdict,) = self._clock.until(lambda: outcome)
        if isinstance(verdict, PoseloopError):
            raise verdict
        return verdict

    def open_session(self, host):
        return Session(self.service, host)

    def answer(self, session, frame, arrived_ns):
        while (reply := session.answer(frame, self._clock.now_ns, arrived_ns)) is None:
            self._clock.sleep(self.site.period_s / 2)
        return reply

    def close_session(self, session):
        session.close()
