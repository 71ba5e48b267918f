"""The simulated drives against their documents, by raw requests and with no profile."""

import struct

import pytest

from poseloop_edge.sim.motor import Motor
from poseloop_edge.sim.plant import MODELS
from poseloop_edge.sim.trapezoid import Trapezoid


class Bench:
    """One drive at count 0, with 1000 counts a millimetre and 50 mm to fall."""

    def __init__(self, model, brake=True):
        self.now_ns = 10**9
        self.motor = Motor(100.0, 100.0, 100.0, 1000.0, 200.0, 0.0, self.now_ns)
        self.motor.floor, self.motor.has_brake = 50.0, brake
        self.device = MODELS[model](self.motor)

    def wait(self, seconds):
        for _ in range(round(seconds / 0.001)):
            self.now_ns += 1_000_000
            self.device.advance(self.now_ns)

    def ask(self, pdu):
        return self.device.respond(bytearray(pdu), self.now_ns)

    def write(self, address, *values, form="H", then=0.0):
        data = struct.pack(">" + form * len(values), *values)
        assert self.ask(struct.pack(">BHHB", 16, address, len(data) // 2, len(data)) + data)[0] == 16
        self.wait(then)

    def read(self, address, form="H"):
        reply = self.ask(struct.pack(">BHH", 3, address, struct.calcsize(form) // 2))
        return struct.unpack(">" + form, reply[2:])[0]


class Servo(Bench):
    def __init__(self, mode=1, **options):
        super().__init__("cia402", **options)
        self.write(6001, mode)
        self.write(6004, 10_000, 100_000, 100_000, form="i")

    def control(self, *words, then=0.05):
        for word in words:
            self.write(6000, word, then=then)
        return self.read(5000)

    def aim(self, counts):
        self.write(6002, counts, form="i")

    @property
    def position(self):
        return self.read(5002, "i")


@pytest.mark.parametrize(
    ("velocity", "goal", "seconds"), [(0, 10, 6.5), (0, -0.75, 1.5), (2, 10, 6), (-2, 8, 8.5), (2, 1.25, 3.5)]
)
def test_a_ramp_takes_the_time_worked_out_by_hand(velocity, goal, seconds):
    ramp = Trapezoid(0.0, velocity).run(goal, speed=2, accel=2, decel=1)
    assert ramp.seconds == pytest.approx(seconds)
    assert ramp.at(0) == pytest.approx((0, velocity))
    assert ramp.at(ramp.seconds - 1e-9) == pytest.approx((goal, 0), abs=1e-6)


@pytest.mark.parametrize(
    ("commands", "state"),
    [
        ((), 0x40),
        ((0x0F,), 0x40),
        ((0x07,), 0x40),
        ((6,), 0x21),
        ((6, 7), 0x23),
        ((6, 7, 0x0F), 0x27),
        ((6, 0x0F), 0x27),
        ((6, 0x0F, 7), 0x23),
        ((6, 0x0F, 6), 0x21),
        ((6, 0x0F, 0), 0x40),
        ((6, 0x0F, 2), 0x40),
        ((6, 7, 2), 0x40),
    ],
)
def test_the_cia402_state_machine(commands, state):
    servo = Servo()
    assert servo.control(*commands) & 0x6F == state
    assert servo.motor.enabled == (state == 0x27)


def test_a_command_that_does_not_stand_is_lost():
    servo = Servo()
    servo.control(6, 7, 0x0F, then=0.001)
    assert servo.control(0x0F) & 0x6F == 0x40


@pytest.mark.parametrize(("brake", "fallen"), [(True, 0), (False, 10)])
def test_shutdown_takes_the_torque_and_only_a_brake_holds_the_load(brake, fallen):
    servo = Servo(brake=brake)
    servo.control(6, 0x0F, 6)
    assert servo.motor.torque_losses == 1
    assert servo.position == pytest.approx(-1000 * fallen)


def test_the_handshake_buffers_one_set_point_and_a_released_halt_resumes():
    servo = Servo()
    servo.control(6, 0x0F)
    servo.aim(5000)
    assert servo.control(0x1F) & 0x1400 == 0x1000
    assert servo.control(0x0F) & 0x1400 == 0
    servo.aim(-1000)
    assert servo.control(0x1F, 0x0F) & 0x1000
    assert servo.control(0x10F, then=0.3) & 0x400
    assert servo.position == pytest.approx(2000, abs=1)
    servo.control(0x0F, then=0.4)
    assert servo.position == pytest.approx(5000, abs=1)
    assert servo.control(0x0F, then=1) & 0x1400 == 0x400
    assert servo.position == -1000


def test_cyclic_position_leaps_to_a_stale_target_ignores_halt_and_stops_on_its_timeout():
    servo = Servo(mode=8)
    servo.aim(1000)
    servo.control(6, 0x10F)
    assert servo.position == 1000
    servo.write(6010, 6, 17, 100, then=0.2)
    servo.aim(2000)
    assert servo.control(0x0F) & 0x6F == 0x07
    assert (servo.position, servo.motor.enabled) == (1000, True)
    servo.control(0x0B, 0x0F)
    assert servo.position == 2000


def test_cyclic_position_keeps_to_its_count_when_the_encoder_jumps():
    servo = Servo(mode=8)
    servo.control(6, 0x0F)
    count, q = servo.position, servo.motor.q
    servo.motor.encoder_error += 2
    servo.wait(0.1)
    assert (servo.position, servo.motor.q) == (count, pytest.approx(q - 2, abs=0.001))


def test_homing_is_attained_only_in_its_mode_and_a_fault_needs_an_edge():
    servo = Servo(mode=6)
    servo.motor.q += 10
    servo.motor.lose_reference()
    assert servo.control(6, 0x0F, 0x1F) & 0x1400 == 0
    assert servo.control(0x1F, then=0.1) & 0x1400 == 0x1400
    assert (servo.motor.q, servo.position) == (100, 0)
    servo.write(6001, 1)
    assert not servo.control(0x8F) & 0x1000
    servo.motor.fault = True
    assert servo.control(0x8F) & 0x4F == 0x08
    assert not servo.motor.enabled
    assert servo.control(0, 0x80) & 0x4F == 0x40


def test_the_d1_speaks_only_its_own_telegram():
    d1 = Bench("igus-d1")
    d1.motor.q += 0.258
    read_position = bytes.fromhex("2b0d 00 0000 6064 00 000000 04")
    assert d1.ask(read_position) == read_position + bytes([2, 1, 0, 0])
    assert d1.ask(bytes.fromhex("2b0d 01 0000 6040 00 000000 02 0600")).hex() == "2b0d01000060400000000000"
    d1.wait(0.01)
    assert d1.ask(bytes.fromhex("2b0d 00 0000 6041 00 000000 02"))[-2:] == bytes([0x31, 0x06])
    assert d1.ask(bytes.fromhex("2b0d 01 0000 6064 00 000000 04 00000000")) == b"\xab\x02"
    assert d1.ask(bytes.fromhex("03 0000 0001")) == b"\x83\x01"


def test_the_az_runs_on_its_trigger_unless_stop_is_held():
    az = Bench("oriental-az")
    az.write(0x58, 0, 1, -3000, 10_000, 100_000, 100_000, 1000, form="i", then=0.1)
    az.write(0x7D, 0x20)
    az.write(0x66, 1, form="i", then=0.1)
    assert az.read(0xCC, "i") == 0
    az.write(0x7D, 0)
    az.write(0x66, 1, form="i", then=0.2)
    assert az.read(0x7F) & 0x2020 == 0x2000
    az.wait(0.3)
    assert (az.read(0xCC, "i"), az.read(0x7F) & 0x2020) == (-3000, 0x20)


def test_free_drops_the_load_of_an_az_and_stop_coff_does_not():
    az = Bench("oriental-az")
    az.write(0x1200, 4, form="i")
    az.write(0x18C, 1, form="i")
    az.write(0x7D, 1, then=0.1)
    assert (az.read(0x179) & 0x4000, az.motor.fallen) == (0, 0)
    az.write(0x7D, 0x40, then=1)
    assert az.motor.q == 50


@pytest.mark.parametrize(("model", "status"), [("leadshine", 0b1011), ("leadshine-el7", 0b1100)])
def test_a_leadshine_takes_servo_on_at_one_input_only(model, status):
    servo = Bench(model)
    servo.write(0x0405, 0x83)
    assert servo.read(0x0B05) & 0xF == status
    servo.write(0x6200, 1, 0, 4000, 600, 10, 10, 0, 0x10, then=0.2)
    assert servo.read(0x602C, "i") == (4000 if status & 2 else 0)
