"""from jobwatt import perun, and callbacks."""

import json
import socket

import pytest
from harness.perun import read_app
from harness.tool import wait_until

REPORTER = """
    from perun.data_model.data import DataNode, MetricType, NodeType
    from perun.api.decorator import register_callback

    @register_callback
    def report(run: DataNode):
        assert run.type is NodeType.MULTI_RUN
        last = run.nodes["1"]
        (host,) = last.nodes.values()
        raw = host.nodes["cpu"].nodes["cpu_0_package-0"].raw_data
        print(run.id, run.metrics[MetricType.ENERGY].sum, raw.v_md.unit, host.metadata["mpi_ranks"])
"""
WATCHER = """
    import json, perun

    def start():
        return lambda sample: print(json.dumps(sample), flush=True)

    def break_down():
        return lambda sample: 1 / 0

    perun.register_live_callback(break_down, "broken")
    perun.register_live_callback(start, "printer")
"""


def python(jobwatt, name, status=0):
    done = jobwatt.shell(f"python {name}")
    assert done.returncode == status, done.stderr
    return done


@pytest.mark.usefixtures("rapl")
def test_the_decorator_measures_each_call(jobwatt, script, results):
    name = script("""
        import itertools, time
        from jobwatt import perun
        rounds = itertools.count()

        @perun.monitor()
        def step():
            time.sleep(0.05)

        @perun.perun(rounds=2, warmup_rounds=1, run_id="r", format="bench", pue=2)
        def train(steps):
            for _ in range(steps):
                step()
            return next(rounds)

        perun.register_callback(lambda run: print(run.id, run.nodes["0"].regions["step"].id))
        print(train(2), train(steps=3))
        step()
    """)
    assert python(jobwatt, name).stdout == "r step\nr_1 step\n2 5\n"
    app = read_app(results / "train.hdf5")
    for run, steps in {"r": 2, "r_1": 3}.items():
        assert list(app[run].nodes) == ["0", "1"]
        for made in app[run].nodes.values():
            assert made.regions["step"].calls["sum"] == steps
            assert 0.05 * steps <= made.regions["step"].metrics["runtime"]["sum"]
            assert made.value("energy") == pytest.approx(2 * made.only.value("energy"))
        assert (results / f"train_{run}.json").exists()
    assert app["r_1"].metrics["energy"]["sum"] == pytest.approx(
        2 * jobwatt.report()["energy"]["joules"]
    )
    wait_until(lambda: not jobwatt.processes())


@pytest.mark.usefixtures("rapl")
def test_a_flood_of_inner_calls_costs_the_outer_region_nothing(jobwatt, script, results):
    name = script("""
        import time
        from jobwatt import perun
        tiny = perun.monitor("tiny")(abs)

        @perun.monitor()
        def epoch():
            for _ in range(10_000):
                tiny(1)
            time.sleep(0.1)

        perun.perun(app_name="app")(lambda: [epoch() for _ in range(3)])()
    """)
    python(jobwatt, name)
    epoch = read_app(results / "app.hdf5").only["0"].regions["epoch"]
    assert epoch.metrics["power"]["min"] > 0
    assert epoch.metrics["runtime"]["min"] < epoch.metrics["runtime"]["max"]
    assert {each["name"]: each["calls"] for each in jobwatt.report()["regions"]}["tiny"] == 30_000


def test_the_decorator_passes_an_exception_on_and_keeps_the_round(jobwatt, script, results):
    name = script("""
        import jobwatt
        from jobwatt import perun

        @perun.perun(rounds=3)
        def fail():
            raise KeyError("mine")

        try:
            fail()
        except KeyError as error:
            print(error)
        try:
            perun.perun(ronuds=2)(print)("never")
        except jobwatt.Error as error:
            print(error)
    """)
    raised, refused = python(jobwatt, name).stdout.splitlines()
    assert raised == "'mine'"
    assert 'did you mean "rounds"?' in refused
    assert list(read_app(results / "fail.hdf5").only.nodes) == ["0"]


def test_a_decorated_call_that_is_killed_still_leaves_the_files(jobwatt, script, results):
    name = script("""
        import os
        from jobwatt import perun
        perun.perun(app_name="app")(os.kill)(os.getpid(), 9)
    """)
    assert jobwatt.shell(f"exec python {name}").returncode == -9
    wait_until(lambda: not jobwatt.processes())
    assert read_app(results / "app.hdf5").only.metadata["jobwatt.state"] == "interrupted"


def test_under_monitor_both_imports_are_one_measurement(jobwatt, script, results):
    name = script("""
        import perun as theirs
        from jobwatt import perun as ours
        assert ours is theirs
        print(theirs.perun()(ours.monitor("sum")(sum))([1, 2]))
    """)
    assert jobwatt("perun", "monitor", name).stdout == "3\n"
    assert [path.name for path in results.glob("*.hdf5")] == ["app.hdf5"]


def test_regions_also_count_under_jobwatt_run(jobwatt, script):
    name = script("from jobwatt import perun\nperun.monitor()(abs)(1)")
    (region,) = jobwatt.measure("--", "python", name)["regions"]
    assert (region["name"], region["calls"]) == ("abs", 1)


@pytest.mark.usefixtures("rapl")
def test_a_callback_gets_the_run_once(jobwatt, script):
    done = jobwatt("perun", "monitor", "--rounds", 2, "-i", "r", script(REPORTER))
    run, joules, unit, ranks = done.stdout.split()
    assert (run, unit, ranks) == ("r", "W", "[0]")
    assert float(joules) == pytest.approx(jobwatt.report()["energy"]["joules"], rel=1e-5, abs=1e-9)


@pytest.mark.usefixtures("rapl")
@pytest.mark.parametrize("application", [["app.py"], ["-b", "python", "app.py"]])
def test_live_callbacks_get_samples_while_it_runs(jobwatt, script, application):
    script("import os, time\nwhile not os.path.exists('enough'): time.sleep(0.02)")
    flags = ["--live_callback_files", script(WATCHER, "watcher.py"), "--sampling_period", 0.05]
    with jobwatt.start("perun", "monitor", *flags, *application) as process:
        samples = [json.loads(process.stdout.readline()) for _ in range(5)]
        (jobwatt.folder / "enough").touch()
        assert process.communicate()[1].count("ZeroDivisionError") == 1
    assert process.returncode == 0
    host = socket.gethostname()
    microjoules = [sample[f"{host}_cpu_0_package-0"] for sample in samples]
    assert microjoules == sorted(microjoules)
    assert microjoules[0] < microjoules[-1]
    assert samples[-1][f"{host}_RAM_USAGE"] > 0
