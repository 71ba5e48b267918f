"""What a count may do, given what its drive was told. Each rule is tried at its edge, with figures worked by hand."""

import math

import pytest
from pytest import approx

from poseloop_edge.actuators.course import Course
from poseloop_edge.portable.drive_codes import CHANGED, FROZEN, JUMPED, STUCK
from test_trust_rules import NOISE, Leg

PERIOD = 1 / 64  # so that times add up exactly
GIVE, OWED, WINDOW = 250, 1000, 5
FADE = 1 - PERIOD / (0.1 + 6 * PERIOD)
STUCK_AFTER, OVERDUE_AFTER = 36, 5  # the first readings past 0.5 s and 0.02 s, and three periods


class Led:
    """A thousand counts to the millimetre. Unless `at` is None, it has rested there and been enabled."""

    def __init__(self, at=0, window=WINDOW, period=PERIOD, **settings):
        rules = Leg(**settings)
        rules.read(0)
        self.trust, self.now, self.period = rules.trust, 64.0, period
        self.course = Course(self.trust)
        self.course.fit(1000.0, period, window)
        if at is not None:
            self.read(at, at)
            self.course.hold(at)

    def read(self, *counts, periods=1, unconfirmed=False):
        """Returns the change of speed that the last reading was allowed, in counts a period."""
        for count in counts:
            self.now += periods * self.period
            self.course.expect(self.now)
            allowed, self.trust.unconfirmed = self.stirred(), unconfirmed
            self.course.observe(count, self.now)
        return allowed

    def follow(self, *targets, lag=0):
        for target in targets:
            self.course.aim(target)
            self.read(target - lag)
        self.trust.stirred = 0.0
        return self

    def stirred(self):
        return approx(self.trust.stirred * self.period / 1.5)

    def readings_until(self, condition, count):
        return next((n for n in range(1, 200) if self.read(count) is not None and condition()), None)

    def stuck(self):
        return bool(self.trust.suspect & STUCK)


def test_a_drive_that_we_have_not_enabled_owes_nothing():
    leg = Led(at=None)
    course = leg.course
    assert not (course.led or course.missed or course.overdue or course.stands() or course.homes_in_place())
    course.require_in_place(9000)
    assert leg.read(9000) == 0 and not course.stands()
    assert leg.read(9000) == 0 and course.stands()
    assert leg.read(*[9000] * 50) == 0 and course.stands()
    assert (leg.trust.give, leg.trust.suspect, course.overdue) == (math.inf, 0, False)
    assert math.isnan(course.behind())


@pytest.mark.parametrize("led", [False, True])
def test_the_smallest_jump(led):
    rules = Leg(refresh_ms=5)
    rules.read(0)
    course = Course(rules.trust)
    course.fit(2000.0, 0.025, WINDOW)
    assert course.smallest_jump(led) == approx(NOISE + (500 if led else 900))


def test_only_a_drive_that_we_lead_is_held_to_its_give():
    leg = Led(700)
    assert (leg.read(700), leg.trust.give, leg.course.behind()) == (0, GIVE, 0)
    for stays, give in ((True, GIVE), (False, math.inf), (True, math.inf)):
        leg.course.interrupt(stays)
        leg.read(700)
        assert leg.trust.give == give and math.isnan(leg.course.behind())


@pytest.mark.parametrize("sign", [1, -1])
def test_a_change_in_the_set_points_speed_is_allowed_and_fades(sign):
    leg = Led(500)
    leg.course.aim(500 + sign * 100)
    assert leg.course.behind() == 100
    assert leg.read(500 + sign * 100) == 100
    leg.course.aim(500 + sign * 230)
    assert leg.read(500 + sign * 230) == 100 * FADE
    leg.course.aim(500 + sign * 760)
    assert leg.read(500 + sign * 760) == 400
    leg.read(500 + sign * 760, periods=3)  # a gap fades it as one period does
    assert leg.stirred() == 530 * FADE


@pytest.mark.parametrize(("periods", "share"), [(1.125, 1 / 2.048), (0.875, 1 / 2.048), (2, 1), (0.5, 1)])
def test_a_reading_out_of_time_may_find_the_drive_a_step_further(periods, share):
    leg = Led().follow(800, 1600)
    leg.course.aim(1600 + 800 * periods)
    assert leg.read(1600 + 800 * periods, periods=periods) == 800 * max(periods, 1) * share


def test_a_set_point_that_comes_early_asks_for_at_most_twice_its_speed():
    leg = Led().follow(800, 1600)
    leg.course.aim(2400)
    assert leg.read(1650, periods=1 / 16) == 800 + 1600


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("period", "periods", "share"), [(1 / 64, 1, 0), (1 / 32, 1, 0.244), (1 / 32, 15 / 16, 0.244 + 1 / 2.048)]
)
def test_in_a_long_period_it_matters_when_the_register_was_refreshed(sign, period, periods, share):
    leg = Led(period=period, refresh_ms=2).follow(sign * 800, sign * 1600)
    target = sign * (1600 + 640 * periods)
    leg.course.aim(target)
    assert leg.read(target, periods=periods) == 160 + 640 * share


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("period", "periods", "lent"), [(1 / 32, 0.25, 800), (1 / 32, 0.5, 0), (1 / 32, 1, 0), (0.016, 0.25, 0)]
)
def test_soon_after_a_late_long_period_it_may_finish_its_step_at_once(sign, period, periods, lent):
    target = 5000 + sign * 300
    leg = Led(5000, period=period).follow(target, lag=sign * 200)
    assert leg.read(target, periods=periods) == 300 + lent / 1.5
    fade = period / (0.1 + 6 * period)
    assert leg.stirred() == 300 * (1 - periods * fade)
    leg.read(target + 100)
    assert leg.stirred() == 300 * (1 - periods * fade) * (1 - fade)


def test_after_a_miss_it_may_be_a_step_further_and_then_make_up_what_it_lost():
    leg = Led().follow(800, 1600, lag=100)
    leg.course.miss()
    leg.course.aim(2400)
    assert leg.read(1400) == 800
    assert (leg.stirred(), leg.course.missed) == (900, False)


@pytest.mark.parametrize(("step", "unconfirmed", "lag"), [(21, False, 779), (20, False, 0), (21, True, 0)])
def test_its_usual_lag_is_learnt_only_from_good_readings_in_motion(step, unconfirmed, lag):
    leg = Led()
    leg.course.aim(800)
    leg.read(step, unconfirmed=unconfirmed)
    leg.course.miss()
    leg.course.aim(1600)
    leg.read(-1000)
    assert leg.stirred() == 2600 - lag


@pytest.mark.parametrize("sign", [1, -1])
def test_one_that_stands_may_make_up_what_it_owes_and_its_lag_shrinks_with_it(sign):
    leg = Led().follow(sign * 800, sign * 800, lag=sign * 300)
    leg.read(sign * 500)
    leg.trust.stirred = 0.0
    leg.read(sign * 490, sign * 490)
    assert leg.stirred() == 10
    leg.read(sign * 510)  # the lag is now 290
    leg.trust.stirred = 0.0
    leg.read(sign * 495)
    assert leg.stirred() == 15


@pytest.mark.parametrize(
    ("counts", "target", "unconfirmed"),
    [((1310,), 1600, False), ((1500,), 1600, True), ((1300, 1300), 1000, False)],
)
def test_its_lag_outlasts_a_pause_a_doubtful_reading_and_an_equal_lead(counts, target, unconfirmed):
    leg = Led().follow(800, 1600, lag=300)
    leg.course.aim(target)
    leg.read(*counts, unconfirmed=unconfirmed)
    leg.course.miss()
    leg.read(target - 2300)
    assert leg.stirred() == 2000


def test_enabling_again_forgets_the_last_motion():
    leg = Led().follow(800, 1600, lag=300)
    leg.course.hold(1300)
    assert leg.read(1300) == 0
    leg.read(1290)
    assert leg.stirred() == 10


def test_a_reading_that_is_no_newer_changes_nothing():
    leg = Led()
    leg.course.aim(5000)
    for periods in (0, -1):
        assert leg.read(3000, periods=periods) == 0 and leg.course.behind() == 5000


@pytest.mark.parametrize(("doubt", "allowed"), [(JUMPED, 0), (STUCK, 9000)])
def test_a_jump_is_not_allowed_for_as_a_speed(doubt, allowed):
    leg = Led()
    leg.trust.suspect = doubt
    leg.course.miss()
    leg.read(9000)
    assert leg.stirred() == allowed
    leg.course.interrupt(True)
    assert leg.stirred() == allowed


def test_an_interrupted_drive_may_stop_at_once():
    leg = Led().follow(300, 900)
    leg.course.interrupt(True)
    assert leg.stirred() == 600
    fresh = Led(at=None)
    fresh.course.interrupt(True)
    fresh.read(9000)  # one reading shows no speed
    fresh.course.interrupt(True)
    assert fresh.stirred() == 0


@pytest.mark.parametrize(
    ("speed", "periods", "allowed"), [(6400, 1, 10), (6400, 0.5, 10), (6400, 3, 30), (320, 1, 5)]
)
def test_a_hop_may_change_speed_by_its_own_ramp(speed, periods, allowed):
    leg = Led()
    leg.course.hop(500, speed, 10 * 64**2)
    assert leg.read(100, periods=periods) == allowed and math.isnan(leg.course.behind())


@pytest.mark.parametrize(("end", "over"), [(505, True), (495, True), (506, False), (494, False)])
def test_a_hop_is_over_once_it_stands_in_its_window(end, over):
    leg = Led().follow(50)
    leg.course.hop(500, 6400, 64**2)
    leg.read(end, end)
    assert math.isnan(leg.course.behind())
    leg.read(end)
    leg.trust.stirred = 0.0
    assert (leg.course.behind() == WINDOW, leg.read(end)) == (over, 0 if over else 1)


def test_a_hop_that_is_held_up_may_go_on_at_full_speed():
    leg = Led()
    leg.course.hop(50_000, 6400, 32)
    leg.read(*[0] * 6)
    assert leg.stirred() == FADE / 128
    leg.read(0)
    assert leg.stirred() == 100
    leg.trust.stirred = 0.0
    leg.read(30)
    assert leg.stirred() == FADE / 128


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("window", "target", "owes"), [(5, 1001, True), (5, 1000, False), (2000, 2000, False)]
)
def test_a_count_that_stands_far_from_its_set_point_is_withheld_and_then_doubted(sign, window, target, owes):
    leg = Led(7000, window)
    leg.course.aim(7000 + sign * target)
    assert leg.readings_until(lambda: leg.course.overdue, 7000 + NOISE * -sign * owes) == (
        OVERDUE_AFTER if owes else None
    )
    assert leg.readings_until(leg.stuck, 7000) == (STUCK_AFTER - OVERDUE_AFTER if owes else None)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_count_that_creeps_is_following(sign):
    leg = Led()
    leg.course.aim(90_000)
    leg.read(*(sign * (NOISE + 1) * (n // 4) for n in range(80)))
    assert not (leg.stuck() or leg.course.overdue)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_count_that_stops_dead_is_withheld_as_soon_as_it_owes_and_until_it_moves(sign):
    leg = Led()

    def overdue(target, count, **keys):
        leg.course.aim(sign * target)
        leg.read(sign * count, **keys)
        return leg.course.overdue

    assert not overdue(2000, 0)
    assert not overdue(2000, 1000, unconfirmed=True)
    assert [overdue(2001, 1000), overdue(3000, 1000), overdue(3000, 1001)] == [True, True, False]
    for short, remembered in ((WINDOW, False), (WINDOW + 1, True)):
        assert not overdue(3000, 3000 - short, unconfirmed=True)
        assert overdue(5000, 3000 - short) == remembered


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("stood", "step", "then", "jumped"),
    [
        (OVERDUE_AFTER, GIVE + 1, 0, True),
        (OVERDUE_AFTER, 4999 - OWED, 0, True),
        (OVERDUE_AFTER, GIVE, 0, False),
        (OVERDUE_AFTER, 5000 - OWED, 0, False),
        (OVERDUE_AFTER, GIVE + 1, 1, False),
        (OVERDUE_AFTER - 1, GIVE + 1, 0, False),
    ],
)
def test_a_jammed_count_that_moves_and_stands_again_has_jumped(sign, stood, step, then, jumped):
    leg = Led()
    leg.course.aim(sign * 5000)
    leg.trust.suspect = FROZEN
    leg.read(*[0] * stood, sign * step, sign * (step + then))
    assert leg.trust.suspect == FROZEN | JUMPED * jumped


@pytest.mark.parametrize(("readings", "doubted"), [(OVERDUE_AFTER - 1, False), (OVERDUE_AFTER, True)])
def test_one_that_is_overdue_when_it_is_interrupted_is_doubted(readings, doubted):
    leg = Led()
    leg.course.aim(5000)
    leg.read(*[0] * readings)
    leg.course.interrupt(True)
    assert leg.stuck() == doubted
    leg.trust.suspect = 0
    leg.course.interrupt(True)
    assert not leg.stuck()


@pytest.mark.parametrize(
    ("speed", "acceleration", "readings"),
    [(64_000, 1e9, STUCK_AFTER), (1280, 1e9, 101), (64_000, 4096, 64)],
)
@pytest.mark.parametrize("waits", [0, 50])
def test_a_hop_is_stuck_only_once_half_its_speed_would_have_shown(speed, acceleration, readings, waits):
    leg = Led()
    leg.course.hop(50_000, speed, acceleration)
    for _ in range(waits):
        leg.read(0)
        leg.course.wait_for_start()
    assert leg.readings_until(leg.stuck, 0) == readings


def test_an_interrupted_hop_is_over():
    leg = Led()
    leg.course.hop(50_000, 6400, 1e9)
    leg.course.interrupt(True)
    assert leg.read(0) == 0


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("moved", "short", "cleared"),
    [(41, 5, True), (41, -5, True), (40, 0, False), (99, 6, False), (99, -6, False)],
)
@pytest.mark.parametrize("enabled_again", [False, True])
def test_the_doubt_ends_once_it_has_moved_and_arrived(sign, moved, short, cleared, enabled_again):
    leg = Led(7000)
    leg.read(9000)
    leg.trust.suspect = JUMPED
    leg.course.doubt()
    start = 8000 if enabled_again else 9000
    if enabled_again:
        leg.course.hold(start)
    leg.course.aim(start + sign * moved + short)
    leg.read(start + sign * moved)
    assert leg.trust.suspect == JUMPED | (0 if cleared else STUCK)


@pytest.mark.parametrize(("count", "frozen"), [(41, FROZEN), (-41, FROZEN), (40, 0)])
def test_a_count_that_homing_leaves_as_it_was_is_frozen_unless_at_0(count, frozen):
    leg = Led(count)
    leg.trust.suspect = JUMPED
    leg.course.home()
    leg.read(count)
    assert (leg.trust.suspect, leg.course.homes_in_place()) == (JUMPED | frozen, bool(frozen))
    leg.read(count + 1, count)
    leg.trust.suspect = 0
    leg.course.require_homing_seen()
    assert not leg.trust.suspect


def told(*targets):
    leg = Led(7000)
    for target in targets:
        leg.course.aim(target)
    return leg


def recalled():
    leg = Led(at=None)
    leg.course.recall(7000, False)
    return leg


def under_way():
    """At 640 counts a second, and with its set-point ahead."""
    leg = told(1000)
    leg.course.aim(6000)
    leg.read(6990)
    return leg


@pytest.mark.parametrize(
    ("prepare", "low", "high"),
    [
        (told, 7000, 7000),
        (recalled, 7000, 7000),
        (lambda: told(9000, 6000, 8000), 6000, 9000),
        (under_way, 6000 - 64, 6990 + 64),
    ],
)
def test_one_that_was_away_can_only_be_where_it_was_sent_or_has_braked(prepare, low, high):
    margin = GIVE + NOISE
    for count, changed in (
        (low - margin, 0),
        (high + margin, 0),
        (low - margin - 1, 1),
        (high + margin + 1, 1),
    ):
        leg = prepare()
        leg.trust.suspect = JUMPED
        leg.course.require_in_place(count)
        assert leg.trust.suspect == JUMPED | CHANGED * changed


SLACK = 4 * WINDOW


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("sent", "stranded"), [(SLACK, False), (SLACK + 1, True)])
def test_it_is_stranded_from_when_it_is_sent_on_until_its_count_changes(sign, sent, stranded):
    leg = Led(7000)
    assert not leg.course.stranded
    leg.course.aim(7000 + sign * sent)
    leg.read(7000)
    assert (leg.course.stranded, leg.course.overdue) == (stranded, False)
    leg.course.interrupt(True)
    leg.read(7000)
    assert (leg.course.stranded, leg.course.overdue) == (stranded, stranded)
    leg.read(7001)
    assert not (leg.course.stranded or leg.course.overdue)


@pytest.mark.parametrize(
    ("target", "count", "then", "stranded"),
    [
        (7100, 7001, 7100, True),  # it stopped on its way
        (7100, 7001, 7001 + SLACK, False),  # and its target came back to it
        (7000, 7100, 7000 - SLACK, False),  # it was pushed
        (7000, 7100, 6999 - SLACK, True),  # and then sent on
        (7000, 7100, 7100 + SLACK, False),  # but not far
        (7020, 7021, 7021 - SLACK - 1, False),  # it overshot by a count
        (7100, 7099, 7000, True),  # it followed, and was sent back
    ],
)
def test_a_count_owes_no_change_for_having_been_pushed_off_its_target(target, count, then, stranded):
    leg = Led(7000)
    leg.course.aim(target)
    leg.read(count, count)
    leg.course.aim(then)
    leg.read(count)
    assert leg.course.stranded == stranded


@pytest.mark.parametrize(("counts", "stranded"), [((0, 0), True), ((0, 1), False)])
def test_a_hop_is_stranded_only_if_it_is_doubted_while_its_count_stands(counts, stranded):
    leg = Led()
    leg.course.hop(50_000, 6400, 1e9)
    leg.read(*counts)
    assert not leg.course.stranded
    leg.course.doubt()
    leg.read(counts[-1])
    assert leg.course.stranded == stranded


@pytest.mark.parametrize(("off", "stays"), [(NOISE, True), (NOISE + 1, False), (-NOISE - 1, False)])
def test_one_that_an_earlier_run_left_stranded_stays_so_at_the_same_count(off, stays):
    leg = Led(at=None)
    leg.course.recall(7000, True)
    assert leg.course.overdue
    leg.read(7000 + off)
    assert leg.course.stranded == stays


@pytest.mark.parametrize(
    ("before", "stranded"),
    [
        (lambda leg: None, True),
        (lambda leg: leg.read(7001), False),
        (lambda leg: leg.course.hold(7000), False),
        (lambda leg: leg.course.confirm(), False),
        (lambda leg: leg.course.miss(), False),
    ],
)
def test_one_that_says_it_moves_is_stranded_if_its_count_has_stood_since_the_start(before, stranded):
    leg = Led(at=None)
    leg.course.recall(6000, False)
    leg.read(7000)
    before(leg)
    for _ in range(OVERDUE_AFTER - 1):
        leg.course.hear_moving()
    assert not leg.course.stranded
    leg.course.hear_moving()
    assert leg.course.stranded == stranded


def test_a_confirmed_reading_ends_only_the_doubts_about_following():
    leg = Led(7000)
    leg.course.home()
    leg.course.doubt()
    leg.trust.suspect |= JUMPED
    leg.course.confirm()
    assert (leg.trust.suspect, leg.course.stranded, leg.course.homes_in_place()) == (JUMPED, False, False)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("more", "readings"), [(0, 10), (1, 1)])
def test_a_count_that_stands_while_its_drive_searches_for_home_is_frozen(sign, more, readings):
    """Ten readings are the first past 0.1 s and three periods. From speed, it cannot have stopped so soon."""
    leg = Led(at=None)
    count = 9000 + sign * (leg.course.smallest_jump(False) + more)
    leg.course.fit(100.0, PERIOD, WINDOW)  # what a drive that we lead may give plays no part
    leg.read(9000, count, count + 1)
    leg.course.search()
    assert not leg.trust.suspect
    assert (
        leg.readings_until(lambda: leg.course.search() or leg.trust.suspect == FROZEN, count + 1) == readings
    )


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("counts", "leapt"),
    [
        ([NOISE], False),
        ([NOISE + 1], True),
        ([200, 400 + NOISE + GIVE], False),  # from its course, by its give
        ([200, 401 + NOISE + GIVE], True),
        ([5000, 10_000], True),  # two jumps alike
        ([5000, 10_000, 15_000], False),  # a steady speed
        ([5000, -NOISE], False),  # back to where it has been
        ([5000, -NOISE - 1], True),
        ([5000, 100, 5000], False),
        ([5000, 5000, 5000, 100], True),  # but not since it stood
    ],
)
def test_a_count_leaps_if_it_breaks_away_to_where_it_has_not_been(sign, counts, leapt):
    leg = Led(7000, period=2 * PERIOD)
    leg.read(7000, *(7000 + sign * count for count in counts[:-1]))
    leg.read(7000 + sign * counts[-1])
    assert leg.course.leapt == leapt


@pytest.mark.parametrize("sign", [1, -1])
def test_a_first_reading_is_no_leap_and_a_second_may_be(sign):
    leg = Led(None)
    assert not leg.course.leapt
    leg.read(7000)
    assert not leg.course.leapt
    leg.read(7000 + sign * 5000)
    assert leg.course.leapt


def held_up(sign):
    """It has stood at 0, with its set-point 5 mm away, until it is overdue."""
    leg = Led()
    leg.course.aim(sign * 5000)
    leg.readings_until(lambda: leg.course.overdue, 0)
    return leg


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("count", "jumped", "overdue"),
    [
        (-NOISE - GIVE - 1, True, True),
        (-NOISE - GIVE, False, True),
        (GIVE, False, False),
        (GIVE + 1, False, True),
        (5000 - OWED - 1, False, True),
        (5000 - OWED, False, False),
        (5000 + NOISE + GIVE, False, False),
        (5001 + NOISE + GIVE, True, True),
    ],
)
def test_an_overdue_count_may_leap_only_toward_its_set_point(sign, count, jumped, overdue):
    leg = held_up(sign)
    leg.read(sign * count)
    assert (leg.trust.suspect == JUMPED, leg.trust.jumped, leg.course.overdue) == (jumped, jumped, overdue)


@pytest.mark.parametrize(("then", "jumped"), [(2000, True), (2001, False), (3000, False)])
def test_a_count_that_leaps_part_of_the_way_gives_no_pose_until_it_goes_on(then, jumped):
    leg = held_up(1)
    leg.read(2000, then)
    assert (leg.trust.suspect == JUMPED, leg.course.overdue) == (jumped, jumped)


@pytest.mark.parametrize(("before", "target", "jumped"), [(0, 800, True), (100, 800, False), (0, None, True)])
def test_a_count_that_stands_a_little_behind_may_not_leap_the_other_way(before, target, jumped):
    leg = Led()
    leg.course.aim(target) if target else leg.course.interrupt(True)
    leg.read(0, before, before - NOISE - GIVE - 1)
    assert (leg.trust.suspect == JUMPED) == jumped


def test_an_overdue_count_may_not_leap_the_other_way_across_a_missed_reading():
    leg = held_up(1)
    leg.course.miss()
    leg.read(-2000)
    assert leg.trust.suspect == JUMPED


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("count", "jumped"),
    [
        (-NOISE - GIVE - 1, True),
        (-NOISE - GIVE, False),
        (5000 + NOISE + GIVE, False),
        (5001 + NOISE + GIVE, True),
    ],
)
def test_a_count_that_has_just_been_halted_may_leap_only_toward_the_target_that_it_had(sign, count, jumped):
    leg = held_up(sign)
    leg.course.interrupt(True)
    leg.read(0, 0, 0, sign * count)
    assert (bool(leg.trust.suspect & JUMPED), leg.course.overdue) == (jumped, jumped)


def test_a_count_that_has_lost_its_torque_may_sink_either_way():
    leg = held_up(1)
    leg.course.interrupt(False)
    leg.read(-900)
    assert not leg.trust.suspect & JUMPED


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("counts", "readings"), [([5000], 2), ([5000 - GIVE], 2), ([5000 - GIVE - 1], 4), ([4000, 4100, 4200], 4)]
)
def test_a_count_that_keeps_pace_again_is_allowed_only_what_its_commands_call_for(sign, counts, readings):
    leg = Led().follow(sign * -5)
    for target in range(1, 6):
        leg.course.aim(sign * (1000 * target - 5))
        leg.read(sign * -5)
    leg.course.aim(sign * 5000)
    leg.read(sign * -5)
    leg.read(*[sign * count for count in counts])
    assert leg.readings_until(lambda: leg.trust.stirred * PERIOD / 1.5 < 1000, sign * 5000) == readings
    assert leg.stirred() == 995 * FADE ** (1 + len(counts) + readings)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("missed", "allowed"), [(False, 800 * FADE**7), (True, 1600 * FADE**4)])
def test_keeping_pace_ends_the_allowance_for_standing_but_not_that_for_a_lost_cycle(sign, missed, allowed):
    leg = Led()
    for n, count in enumerate([400, 400, 400, 2800, 3600, 4400, 5200], 1):
        if missed and n == 3:
            leg.course.miss()
        leg.course.aim(sign * 800 * n)
        leg.read(sign * count)
    assert leg.stirred() == allowed


def test_a_new_target_replaces_the_one_that_a_halt_took_away():
    leg = held_up(1)
    leg.course.interrupt(True)
    leg.course.hold(0)
    leg.read(0, 3000)
    assert leg.trust.suspect & JUMPED


@pytest.mark.parametrize(("led", "readings"), [(True, 5), (False, 1)])
def test_a_count_that_stands_after_its_motion_has_nothing_to_make_up(led, readings):
    leg = held_up(1)
    leg.course.interrupt(led)
    assert leg.readings_until(lambda: leg.trust.stirred == 0, 0) == readings


@pytest.mark.parametrize(
    ("target", "steps", "led", "stranded"),
    [
        (90_000, [2000] * 4, True, True),
        (90_000, [2000] * 3, True, False),  # its halt
        (90_000, [2000] * 4, False, False),  # it may be another master's by now
        (90_000, [2000, 2000, NOISE + 977, 9], True, True),
        (90_000, [2000, 2000, NOISE + 976, 9], True, False),  # it braked
        (90_000, [2000, 2000, 0, 0], True, False),
        (8000 + OWED, [2000] * 4, True, False),  # it arrived
        (8001 + OWED, [2000] * 4, True, True),
    ],
)
def test_a_count_that_runs_on_after_a_halt_and_stops_dead_may_be_frozen(target, steps, led, stranded):
    leg = Led(period=2 * PERIOD)
    leg.course.aim(target)
    leg.course.interrupt(led)
    count = 0
    for step in [*steps, 0]:
        leg.course.interrupt(led)
        leg.read(count := count + step)
    assert leg.course.stranded == stranded
