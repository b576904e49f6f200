"""jobwatt.region and jobwatt.measure around generators, coroutines and asynchronous generators."""

import asyncio
import inspect
import os
import signal
import subprocess
import time
import types

import pytest
from harness.python import script
from harness.tool import codes


class Clock:
    """Adds up the time that is spent in `work`."""

    seconds = 0

    def work(self, seconds=0.02):
        begin = time.monotonic()
        time.sleep(seconds)
        self.seconds += time.monotonic() - begin


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(params=["region", "measure"])
def timing(request, module):
    """A decorator, and `run`, which calls a function and gives the seconds of each timed call."""
    results = []

    def run_region(program):
        with module.measure() as m:
            program()
        assert not [code for code in codes(m.summary) if code.startswith("marker")]
        assert {each.calls for each in m.regions.values()} == {1}
        return sorted(each.duration_s for each in m.regions.values())

    def run_measure(program):
        program()
        for result in results:
            stored = module.load(result.folder)
            assert (stored.summary["state"], len(stored.summary["rounds"])) == ("finished", 1)
            assert "run-reused" not in codes(stored.summary)
            assert stored.duration_s == pytest.approx(result.duration_s)
        return sorted(each.duration_s for each in results)

    if request.param == "region":
        return types.SimpleNamespace(decorate=module.region, run=run_region)
    return types.SimpleNamespace(decorate=module.measure(on_result=results.append), run=run_measure)


# Each test waits for at least this long outside the timed function.
WAIT_S = 0.3


def only(clock):
    return pytest.approx(clock.seconds + WAIT_S / 4, abs=WAIT_S / 4)


def test_a_generator_takes_send_and_throw_and_returns(timing, clock):
    @timing.decorate
    def echo(first):
        """Its text."""
        clock.work()
        try:
            yield (yield first) * 2
        except KeyError:
            clock.work()
            yield "caught"
        clock.work()
        return "result"

    def program():
        items = echo(1)
        assert (next(items), items.send(4)) == (1, 8)
        time.sleep(WAIT_S)
        assert items.throw(KeyError()) == "caught"
        with pytest.raises(StopIteration, match="result"):
            next(items)

    assert (inspect.isgeneratorfunction(echo), echo.__doc__) == (True, "Its text.")
    assert timing.run(program) == [only(clock)]


@pytest.mark.parametrize("ending", ["close", "drop", "raise"])
def test_a_generator_that_ends_early_is_timed_while_it_cleans_up(timing, clock, ending):
    @timing.decorate
    def items():
        try:
            yield
            raise ZeroDivisionError
        finally:
            clock.work(0.05)

    def program():
        started = items()
        next(started)
        time.sleep(WAIT_S)
        if ending == "close":
            started.close()
        elif ending == "raise":
            with pytest.raises(ZeroDivisionError):
                next(started)
        del started
        assert clock.seconds >= 0.05

    assert timing.run(program) == [only(clock)]


def test_tasks_that_take_turns_each_get_their_own_time(timing):
    short, long = Clock(), Clock()

    @timing.decorate
    async def light():
        for _ in range(3):
            short.work(0.01)
            await asyncio.sleep(0)
        return "light"

    @timing.decorate
    async def heavy():
        for _ in range(3):
            long.work(WAIT_S / 2)
            await asyncio.sleep(0)

    async def both():
        assert await asyncio.gather(light(), heavy()) == ["light", None]

    assert inspect.iscoroutinefunction(light)
    assert timing.run(lambda: asyncio.run(both())) == [only(short), only(long)]


def test_a_cancelled_coroutine(timing, clock):
    @timing.decorate
    async def wait():
        try:
            await asyncio.sleep(60)
        finally:
            await asyncio.sleep(0)
            clock.work()

    async def program():
        task = asyncio.create_task(wait())
        await asyncio.sleep(0)
        await asyncio.sleep(WAIT_S)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()
        assert clock.seconds > 0

    assert timing.run(lambda: asyncio.run(program())) == [only(clock)]


@pytest.mark.parametrize("ending", ["exhaust", "aclose", "cancel", "shutdown"])
def test_an_asynchronous_generator(timing, clock, ending, caplog):
    kept = []

    @timing.decorate
    async def echo():
        try:
            await asyncio.sleep(WAIT_S)
            clock.work()
            yield (yield 1) * 2
        except KeyError:
            await asyncio.sleep((yield "caught") or 0)
        finally:
            await asyncio.sleep(0)
            clock.work()
            kept.append("cleaned")

    async def program():
        kept.append(items := echo())
        assert (await items.asend(None), await items.asend(4)) == (1, 8)
        assert await items.athrow(KeyError()) == "caught"
        if ending == "exhaust":
            assert [item async for item in items] == []
        elif ending == "aclose":
            await items.aclose()
        elif ending == "cancel":
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(items.asend(60), 0.1)

    assert inspect.isasyncgenfunction(echo)
    assert timing.run(lambda: asyncio.run(program())) == [only(clock)]
    assert (kept[1:], caplog.text) == (["cleaned"], "")


def test_the_regions_inside_a_coroutine_wait_with_it(module, clock):
    @module.region("outer")
    async def outer():
        with module.region("block"):
            await inner()

    @module.region("inner")
    async def inner():
        clock.work()
        await asyncio.sleep(WAIT_S)
        clock.work()

    async def twice():
        await asyncio.gather(outer(), outer())

    with module.measure() as m:
        asyncio.run(twice())
    assert {name: (each.calls, each.duration_s) for name, each in m.regions.items()} == {
        name: (2, only(clock)) for name in ("outer", "block", "inner")
    }
    assert not [code for code in codes(m.summary) if code.startswith("marker")]


def test_a_generator_that_began_before_the_measurement(module, clock):
    waits = []

    @module.region("items", sync=lambda: waits.append(1))
    def items():
        while True:
            clock.work()
            yield

    started = items()
    next(started)
    clock.seconds = 0
    with module.measure() as m:
        next(started)
        time.sleep(WAIT_S)
    assert (m.regions["items"].duration_s, len(waits)) == (only(clock), 2)


def test_a_measured_generator_lacks_what_its_consumer_does(module, simulator, sysfs):
    package = simulator.package(sysfs, 100)
    results = []

    @module.measure(on_result=results.append)
    def produce():
        for _ in range(2):
            with module.region("producer"):
                time.sleep(0.2)
            yield

    for _ in produce():
        with module.region("consumer"):
            package.rate = 400
            sum(range(10_000_000))
            package.rate = 100
            time.sleep(0.02)
    for result in (*results, module.load()):
        assert result.energy.joules == pytest.approx(100 * result.duration_s, rel=0.1)
        assert result.summary["cpu_s"] < 0.1
        assert {name: each.calls for name, each in result.regions.items()} == {"producer": 2}


def test_a_helper_that_dies_does_not_stop_the_generator(jobwatt, module):
    code = """
        @jobwatt.measure()
        def items():
            yield from range(3)

        for item in items():
            print(item, flush=True)
            sys.stdin.readline()
    """
    with script(jobwatt, code, stdin=subprocess.PIPE) as python:
        assert python.stdout.readline() == "0\n"
        (helper,) = jobwatt.processes("jw-attach")
        os.kill(helper, signal.SIGKILL)
        out, err = python.communicate("")
    assert (python.returncode, out, err.count("the measurement failed")) == (0, "1\n2\n", 1)


def test_a_generator_that_still_waits_when_python_ends(jobwatt, module):
    code = """
        @jobwatt.measure()
        def items():
            yield from jobwatt.steps(range(3))

        waiting = items()
        next(waiting)
    """
    assert script(jobwatt, code).communicate() == ("", "")
    assert jobwatt.report()["state"] == "finished"
