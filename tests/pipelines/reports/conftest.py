import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.conftest import require

OFF_THE_NETWORK = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    """Not for the session, since Playwright's event loop would stay in the way of other tests."""
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    require(program, "Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFF_THE_NETWORK)


@pytest.fixture(scope="module")
def tab(browser):
    page = browser.new_page(offline=True)
    page.events = []
    page.on("request", lambda request: page.events.append(request.url))
    page.on("console", lambda message: page.events.append(message.text))
    page.on("pageerror", lambda error: page.events.append(str(error)))
    return page


@pytest.fixture
def reported(motherlode, tab, tmp_path):
    """Run a command with a report, and open that. It must have its picture, and ask for nothing."""

    def run(*arguments):
        path, end = tmp_path / "report.html", [*arguments, "--"].index("--")
        outcome = motherlode(*arguments[:end], "--report", path, *arguments[end:])
        assert outcome.status == 0 and "no picture" not in outcome.err, outcome.err
        tab.events.clear()
        tab.set_viewport_size({"width": 900, "height": 700})
        tab.emulate_media(color_scheme="light")
        tab.goto(path.as_uri())
        assert tab.events == [path.as_uri()]
        tab.outcome, tab.html = outcome, path.read_text()
        return tab

    return run
