import contextlib
import shutil

import pytest
from harness.browser import CHROMIUM_FLAGS
from harness.tool import Jobwatt
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running, which would be in the way of other modules."""
    chromium = shutil.which("chromium") or pytest.skip("there is no chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@contextlib.contextmanager
def new_tab(browser, **device):
    """A script's error, or anything that a page's own policy refuses, fails the test."""
    errors = []
    with browser.new_context(**device) as context:
        tab = context.new_page()
        tab.on("pageerror", lambda error: errors.append(error))
        tab.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
        yield tab
    assert not errors


@pytest.fixture
def page(browser):
    with new_tab(browser, viewport={"width": 1280, "height": 900}) as tab:
        yield tab


@pytest.fixture
def phone(browser):
    screen = {"width": 360, "height": 700}
    with new_tab(browser, viewport=screen, has_touch=True, is_mobile=True) as tab:
        yield tab


@pytest.fixture(scope="module")
def spiky_run(tmp_path_factory):
    """Two hours of 1,000 nodes at 200 W, but n7 at 400 W, and n500 at 1,200 W for a second."""
    tool = Jobwatt(tmp_path_factory.mktemp("spiky"))
    lines = ["JOBID;STEPID;NODENAME;ITER_TIME_SEC;DC_NODE_POWER_W;LOOPID;TIMESTAMP;ELAPSED"]
    for node in range(1000):
        for second in (1800, 3600, 5400, 5401, 7200):
            watts = 1200 if (node, second) == (500, 5401) else 400 if node == 7 else 200
            lines.append(f"1;0;n{node};1;{watts};1;{1_700_000_000 + second};{second}")
    (tool.folder / "loops.csv").write_text("\n".join(lines) + "\n")
    tool("import", "loops.csv")
    return tool.runs
