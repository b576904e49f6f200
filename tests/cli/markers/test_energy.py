"""Where the joules go. The exact arithmetic is in the unit tests; this is the whole way."""

import sys

import pytest
from harness.marks import calls, counters, own_joules, regions, totals, warning
from harness.tool import BUILD, codes


def assert_adds_up(report):
    parts = sum(own_joules(report).values()) + report["unmarked"]["joules"]
    assert parts == pytest.approx(report["energy"]["joules"], rel=1e-9)


def test_long_regions_get_the_energy_of_their_time(jobwatt, job, simulator, sysfs):
    package = simulator.package(sysfs, lambda now: 100 + 200 * (int(now) % 2))
    simulator.rapl(sysfs, "intel-rapl:0:0", "dram", 10)
    steps = "sleep=300 begin=outer clock sleep=1000 begin=inner clock sleep=1000 clock end=inner"
    done = jobwatt("run", job, *steps.split(), "end=outer", "tasks=1")
    start, middle, end = map(float, done.stdout.split())
    report = jobwatt.report()
    outer, inner = regions(report)["outer"], regions(report)["inner"]
    assert outer["attribution"] == inner["attribution"] == "interval"
    for figures, begin, finish in (
        (outer["own"], start, middle),
        (inner["own"], middle, end),
        (outer["inclusive"], start, end),
    ):
        assert figures["duration_s"] == pytest.approx(finish - begin, abs=0.05)
        cpu, dram = (figures["split"][kind]["joules"] for kind in ("cpu", "dram"))
        assert cpu == pytest.approx(package.between(begin, finish), rel=0.2)
        assert figures["energy"]["joules"] == pytest.approx(cpu + dram)
        assert figures["mean_watts"] == pytest.approx((cpu + dram) / figures["duration_s"])
        assert figures["energy"]["covers"] == ["cpu", "dram"]
    assert_adds_up(report)
    counter = counters(report)["job:task:done"]
    assert counter["per_joule"] == pytest.approx(1 / report["energy"]["joules"])
    assert counter["per_second"] == pytest.approx(1 / report["duration_s"])

    assert "job:task:done" in done.stderr
    for layout in ("text", "markdown"):
        text = jobwatt("report", "--format", layout).stdout
        assert all(word in text for word in ("outer", "interval", "unmarked", "per joule", "dram"))


def test_the_powers_of_short_tasks_are_fitted(jobwatt, sysfs):
    # The job is its own sensor, so a busy machine cannot put the two out of step.
    zone = sysfs / "class/powercap/intel-rapl:0"
    zone.mkdir(parents=True)
    for name, text in {"name": "package-0", "max_energy_range_uj": 2**40, "energy_uj": 0}.items():
        (zone / name).write_text(f"{text}\n")
    (jobwatt.folder / "job.py").write_text(f"""
import os, random, time
import jobwatt

meter = os.open("{zone}/energy_uj", os.O_WRONLY)
watts, joules = {{"low": 50, "high": 150}}, {{"low": 0, "high": 0}}
random.seed(1)
for mix in [0.1, 0.9, 0.3, 0.7] * 3:
    until = time.monotonic() + 0.4
    while (start := time.monotonic()) < until:
        kind = "low" if random.random() < mix else "high"
        with jobwatt.region(kind):
            time.sleep(0.001)
            joules[kind] += watts[kind] * (time.monotonic() - start)
            os.pwrite(meter, b"%020d\\n" % int(1e6 * sum(joules.values())), 0)
print(joules["low"], joules["high"])
""")
    done = jobwatt("run", sys.executable, "job.py", env={"PYTHONPATH": str(BUILD / "python")})
    report = jobwatt.report()
    for name, truth in zip(("low", "high"), map(float, done.stdout.split())):
        region = regions(report)[name]
        energy = region["own"]["energy"]
        assert region["attribution"] == "fit"
        assert energy["joules"] == pytest.approx(truth, rel=0.15)
        assert energy["low_joules"] < energy["joules"] < energy["high_joules"]
    assert_adds_up(report)


def test_an_estimate_is_shared_by_time_and_says_so(jobwatt, job):
    report = jobwatt.measure(job, *["begin=a", "sleep=5", "end=a", "sleep=5"] * 120)
    region = regions(report)["a"]
    assert (region["attribution"], region["not_fitted"]) == ("time-share", "estimate")
    assert region["own"]["energy"]["basis"] == report["unmarked"]["basis"] == "estimated"
    assert "the energy is an estimate" in warning(report, "regions-shared-by-time")
    assert_adds_up(report)


def test_without_any_energy_there_are_still_calls_and_times(jobwatt, job):
    report = jobwatt.measure("--no-estimate", job, "tasks=3")
    assert calls(report) == {"task": 3}
    assert own_joules(report) == {"task": None}
    assert counters(report)["job:task:done"]["per_joule"] is None


@pytest.mark.parametrize("wrapper", ["", "jobwatt run --"])
def test_a_gpu_goes_to_the_process_that_uses_it(jobwatt, job, simulator, gpus, wrapper):
    simulator.nvidia(gpus, 0, 400)
    simulator.nvidia(gpus, 1, 50)
    script = f"""
        CUDA_VISIBLE_DEVICES=0 {wrapper} {job} begin=hot sleep=1500 &
        CUDA_VISIBLE_DEVICES=1 {wrapper} {job} begin=cool sleep=1500; wait"""
    report = jobwatt.measure("bash", "-c", script)
    for name, watts in (("hot", 400), ("cool", 50)):
        own = regions(report)[name]["own"]
        assert own["split"]["gpu"]["joules"] / own["duration_s"] == pytest.approx(watts, rel=0.3)
    assert_adds_up(report)


def test_rounds_add_up_without_warm_ups(jobwatt, job, simulator, sysfs):
    simulator.package(sysfs, 100)
    steps = ("tasks=5", "begin=open", "sleep=150")
    report = jobwatt.measure("--rounds", 3, "--warmup-rounds", 2, job, *steps)
    assert calls(report) == {"task": 15, "open": 3}
    assert totals(report) == {"job:task:done": 15}
    assert 0.45 <= regions(report)["open"]["own"]["duration_s"] <= report["duration_s"]
    assert_adds_up(report)


@pytest.mark.parametrize("layout", ["mpirun {} jobwatt run -- {}", "jobwatt run -- mpirun {} {}"])
def test_ranks_add_up(jobwatt, job, simulator, sysfs, layout):
    simulator.package(sysfs, 100)
    command = layout.format("--allow-run-as-root --oversubscribe -n 4", f"{job} tasks=9 sleep=200")
    assert jobwatt.shell(command.replace("mpirun", "mpirun.openmpi")).returncode == 0
    report = jobwatt.report()
    assert (calls(report), totals(report)) == ({"task": 36}, {"job:task:done": 36})
    assert_adds_up(report)


def test_selectors_choose_counters(jobwatt, job):
    steps = ["add=dgemm:GEMM:kflops", "add=dgemm:GEMM:bytes", "add=lu:TRSM:flops", "add=odd"]
    report = jobwatt.measure("--counters", "dgemm:GEMM:kflops; *:*:flops;lu:GEMM:*", job, *steps)
    assert totals(report) == {"dgemm:GEMM:kflops": 1.5, "lu:TRSM:flops": 1.5}
    message = warning(report, "counter-selector-unmatched")
    assert '"lu:GEMM:*" matches no counter' in message
    assert "dgemm:GEMM:bytes" in message

    report = jobwatt.measure(job, *steps, "set=lu:TRSM:flops")
    assert len(totals(report)) == 4
    assert {"counter-name", "counter-added-and-set"} <= codes(report)


@pytest.mark.parametrize("selector", ["flops", "a:b", "a:b:c:d", "a::c", "de*:*:*", "a:b:c,d:e:f"])
def test_a_malformed_selector_is_refused(jobwatt, selector):
    message = jobwatt("run", "--counters", selector, "true", status=125).stderr
    assert f'counters cannot be "{selector}"' in message
