"""Deploying to a running runtime, with its recorder as the witness of every cycle."""

import os
import signal
import subprocess

import pytest

from bundle_variants import checksum, variant
from harness import Plant, until
from installation import Installation
from poseloop import PoseloopError, Status
from poseloop.bundle import Bundle
from poseloop_edge.deploy import local
from poseloop_edge.deploy.store import DeployRequest, Store, load_bundle
from poseloop_edge.motion.codes import Code, Progress, State
from poseloop_edge.recorder.folder import recordings
from poseloop_edge.recorder.format import Recording
from poseloop_edge.recorder.replay import Replay
from support import POSELOOP, stored_bundle


def deploy(path, folder):
    return local.deploy(Bundle.load(path), folder, 30)


@pytest.fixture
def live(tmp_path, request):
    name, folder = getattr(request, "param", "ybt6-250"), tmp_path / "deployed"
    deploy(stored_bundle(name), folder)
    with Installation(tmp_path, name, start=False) as plant:
        plant.start(folder)
        plant.client.wait_until(lambda reading: reading.ok)
        yield plant, folder


def assert_live(plant, folder, path):
    assert plant.client.read().bundle_id == int(checksum(path)[:8], 16)
    assert load_bundle(folder).checksum == checksum(path)


@pytest.mark.parametrize("live", ["ybt6-250", "sg3"], indirect=True)
def test_new_weights_are_taken_in_motion_with_no_gap_in_good_poses(tmp_path, live):
    plant, folder = live
    new = variant(tmp_path, "retrained", plant.rig.name)
    plant.client.enable()
    plant.client.start(Code.MOVE_BY, [100], speed=0.01)
    plant.each_cycle.append(plant.client.poll)
    plant.client.wait_until(lambda reading: reading.pose[0] > 0.1)
    assert "agrees with the live pose" in deploy(new, folder)
    assert_live(plant, folder, new)
    plant.cycles(15)
    assert "the runtime took" in local.rollback(folder, 30)
    assert_live(plant, folder, stored_bundle(plant.rig.name))
    assert plant.client.poll().progress == Progress.BUSY
    saved = plant.client.request_recording()
    assert [saved] == recordings(tmp_path / "site.state/recordings")
    recording = Recording.load(saved)
    assert len(recording.bundles) == 2
    good = (recording.status == Status.OK).tolist()
    assert all(good[good.index(True) :]) and good.index(True) < 5
    assert not Replay.of(recording).differs.any()


def test_a_changed_geometry_is_taken_only_while_disabled(tmp_path, live):
    plant, folder = live
    calibrated = variant(tmp_path, "calibrated", offset=0.5)
    plant.client.enable()
    with pytest.raises(PoseloopError, match="disable the drives"):
        deploy(calibrated, folder)
    assert_live(plant, folder, stored_bundle("ybt6-250"))
    plant.client.disable()
    assert "the pose read changes" in deploy(calibrated, folder)
    assert_live(plant, folder, calibrated)
    plant.client.enable()
    plant.client.move([0] * 6)
    q = plant.sim.truth().q
    assert q[1] - q[0] == pytest.approx(0.5, abs=0.01)


def test_the_runtime_vets_for_itself_and_keeps_running(tmp_path, live):
    plant, folder = live
    store, old = Store(folder), stored_bundle("ybt6-250")
    good = Bundle.load(variant(tmp_path, "good"))
    refused = {
        "test vector": Bundle.load(variant(tmp_path, "wrong", vector_error=0.01)),
        "another machine": Bundle.load(stored_bundle("rubin-camera")),
        "checksum|damaged": good,
    }
    for words, bundle in refused.items():
        # Past the deploy's own checks, as if the file had changed on its way.
        with local._sole_use(folder, 30), pytest.raises(PoseloopError, match=f"the runtime keeps.*({words})"):
            store.add(bundle)
            if bundle is good:
                (folder / "bundles" / f"{good.checksum}.bundle").write_bytes(good.data[:-4] + b"oops")
            local._activate(store, bundle.checksum, 30)
        assert_live(plant, folder, old)

    # A request that outlived its deploy is dropped.
    store.add(good)
    store.write(DeployRequest("stale", good.checksum))
    plant.until(lambda: not store.read(DeployRequest))
    plant.cycles(10)
    assert_live(plant, folder, old)
    assert plant.client.wait_until(lambda reading: reading.ok).state == State.DISABLED


def test_a_deploy_that_gets_no_answer_says_so_and_one_whose_runtime_dies_installs(tmp_path):
    folder = tmp_path / "deployed"
    deploy(stored_bundle("ybt6-250"), folder)
    with Plant(tmp_path, start=False) as plant:
        plant.start_runtime(folder)
        new = variant(tmp_path, "retrained")
        until(lambda: "took" in deploy(stored_bundle("ybt6-250"), folder))
        os.kill(plant.runtime.pid, signal.SIGSTOP)
        try:
            with pytest.raises(PoseloopError, match="did not answer"):
                local.deploy(Bundle.load(new), folder, 0.1)
            waiting = subprocess.Popen([*POSELOOP, "deploy", new, "--to", folder])
            until(lambda: Store(folder).read(DeployRequest))
        finally:
            plant.runtime.kill()
        assert waiting.wait(30) == 0
        plant.stop_runtime()
        plant.start_runtime(folder)
        assert_live(plant, folder, new)
