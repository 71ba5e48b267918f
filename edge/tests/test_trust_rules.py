"""The rules by which a count is judged, each at its edge. Expected values are worked out from the physics."""

import pytest

from poseloop import Status
from poseloop_edge.portable.decode import Report
from poseloop_edge.portable.drive_codes import FAULT, FROZEN, HOMED, JUMPED, STUCK
from poseloop_edge.portable.position import Position

MS = 1_000_000
NOISE = 40


class Leg:
    """At 10 ms, it can step 5000 counts, and change its step by 100. Noise adds 40 to either."""

    def __init__(self, absolute=False, reports_homed=True, refresh_ms=0, start=1_000_000, **corrections):
        self.report = Report()
        self.settings = {"counts_per_unit": 1000.0, "zero": 5.0, "wrap": 1 << 32, "centre": 0.0}
        self.settings |= {"absolute": absolute, "reports_homed": reports_homed, **corrections}
        self.settings["limits"] = [500_000, 1_000_000, NOISE, refresh_ms * MS]
        self.position = Position(self.report, self.settings)
        self.trust, self.count, self.ms = self.position.trust, start, 1000

    def read(self, *steps, ms=10, wait_ms=0, flags=HOMED, rebased=False):
        """Returns the status after the last step."""
        for step in steps:
            self.count, self.ms = self.count + step, self.ms + ms
            report = self.report
            report.status, report.raw, report.flags, report.rebased = Status.OK, self.count, flags, rebased
            report.sampled_ns, report.heard_ns = self.ms * MS, (self.ms + wait_ms) * MS
            self.position.update()
        return self.position.status

    def miss(self):
        self.report.status = Status.DRIVE_SILENT
        self.position.update()
        assert self.position.status == Status.DRIVE_SILENT


def accepted(prepare, near, far, **keys):
    """The step furthest toward `far` that is still OK."""
    while abs(far - near) > 1:
        middle = (near + far) // 2
        near, far = (middle, far) if prepare().read(middle, **keys) == Status.OK else (near, middle)
    return near


def moving(step, give=None, stirred=0.0, wait_ms=0, **keys):
    def prepare():
        leg = Leg(**keys)
        leg.read(0, step, wait_ms=wait_ms)
        if give is not None:
            leg.trust.give, leg.trust.stirred = give, stirred
        return leg

    return prepare


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("prepare", "keys", "least", "most"),
    [
        # a * t * (t + t_before) / 2, and the noise
        ((0,), {}, -140, 140),
        ((1000,), {}, 860, 1140),
        ((1000,), {"ms": 30}, 3000 - 600 - 80, 3000 + 600 + 80),
        ((0,), {"ms": 30}, -680, 680),
        ((10,), {"ms": 30}, 30 - 680, 30 + 680),
        # Led by us, it has only its give, and what its commands stirred. Noise is no speed.
        ((0, 25.0), {}, -65, 65),
        ((0, 500.0), {}, -140, 140),
        ((20, 25.0), {"ms": 30}, -65, 85),
        ((21, 25.0), {"ms": 30}, -42, 168),
        ((1000, 25.0, 2000.0), {}, 915, 1085),
        # Each reading may be from any time in its window, so that a span is 8 to 12 ms.
        ((820, 25.0, 0.0, 2), {"wait_ms": 2}, 489, 1305),
        ((0, None, 0.0, 2), {"wait_ms": 2}, -194, 194),
        ((4990,), {}, 4850, 5040),
    ],
)
def test_the_range_of_good_steps(sign, prepare, keys, least, most):
    leg, middle = moving(sign * prepare[0], *prepare[1:]), sign * ((least + most) // 2)
    assert sign * accepted(leg, middle, sign * 9000, **keys) == pytest.approx(most, abs=1)
    assert sign * accepted(leg, middle, -sign * 9000, **keys) == pytest.approx(least, abs=1)


@pytest.mark.parametrize(
    ("wait_ms", "ms", "least", "most"),
    [
        (0, 1, 755, 1245),  # it took 1 ms, as exactly as any other
        (1, 3, 585, 1805),  # 2 to 4 ms
        (1, 2, 495, 2465),  # 1 to 3 ms
        (2, 3, 638, 1485),  # 1 to 5 ms, and so the two steps together took 11 to 15
        (1, 1, 765, 1277),  # 0 to 2 ms, and together 10 to 12
    ],
)
def test_a_step_that_shows_no_speed_is_taken_with_the_one_before(wait_ms, ms, least, most):
    def prepare():
        leg = moving(1000, 25.0, wait_ms=wait_ms)()
        leg.read(100 * ms, ms=ms, wait_ms=wait_ms)
        return leg

    assert accepted(prepare, 1000, 9000, wait_ms=wait_ms) == pytest.approx(most, abs=1)
    assert accepted(prepare, 1000, 0, wait_ms=wait_ms) == pytest.approx(least, abs=1)


def test_an_old_register_widens_the_range_as_a_slow_reply_does():
    assert accepted(moving(820, 25.0, refresh_ms=2), 820, 9000) == 1305
    assert accepted(moving(820, 25.0, refresh_ms=2), 820, 0) == 489


@pytest.mark.parametrize(("step", "status"), [(5040, Status.OK), (5041, Status.IMPLAUSIBLE)])
def test_with_no_step_before_only_the_speed_is_judged(step, status):
    assert Leg().read(0, step) == status
    leg = Leg()
    leg.read(0, 0, wait_ms=10)  # the two may be from one instant
    assert leg.read(step) == (Status.OK if step == 5040 else Status.IMPLAUSIBLE)


@pytest.mark.parametrize(
    ("steps", "give", "flags", "suspect"),
    [
        ((500, 1000), None, HOMED, JUMPED),
        ((500, 0, 0), None, HOMED, FROZEN),
        ((0, 0, 1), None, HOMED, 0),
        ((0, 1), None, HOMED, 0),
        ((0, 0), 25.0, HOMED, 0),
        ((0, 0), None, HOMED | FAULT, 0),
        ((-140, -140), None, HOMED, 0),
        ((-141, -141), None, HOMED, JUMPED),
        ((0, 0, 1000), None, HOMED, JUMPED),
    ],
)
def test_a_short_step_is_a_stop_or_a_jump_as_the_next_shows(steps, give, flags, suspect):
    leg = moving(1000, give)()
    assert leg.read(steps[0]) == (Status.IMPLAUSIBLE if steps[0] < -140 else Status.NO_DATA)
    leg.read(*steps[1:], flags=flags)
    assert leg.trust.suspect == suspect


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("steps", "suspect"),
    [
        ((-100, 130), JUMPED),  # a jump of -230, at a steady speed
        ((-100, -100), 0),  # a bounce
        ((-100, -100, 100), 0),
        ((-1, 140), JUMPED),
    ],
)
def test_a_slow_count_that_turns_too_hard_twice_in_a_row_has_jumped_back(sign, steps, suspect):
    leg = moving(sign * 140)()
    assert leg.read(sign * steps[0]) == Status.NO_DATA
    leg.read(*(sign * step for step in steps[1:]))
    assert leg.trust.suspect == suspect


def test_a_rebound_that_stops_dead_has_turned_only_once():
    leg = moving(1000, 25.0, 50_000.0)()
    assert leg.read(-400) == Status.NO_DATA
    leg.trust.stirred = 0.0
    assert (leg.read(0), leg.trust.suspect) == (Status.NO_DATA, 0)


def test_a_hard_stop_with_a_rebound_is_no_jump():
    leg = moving(1000)()
    leg.read(300, -100, -50)
    assert not leg.trust.suspect


@pytest.mark.parametrize(("steps", "doubt"), [((6000,), JUMPED), ((2000,), JUMPED), ((0, 0), FROZEN)])
def test_one_doubt_never_ends_another(steps, doubt):
    leg = moving(1000)()
    leg.trust.suspect = STUCK
    leg.read(*steps)
    assert leg.trust.suspect == STUCK | doubt
    assert leg.trust.jumped == (doubt == JUMPED)


def test_a_doubt_lasts_until_homing_or_the_user_ends_it():
    leg = moving(0)()
    assert leg.read(1000, 0, 0, 0) == Status.IMPLAUSIBLE
    assert leg.read(0, flags=0) == Status.NOT_HOMED
    assert leg.read(0, flags=FAULT) == Status.DRIVE_FAULT
    assert leg.read(70_000, rebased=True) == Status.OK
    assert leg.position.value_at(0) == 5 + leg.count / 1000
    assert leg.read(3000, 3000) == Status.OK
    assert leg.read(4000) == Status.IMPLAUSIBLE
    leg.trust.vouch()
    assert leg.read(4000) == Status.OK


@pytest.mark.parametrize(("step", "left"), [(0, FROZEN), (1, 0)])
def test_a_homing_that_leaves_the_count_as_it_was_does_not_thaw_it(step, left):
    leg = moving(0)()
    leg.trust.suspect = JUMPED | FROZEN | STUCK
    leg.read(step, rebased=True)
    assert leg.trust.suspect == left


def test_a_drive_that_is_homing_may_move_as_it_likes():
    leg = moving(0)()
    leg.read(3000, 0, -3000, flags=0)
    assert not leg.trust.suspect


@pytest.mark.parametrize("absolute", [False, True])
def test_a_homed_bit_outranks_the_site_and_the_user(absolute):
    leg = Leg(absolute)
    assert leg.position.status == Status.NO_DATA
    assert leg.read(0, flags=0) == Status.NOT_HOMED
    leg.trust.vouch()
    assert not leg.trust.homed
    assert leg.read(0) == Status.OK
    leg.trust.vouch()
    assert leg.trust.homed


@pytest.mark.parametrize(
    ("absolute", "missed", "ms", "step", "status"),
    [
        (False, True, 101, 41, Status.NOT_HOMED),
        (False, True, 101, -41, Status.NOT_HOMED),
        (False, True, 101, 40, Status.OK),
        (False, True, 100, 41, Status.OK),
        (False, False, 101, 41, Status.OK),
        (True, True, 101, 41, Status.OK),
    ],
)
def test_a_drive_with_no_homed_bit_must_come_back_where_it_was(absolute, missed, ms, step, status):
    leg = Leg(absolute, reports_homed=False)
    assert leg.read(0, flags=0) == (Status.OK if absolute else Status.NOT_HOMED)
    leg.trust.vouch()
    leg.miss()
    leg.read(0, flags=0)
    if missed:
        leg.miss()
    assert leg.read(step, ms=ms, flags=0) == status


@pytest.mark.parametrize(
    ("last", "before", "count", "suspect"),
    [(123, -10, 2, JUMPED), (122, -10, 2, 0), (-123, 10, -2, JUMPED), (500, -10, 3, 0), (500, -10, -3, 0)],
)
def test_a_drive_that_comes_back_at_count_0_has_rebooted(last, before, count, suspect):
    leg = Leg(start=last - before)
    leg.read(0, before)
    leg.trust.suspect = STUCK
    leg.miss()
    leg.read(count - last, ms=5000)
    assert (leg.trust.suspect, leg.trust.homed) == (STUCK | suspect, True)


def test_a_new_scale_keeps_the_motion_and_values_lie_between_the_last_two_readings():
    leg = moving(1000)()
    assert [leg.position.value_at(ms * MS) for ms in (1010, 1018, 1020, 1030)] == pytest.approx(
        [1005, 1005.8, 1006, 1006]
    )
    leg.position.set_zero(7.0)
    assert leg.position.value_at(1015 * MS) == pytest.approx(1007.5)
    leg.position.fit(leg.settings | {"centre": 2**32 / 1000})
    assert leg.position.value_at(1015 * MS) == pytest.approx(1005.5 + 2**32 / 1000)
    assert leg.read(1000) == Status.OK


@pytest.mark.parametrize(("before", "step", "ms"), [(0, -65, 10), (0, 65, 3000), (1000, 935, 10)])
def test_the_edge_itself_is_good(before, step, ms):
    for beyond in (0, 1):
        leg = moving(before)()
        leg.trust.give = 25.0
        assert (leg.read(step + (beyond if step > before else -beyond), ms=ms) == Status.OK) != beyond


def test_nothing_is_compared_with_what_came_before_the_first_reading():
    leg = Leg()
    leg.trust.give = 25.0
    leg.read(0)
    assert (leg.position.value_at(0), leg.position.last_sampled_ns) == (1005, 0)
    assert leg.read(3000) == Status.OK


def test_a_screw_table_adds_its_error():
    leg = Leg(table=[[5.0, 2005.0], [0.0, 0.5]])
    leg.read(0)
    assert (leg.position.value_at(1010 * MS), leg.position.pose_doubt()) == pytest.approx((1005.25, 0))


def test_motion_narrows_the_backlash_and_a_miss_in_motion_widens_it():
    leg = Leg(backlash=[200.0, 0.002, False])
    position = leg.position
    leg.read(0, 0, 50)  # the load is from 100 counts behind to 50 ahead
    assert (position.value_at(1030 * MS), position.aligned_counts) == pytest.approx(
        (1005.025, 1_000_050), abs=1e-9
    )
    assert (position.value_at(1025 * MS), position.aligned_counts) == pytest.approx(
        (1005.0125, 1_000_025), abs=1e-9
    )
    leg.read(10)
    assert position.value_at(1035 * MS) == pytest.approx(1005.0275, abs=1e-9)
    leg.read(0)
    assert position.value_at(1050 * MS) == pytest.approx(1005.03, abs=1e-9)
    for step, doubt in ((0, 0.14), (10, 0.2)):
        leg.miss()
        leg.read(step)
        assert position.pose_doubt() == pytest.approx(doubt)


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize(("before", "back", "hidden"), [(20, 30, 50), (5, 1, 6), (4, 30, 0), (20, 0, 0)])
def test_a_turn_between_two_readings_may_have_pushed_the_load_further(way, before, back, hidden):
    leg = Leg(backlash=[200.0, 0.002, False])
    leg.read(*(way * step for step in (0, 100, 100, 100, before, -back)))
    assert leg.position.backlash.ahead == pytest.approx(way * (back + hidden / 2 - 100))
    assert leg.position.backlash.doubt() == pytest.approx(hidden / 2)
