"""Which saved state belongs to which drive, decided from the files alone."""

import os
import shutil
import tomllib

import pytest
from msgspec.structs import replace

from poseloop.errors import InputError
from poseloop_edge.actuators.settings import Reference
from poseloop_edge.portable.drive_codes import ASTRAY, CHANGED, FORGOTTEN, FROZEN, JUMPED, STRANDED, STUCK
from poseloop_edge.references import References, add_doubts, mark_outdated
from poseloop_edge.site import Site
from support import DATA

OLD = DATA / "format-1" / "site.toml"
NONE = Reference()
ZEROED = Reference(zero=1000 / 3, count=-7)
SAVED = (NONE, ZEROED, Reference(doubts=JUMPED), Reference(count=5, holding=True), NONE, NONE)


@pytest.fixture
def site(tmp_path):
    return Site.load(shutil.copy(OLD, tmp_path))


def edited(site, **by_actuator):
    return replace(
        site, drives=tuple(replace(d, **by_actuator.get(f"a{n}", {})) for n, d in enumerate(site.drives, 1))
    )


def renamed(site, name="new.toml"):
    return replace(site, path=site.path.rename(site.path.with_name(name)))


def doubts(saved):
    return [each.doubts for each in saved.each]


def test_format_1_opens():
    saved = References.load(Site.load(OLD))
    assert saved.revision == 0
    assert saved.each == (NONE, Reference(1155.25), NONE, NONE, Reference(doubts=JUMPED), NONE)
    assert [drive.zero for drive in saved.drives(Site.load(OLD))] == [1154.708, 1155.25, *[1154.708] * 4]


def test_format_2_opens(site):
    site.state_dir.mkdir()
    shutil.copy(DATA / "format-2" / "references.toml", site.state_dir)
    assert References.load(site).each == SAVED


def test_all_is_saved_exactly(site):
    assert References.resume(site).each == (NONE,) * 6
    assert (References.resume(site).complete, References.resume(site).revision) == (True, 0)
    every = Reference(
        1e-7, JUMPED | FROZEN | STUCK | CHANGED | FORGOTTEN | ASTRAY | STRANDED, None, True, True, 0
    )
    References((every, *SAVED[1:]), revision=8).save(site)
    saved = References.resume(site)
    assert (saved.each, saved.revision, saved.complete) == ((every, *SAVED[1:]), 8, True)
    file = tomllib.loads((site.state_dir / "references.toml").read_text())
    assert (file["format"], file["drives"][4].keys()) == (2, {"actuator", "address"})


@pytest.mark.parametrize("keys", [{"zero": 1150.0}, {"counts_per_unit": -1000.0}])
@pytest.mark.parametrize("old", [False, True])
def test_a_saved_zero_never_silently_overrides_an_edit(site, keys, old):
    shutil.copytree(OLD.with_suffix(".state"), site.state_dir) if old else References(SAVED).save(site)
    References.load(edited(site, a3=keys))
    with pytest.raises(InputError, match="actuator 2 was zeroed when"):
        References.load(edited(site, a2=keys))


def test_a_zero_that_the_site_has_taken_over_is_the_sites(site):
    References(SAVED).save(site)
    assert References.load(edited(site, a2={"zero": ZEROED.zero})).each[1] == Reference(count=-7)


def test_state_follows_the_address_and_a_zero_on_another_leg_is_doubted(site):
    References(SAVED).save(site)
    two, three = site.drives[1].link, site.drives[2].link
    moved = Reference(ZEROED.zero, CHANGED, -7)
    assert References.load(edited(site, a2={"link": three}, a3={"link": two})).each[1:3] == (SAVED[2], moved)
    other_scale = edited(site, a2={"link": three}, a3={"link": two, "zero": 5.0})
    assert References.load(other_scale).each[2] == Reference(None, CHANGED, -7)
    assert References.load(edited(site, a2={"unit": 9}, a3={"link": two})).each[1:3] == (NONE, moved)


@pytest.mark.parametrize(("identity", "doubt"), [(-1, CHANGED), (0, 0)])
@pytest.mark.parametrize(
    "keys", [{"unit": 9}, {"link": "tcp://10.0.0.2"}, {"link": "rtu:///dev/x?baud=9600"}]
)
def test_a_drive_at_a_new_address_is_doubted_unless_it_can_name_itself(site, keys, identity, doubt):
    References((NONE, Reference(2.0, identity=identity), *SAVED[2:])).save(site)
    saved = References.load(edited(site, a2=keys, a3=keys | {"unit": 8}))
    assert saved.each[1:3] == (Reference(2.0, doubt, identity=identity), SAVED[2])


def test_the_latest_save_of_these_drives_wins_and_brings_its_frames(site):
    References((ZEROED,) * 6, revision=1).save(site)
    other = replace(site, path=site.path.with_name("a.toml"))
    References(SAVED, revision=2).save(other)
    (other.state_dir / "frames.toml").write_text("theirs")
    stranger = edited(
        replace(site, path=site.path.with_name("b.toml")), **{f"a{n}": {"unit": 7} for n in range(7)}
    )
    References((ZEROED,) * 6, revision=3).save(stranger)
    (site.folder / "broken").mkdir()
    (site.folder / "broken" / "references.toml").write_text("?")
    own = (site.state_dir / "references.toml").read_text()
    saved = References.resume(site)
    assert (saved.each, saved.revision, saved.source) == (SAVED, 3, other.state_dir)
    assert (site.state_dir / "frames.toml").read_text() == "theirs"
    assert (site.state_dir / "references.toml").read_text() == own


def test_what_a_vanished_site_saved_with_no_address_is_doubted(site):
    shutil.copytree(OLD.with_suffix(".state"), site.state_dir)
    assert doubts(References.load(replace(site, path=site.path.with_name("new.toml")))) == [0] * 6
    new = renamed(site)
    assert doubts(References.load(new)) == [0, FORGOTTEN, 0, 0, FORGOTTEN, 0]
    site.state_dir.rename(site.folder / "backup")
    assert doubts(References.load(new)) == [0] * 6


@pytest.mark.parametrize(("rig", "doubt"), [("ybt6-250", FORGOTTEN), ("another", 0)])
def test_a_site_with_a_new_name_and_all_new_addresses_is_doubted(site, rig, doubt):
    References(SAVED).save(replace(site, rig=rig))
    new = edited(renamed(site), **{f"a{n}": {"unit": 7} for n in range(7)})
    assert doubts(References.load(new)) == [0, doubt, doubt, 0, 0, 0]
    References((NONE,) * 6, revision=1).save(new)
    assert doubts(References.load(new)) == [0] * 6


@pytest.mark.parametrize("ever_saved", [False, True])
def test_an_outdated_file_is_doubted_until_the_next_save(site, ever_saved):
    References.resume(site)
    if ever_saved:
        References(SAVED).save(site)
        site = renamed(site)
    for _ in range(2):
        mark_outdated(replace(site, path=site.path.with_name("site.toml")))
    saved = References.resume(site)
    assert not saved.complete
    assert saved.each == tuple(each.doubted(FORGOTTEN) for each in (SAVED if ever_saved else (NONE,) * 6))
    References(SAVED, revision=1).save(site)
    assert References.load(site).each == SAVED
    assert [path.name for path in site.state_dir.iterdir()] == ["references.toml"]


def test_doubts_are_added_to_the_file_and_outdate_one_that_cannot_take_them(site):
    References(SAVED, revision=4).save(site)
    for _ in range(2):
        add_doubts(site, [FROZEN, 0, STUCK, 0, 0, 0])
        saved = References.load(site)
        assert (doubts(saved), saved.revision) == ([FROZEN, 0, JUMPED | STUCK, 0, 0, 0], 5)
    with pytest.raises(ValueError, match="longer"):
        add_doubts(site, [0] * 7)
    (site.state_dir / "references.toml").write_text("[")
    add_doubts(site, [0] * 6)
    assert not (site.state_dir / "references.toml").exists()


@pytest.mark.parametrize("can_save", [False, True])
def test_a_drive_that_was_stranded_at_the_last_is_known_to_be_at_no_count(site, can_save):
    References(SAVED).save(site)
    (add_doubts if can_save else mark_outdated)(site, [STUCK, 0, 0, STRANDED, 0, 0])
    site = renamed(site)
    saved = References.resume(site)
    assert [each & STRANDED for each in doubts(saved)] == [0, 0, 0, STRANDED, 0, 0]
    assert (saved.each[3].count, saved.each[3].moving, saved.each[1].count) == (None, True, -7)
    mark_outdated(site, [STRANDED])
    References(SAVED, revision=9).save(site)
    assert References.load(site).each == SAVED


def test_only_a_zero_can_be_rough(site):
    References((Reference(1.0, rough=True),) * 6).save(site)
    saved = References.load(edited(site, a2={"zero": 1.0}))
    assert [each.rough for each in saved.each[:2]] == [True, False]


def test_a_folder_that_cannot_be_written_may_have_forgotten(site, monkeypatch):
    site.state_dir.write_text("a file")
    site.state_dir.chmod(0o777)
    assert doubts(References.resume(site)) == [FORGOTTEN] * 6
    mark_outdated(site)
    with pytest.raises(InputError, match="cannot write"):
        References(SAVED).save(site)
    site.state_dir.unlink()
    References(SAVED).save(site)
    monkeypatch.setattr(os, "access", lambda *_: False)
    saved = References.resume(site)
    assert (saved.each[1], saved.complete) == (ZEROED.doubted(FORGOTTEN), False)


def test_a_disk_that_was_full_from_the_first_is_doubted_under_either_name(site):
    References(SAVED, revision=1).save(site)
    new = renamed(site)
    References.resume(new)
    mark_outdated(new)
    assert all(doubt & FORGOTTEN for doubt in doubts(References.load(new)))
    shutil.rmtree(site.state_dir)
    assert doubts(References.load(renamed(new, "third.toml"))) == [FORGOTTEN] * 6


def test_a_state_folder_may_lie_deep_and_a_newer_file_in_it_is_refused(site):
    assert References.resume(replace(site, state="a/b")).complete
    deep = replace(site, state="c/d")
    References(SAVED).save(deep)
    saved = References.load(deep)
    assert (saved.each, saved.revision, References(SAVED).complete) == (SAVED, 0, True)
    (deep.state_dir / "references.toml").write_text("format = 3")
    with pytest.raises(InputError, match="upgrade poseloop"):
        References.load(deep)


def test_frames_that_cannot_be_taken_over_are_not_dropped_in_silence(site):
    References(SAVED).save(site)
    (site.state_dir / "frames.toml").mkdir()
    new = renamed(site)
    with pytest.raises(InputError, match="cannot take over"):
        References.resume(new)
    new.state_dir.rmdir()
    new.state_dir.write_text("a file")
    assert not References.resume(new).complete


def test_a_misspelt_profile_is_named_with_its_drive(site):
    with pytest.raises(InputError, match=r"site\.toml: drives #3: profile 'genric'"):
        References.load(edited(site, a3={"profile": "genric"}))


@pytest.mark.parametrize(("ours_s", "kept"), [(9, "theirs"), (10, "ours"), (11, "ours")])
def test_only_newer_frames_are_taken_over(site, ours_s, kept):
    other = replace(site, path=site.path.with_name("a.toml"))
    References(SAVED).save(other)
    site.state_dir.mkdir()
    for owner, text, at_s in ((site, "ours", ours_s), (other, "theirs", 10)):
        (owner.state_dir / "frames.toml").write_text(text)
        os.utime(owner.state_dir / "frames.toml", (at_s, at_s))
    References.resume(site)
    assert (site.state_dir / "frames.toml").read_text() == kept


def test_a_saved_zero_goes_with_the_corrections_that_it_was_made_with(site):
    slack = edited(site, a2={"backlash": 0.1})
    zeroed = Reference(zero=1155.0, corrections="backlash 0.1")
    References((NONE, zeroed, *SAVED[2:])).save(slack)
    assert References.load(edited(slack, a3={"backlash": 0.2})).each[1] == zeroed
    with pytest.raises(InputError, match="actuator 2 was zeroed with another backlash"):
        References.load(site)
    assert doubts(References.load(edited(site, a2={"link": "tcp://127.0.0.1:5999"})))[1] == CHANGED
    with pytest.raises(InputError, match=r"site\.toml: drives #2: .*gone\.csv"):
        References.load(edited(slack, a2={"correction": "gone.csv"}))


def test_an_emptied_file_has_lost_what_it_held(site):
    References(SAVED).save(site)
    (site.state_dir / "references.toml").write_bytes(b"")
    assert doubts(References.load(site)) == [FORGOTTEN] * 6
