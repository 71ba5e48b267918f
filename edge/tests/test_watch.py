"""`poseloop watch`, in a real browser, on a running simulated machine."""

import contextlib
import io
import re
import signal
import subprocess

import msgspec
import numpy as np
from PIL import Image

from browser import opened
from harness import Plant, until
from poseloop import Rig
from poseloop_edge.watch import panel
from support import POSELOOP


@contextlib.contextmanager
def watching(site):
    command = [*POSELOOP, "watch", "--site", site, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, re.search(r"http://127\.0\.0\.1:\d+/", process.stderr.readline())[0]
        finally:
            process.kill()


def platform_pixels(page):
    """(n, 2): the row and column of each pixel of the 3D view that has the platform's blue."""
    image = Image.open(io.BytesIO(page.screenshot(clip={"x": 0, "y": 0, "width": 500, "height": 600})))
    red, _, blue = np.moveaxis(np.asarray(image.convert("RGB"), int), -1, 0)
    return np.argwhere(blue > red + 80)


def test_the_page_follows_the_machine_through_a_fault(tmp_path):
    with (
        Plant(tmp_path, period_ms=20) as plant,
        watching(plant.site) as (watch, url),
        opened(url, 1000, 600) as page,
    ):
        page.wait_for_selector("#status:has-text('OK')")
        assert "1154.70" in page.inner_text("#strokes") and "20 ms" in page.inner_text("#timing")
        until(lambda: len(platform_pixels(page)) > 300)
        at_home = platform_pixels(page).mean(axis=0)
        assert plant.client.read().commander == 0 and not plant.sim.writes()

        plant.client.enable()
        plant.client.move([0, 0, 120, 0, 0, 0])
        page.wait_for_selector(r"#pose >> text=/^(120\.00|119\.99)\d mm/")
        until(lambda: platform_pixels(page).mean(axis=0)[0] < at_home[0] - 20)

        plant.sim.inject(2, "silent")
        page.wait_for_selector("#status:has-text('DRIVE_SILENT'):has-text('Actuator 3')")
        assert "120" not in page.inner_text("#pose")
        until(lambda: len(platform_pixels(page)) == 0)

        plant.sim.clear()
        plant.stop_runtime()
        page.wait_for_selector("#status:has-text('NO CONNECTION')")
        plant.start_runtime()
        page.wait_for_selector("#status:has-text('OK')")
        page.wait_for_selector("#expired", state="hidden")

        watch.send_signal(signal.SIGINT)
        assert watch.wait(30) == 0
        page.wait_for_selector("#expired", state="visible")


def test_names_stay_text():
    rig = msgspec.structs.replace(Rig.load("sg3"), name="<img src=x>")
    html = panel.no_reading(rig, "<script>")
    assert "&lt;img src=x&gt;" in html and "&lt;script&gt;" in html and "<img" not in html
