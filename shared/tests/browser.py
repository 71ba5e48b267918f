"""A real browser for tests. It fails a page that throws, or that asks the network for anything."""

import contextlib

from playwright.sync_api import sync_playwright

from support import program

_FLAGS = [
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--use-angle=swiftshader",  # WebGL with no graphics card
    "--enable-unsafe-swiftshader",
]


@contextlib.contextmanager
def opened(url, width=1280, height=800):
    """The page at `url`, which may load only what lies under that address, or inside itself."""
    chromium = program("chromium", "Debian's chromium")
    problems = []

    def vet(route):
        if route.request.url.startswith((url, "data:", "blob:")):
            route.continue_()
        else:
            problems.append(f"asked for {route.request.url}")
            route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_FLAGS)
        try:
            page = browser.new_page(viewport={"width": width, "height": height})
            page.set_default_timeout(90_000)
            page.route("**/*", vet)
            page.on("pageerror", lambda error: problems.append(error.message))
            page.goto(url)
            yield page
        finally:
            browser.close()
    assert not problems, problems
