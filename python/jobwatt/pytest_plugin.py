"""``pytest --jobwatt``, which makes a region of each test.

pytest imports this module in every session, so without the option it only declares the option.
"""

from __future__ import annotations

import contextlib
from collections.abc import Generator

import pytest

import jobwatt


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("jobwatt").addoption(
        "--jobwatt",
        action="store_true",
        help="Measure the energy of each test. Under `jobwatt run --rounds 5 -- pytest --jobwatt`, "
        "the tests become regions of that run, for `jobwatt compare`.",
    )


def pytest_configure(config: pytest.Config) -> None:
    if not config.getoption("jobwatt") or config.getoption("collectonly"):
        return
    config.pluginmanager.register(_TestRegions())
    is_xdist_worker = hasattr(config, "workerinput")
    if not jobwatt.measured() and not is_xdist_worker:
        config.pluginmanager.register(_SessionMeasurement())


class _TestRegions:
    # Fixtures stay outside, or the first test to use a shared one would be charged for it.
    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, object, None]:
        with jobwatt.region(item.nodeid):
            yield


class _SessionMeasurement:
    """For a session that no ``jobwatt run`` measures."""

    def __init__(self) -> None:
        self._block = contextlib.ExitStack()

    # Before pytest-xdist starts its workers, which must inherit the measurement.
    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        try:
            self._measurement = self._block.enter_context(jobwatt.measure(name="pytest"))
        except jobwatt.Error as error:
            raise pytest.UsageError(f"--jobwatt: {error}") from error

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self._block.close()

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        terminalreporter.section("jobwatt")
        terminalreporter.line(str(self._measurement))
