"""The HTML reports, in a real browser."""

import re
import time
from datetime import datetime

import msgspec
import numpy as np
import pytest

from as_built import as_built, noisy, save, visits
from browser import opened
from poseloop import PoseloopError, Rig
from poseloop_trainer.commands.calibrate import calibrate
from poseloop_trainer.commands.check import check
from poseloop_trainer.commands.train import train
from poseloop_trainer.report import HtmlReport, charts

MARKUP = "</title><img src=x onerror=alert(1)>\"'&amp; $\\frac$ ${x}"
CUT_OFF = """() => [...document.querySelectorAll("html, section, td")]
    .filter(box => box.scrollWidth > box.clientWidth + 1
        || box.tagName != "HTML" && box.scrollHeight > box.clientHeight + 1)
    .map(box => box.innerText.slice(0, 40))"""


def assert_complete(page):
    sizes = page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)")
    assert sizes and all(sizes)
    inked = (
        "canvas => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)"
    )
    assert page.eval_on_selector("canvas", inked)


def test_names_stay_text_and_the_rig_turns(tmp_path):
    rig = msgspec.structs.replace(Rig.load("sg3"), name=MARKUP)
    report = HtmlReport("Check", rig, poses={MARKUP: [100, 0, 1700, 2, 0, 9]})
    report.facts(MARKUP, {MARKUP: MARKUP})
    report.table("Table", [MARKUP], [[MARKUP]])
    report.table("Wide", ["", *"abcdef"], [["worst conditioned", *[-1.23456789e-5] * 6]])
    report.chart(MARKUP, charts.curves({MARKUP: [3, 2, 1]}, x=MARKUP, y=MARKUP, log=True))
    report.chart("Zeros and gaps", charts.histogram({"a": [0, 0], "b": [np.nan]}, x="error", log=True))
    report.chart("Iterations", charts.bars([0, 5, 9], x="iterations"))
    report.save(tmp_path / "report.html")

    with opened((tmp_path / "report.html").as_uri()) as page:
        assert page.title() == page.inner_text("h1") == f"Check: {MARKUP}"
        assert page.inner_text(".facts td") == page.inner_text("option >> nth=1") == MARKUP
        assert page.locator("img").count() == 5
        assert_complete(page)
        for media, width in (("print", 688), ("screen", 400), ("screen", 1100)):  # 688 is A4 less its margins
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(CUT_OFF) == []

        def picture():
            return page.eval_on_selector("canvas", "canvas => canvas.toDataURL()")

        at_home = picture()
        page.select_option("select", index=1)
        moved = picture()
        page.hover("canvas")
        page.mouse.down()
        page.mouse.move(200, 300, steps=3)
        assert len({at_home, moved, picture()}) == 3


def test_the_calibration_report_names_the_outlier(tmp_path):
    rng, name = np.random.default_rng(0), "nichub-cranks"
    poses, q = visits(as_built(Rig.load(name), 0.2, rng), 40, rng)
    poses[3, 0] += 2
    table = save(tmp_path / "<b>.csv", q, noisy(poses, 0.005, 0.005, rng))
    calibrate(name, str(table), report=tmp_path / "report.html")

    with opened((tmp_path / "report.html").as_uri()) as page:
        text = page.inner_text("main")
        assert "line 5: off by " in text and "<b>.csv" in text and "leg 6 shaft tilt 2" in text
        assert page.inner_text(".long td >> nth=0") == "5 (outlier)"
        assert page.inner_text("#verdict.good b") == "GOOD"
        assert abs(datetime.fromisoformat(page.inner_text("time")).timestamp() - time.time()) < 600
        assert_complete(page)


@pytest.mark.parametrize("command", [calibrate, check, train])
@pytest.mark.parametrize(("name", "cause"), [("rig.toml", "not valid TOML"), ("a.bundle", "is a bundle")])
def test_a_refusal_replaces_the_earlier_report(tmp_path, command, name, cause):
    (report := tmp_path / "report.html").write_text("The fitted rig is better.")
    (rig := tmp_path / name).write_text("<b>")
    options = {train: {"output": tmp_path / "b.bundle"}}.get(command, {})
    with pytest.raises(PoseloopError, match=cause):
        command(str(rig), *["measured.csv"] * (command is calibrate), report=report, **options)
    assert re.search(f'class="bad"><b>REFUSED</b> .*{cause}', report.read_text())
