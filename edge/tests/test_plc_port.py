"""The server as a PLC, a stranger's tool and a badly behaved client meet it."""

import random
import re
import socket
import ssl
import struct
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import pytest

import support
from harness import Plant, Wire, until
from modbus_master import frame
from poseloop import PoseloopError
from poseloop_edge.client import Client

POSE = (12.5, -30.0, 40.0, 2.0, -3.0, 4.0)
ILLEGAL_FUNCTION = 1


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    plc = {"writers": ["127.0.0.3"], "max_connections": 8}
    with Plant(tmp_path_factory.mktemp("port"), motion=False, sim={"pose": POSE}, plc=plc) as running:
        yield running


def mbpoll(plant, kind, address, count, *options):
    host, port = plant.client.site.plc.address
    command = [support.program("mbpoll", "mbpoll"), "-1", "-0", "-o", "10", "-p", str(port), "-t", kind]
    done = subprocess.run([*command, f"-r{address}", f"-c{count}", *options, host], capture_output=True)
    return re.findall(r"\[\d+\]:\s+(\S+)", done.stdout.decode())


def test_mbpoll_reads_the_pose(plant):
    def good_words():
        words = [int(word, 16) for word in mbpoll(plant, "3:hex", 0, 28)]
        return words[:2] == [1, 1] and words

    assert struct.unpack(">6d", struct.pack(">24H", *until(good_words)[4:])) == pytest.approx(POSE, abs=0.005)
    until(lambda: np.allclose(list(map(float, mbpoll(plant, "3:float", 28, 6, "-B"))), POSE, atol=0.005))
    assert mbpoll(plant, "3:int", 42, 1, "-B") == [str(0x12345678)]


def test_only_listed_addresses_write(plant):
    with Wire(plant.site, "127.0.0.2") as stranger, Wire(plant.site, "127.0.0.3") as listed:
        assert stranger.read(0) == [1]
        assert stranger.write(1, 1) == ILLEGAL_FUNCTION
        assert not plant.cycles(3).stop_held
        assert "refused 127.0.0." in plant.log
        assert listed.write(1, 1) == []
        plant.client.wait_until(lambda reading: reading.stop_held)
        listed.write(1, 0)


def test_a_request_may_come_a_byte_at_a_time(plant):
    with Wire(plant.site) as wire:
        for byte in frame(struct.pack(">BHH", 4, 42, 1)):
            wire.socket.sendall(bytes([byte]))
        assert wire.reply() == [0x1234]


def test_random_frames_disturb_nothing(plant):
    rng = random.Random(1)
    with Wire(plant.site, "127.0.0.2") as wire:
        for _ in range(1500):
            function = rng.choice([3, 4, 6, 16, 23, rng.randrange(256)])
            body = bytes(rng.choice([0, 1, 2, rng.randrange(256)]) for _ in range(rng.randrange(14)))
            wire.ask(bytes([function]) + body)
    for garbage in (b"GET / HTTP/1.1\r\n\r\n", bytes(12), b"\0\1\0\0\xff\xff\1\4"):
        with Wire(plant.site) as wire:
            wire.socket.sendall(garbage)
            assert wire.closed_by_server()
    assert plant.client.wait_until(lambda reading: reading.ok)
    assert "Traceback" not in plant.log


def test_idle_connections_cannot_lock_the_plc_out(plant):
    with ExitStack() as stack:
        plc = stack.enter_context(Wire(plant.site))
        plc.read(0)
        idle = [stack.enter_context(Wire(plant.site)) for _ in range(40)]
        assert stack.enter_context(Wire(plant.site)).read(0) == plc.read(0) == [1]
        assert all(wire.closed_by_server() for wire in idle[:30])


def test_a_flood_that_never_reads_costs_no_memory(plant):
    def resident_mb():
        return int(Path(f"/proc/{plant.runtime.pid}/statm").read_text().split()[1]) * 4096 / 1e6

    before, sent = resident_mb(), 0
    with Wire(plant.site) as wire, suppress(TimeoutError):
        wire.socket.settimeout(0.5)
        try:
            while sent < 200e6:
                sent += wire.socket.send(frame(struct.pack(">BHH", 4, 0, 125)) * 10_000)
        finally:
            assert sent < 50e6, "the server kept reading"
            assert plant.client.wait_until(lambda reading: reading.ok)
            assert resident_mb() - before < 5


def test_a_second_runtime_is_refused(plant):
    second = plant.cli("run", plant.bundle)
    assert second.returncode == 1
    assert "Address already in use; stop the other runtime" in second.stderr


def certificate(folder, name, signer=None):
    command = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -days 2"
    command += f" -keyout {name}.key -out {name}.pem -addext subjectAltName=IP:127.0.0.1"
    command += f" -CA {signer}.pem -CAkey {signer}.key" if signer else ""
    openssl = support.program("openssl", "openssl")
    subprocess.run([openssl, *command.split()], cwd=folder, check=True, capture_output=True)


def test_mutual_tls_and_the_idle_limit(tmp_path):
    for name, signer in (("ca", None), ("server", "ca"), ("client", "ca"), ("stranger", None)):
        certificate(tmp_path, name, signer)
    tls = {"ca": "ca.pem", "certificate": "server.pem", "key": "server.key"}
    tls |= {"client_certificate": "client.pem", "client_key": "client.key"}

    def read_as(name):
        context = ssl.create_default_context(cafile=tmp_path / "ca.pem")
        if name:
            context.load_cert_chain(tmp_path / f"{name}.pem", tmp_path / f"{name}.key")
        with Wire(plant.site) as wire, context.wrap_socket(wire.socket, server_hostname="127.0.0.1") as link:
            link.sendall(frame(struct.pack(">BHH", 4, 42, 1)))
            return link.recv(100)[-2:]

    with Plant(tmp_path, plc={"tls": tls, "idle_s": 1.5}) as plant:
        plant.client.enable()
        assert read_as("client") == b"\x12\x34"
        for name in (None, "stranger"):
            with suppress(OSError):
                assert read_as(name) == b""
        with Wire(plant.site) as plain, pytest.raises(ConnectionError):
            plain.read(0)
        panel = Client.open(plant.site).connection
        panel.write(1, [1])
        with socket.create_connection(plant.client.site.plc.address, 4) as silent:
            assert silent.recv(1) == b""
        assert plant.client.read().commander == 0  # it was closed as idle, and has come back
        assert plant.client.reset().stop_held
        with pytest.raises(PoseloopError, match="still connected"):
            plant.client.release_stops()
        panel.close()
        assert "Traceback" not in plant.log
