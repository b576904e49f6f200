"""Where the joules go. The exact arithmetic is in the unit tests; this is the whole way."""

import sys
import time

import pytest
from harness.hardware import CpuTime
from harness.marks import calls, counters, own_joules, regions, totals, warning
from harness.tool import BUILD, codes


def close_to(joules):
    return pytest.approx(joules, rel=0.05)


def assert_steady_power(report, watts, marked_s):
    """The regions have what the simulator drew in their time, and the unmarked part the rest."""
    assert sum(own_joules(report).values()) == close_to(watts * marked_s)
    assert report["unmarked"]["joules"] == pytest.approx(
        watts * (report["duration_s"] - marked_s), abs=0.05 * watts * marked_s
    )


@pytest.mark.usefixtures("idle_node")
def test_long_regions_get_the_energy_of_their_time(jobwatt, job, simulator, sysfs):
    # The power keeps rising, so no two stretches of time have the same energy.
    origin = time.monotonic()
    package = simulator.package(sysfs, lambda now: 20 + 60 * (now - origin))
    simulator.rapl(sysfs, "intel-rapl:0:0", "dram", 10)
    steps = "clock sleep=1000 begin=outer clock sleep=1000 begin=inner clock sleep=1000 clock"
    done = jobwatt("run", job, *steps.split(), "end=inner", "end=outer", "tasks=1")
    first, start, middle, end = map(float, done.stdout.split())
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
        assert cpu == close_to(package.between(begin, finish))
        assert figures["energy"]["joules"] == pytest.approx(cpu + dram)
        assert figures["mean_watts"] == pytest.approx((cpu + dram) / figures["duration_s"])
        assert figures["energy"]["covers"] == ["cpu", "dram"]
    # The run also has the moments in which the job started and ended.
    around_s = report["duration_s"] - (end - first)
    least = package.between(first, start) + 10 * (start - first)
    most = least + around_s * (10 + package.rate(end + around_s))
    assert 0.95 * least < report["unmarked"]["joules"] < 1.05 * most
    counter = counters(report)["job:task:done"]
    assert counter["per_joule"] == pytest.approx(1 / report["job_share"]["energy"]["joules"])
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
    truths = dict(zip(("low", "high"), map(float, done.stdout.split()), strict=True))
    for name, truth in truths.items():
        region = regions(report)[name]
        energy = region["own"]["energy"]
        assert region["attribution"] == "fit"
        assert energy["joules"] == close_to(truth)
        assert energy["low_joules"] < energy["joules"] < energy["high_joules"]
    assert report["energy"]["joules"] == pytest.approx(sum(truths.values()), rel=1e-3)
    assert report["unmarked"]["joules"] < 0.05 * sum(truths.values())


def test_an_estimate_is_shared_by_time_and_says_so(jobwatt, job, simulator):
    simulator.add(CpuTime(jobwatt.folder / "proc", 16, cpus=32))
    steps = ["begin=a", "sleep=5", "end=a", "sleep=5"] * 120
    whole_node = ("--procfs", jobwatt.folder / "proc", "--exclude-sources", "process")
    report = jobwatt.measure(*whole_node, job, *steps)
    region = regions(report)["a"]
    assert (region["attribution"], region["not_fitted"]) == ("time-share", "estimate")
    assert region["own"]["energy"]["basis"] == report["unmarked"]["basis"] == "estimated"
    assert "an estimate cannot tell" in warning(report, "regions-shared-by-time")
    assert_steady_power(report, report["mean_watts"], region["own"]["duration_s"])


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
        CUDA_VISIBLE_DEVICES=0 {wrapper} {job} begin=hot sleep=3000 &
        CUDA_VISIBLE_DEVICES=1 {wrapper} {job} begin=cool sleep=3000; wait"""
    report = jobwatt.measure("bash", "-c", script)
    for name, watts in (("hot", 400), ("cool", 50)):
        own = regions(report)[name]["own"]
        assert own["split"]["gpu"]["joules"] / own["duration_s"] == close_to(watts)
    assert report["split"]["gpu"]["joules"] == close_to(450 * report["duration_s"])


def test_rounds_add_up_without_warm_ups(jobwatt, job, simulator, sysfs):
    simulator.package(sysfs, 100)
    steps = ("tasks=5", "begin=open", "sleep=500")
    report = jobwatt.measure("--rounds", 3, "--warmup-rounds", 2, job, *steps)
    assert calls(report) == {"task": 15, "open": 3}
    assert totals(report) == {"job:task:done": 15}
    assert 1.5 <= regions(report)["open"]["own"]["duration_s"] <= report["duration_s"]
    assert_steady_power(report, 100, sum(each["own"]["duration_s"] for each in report["regions"]))


@pytest.mark.parametrize("layout", ["mpirun {} jobwatt run -- {}", "jobwatt run -- mpirun {} {}"])
def test_ranks_add_up(jobwatt, job, simulator, sysfs, layout):
    simulator.package(sysfs, 100)
    steps = "tasks=9 begin=wait clock sleep=1500 clock end=wait"
    command = layout.format("--allow-run-as-root --oversubscribe -n 4", f"{job} {steps}")
    done = jobwatt.shell(command.replace("mpirun", "mpirun.openmpi"))
    assert done.returncode == 0, done.stderr
    edges = [float(word) for word in done.stdout.split()]
    report = jobwatt.report()
    assert (calls(report), totals(report)) == ({"task": 36, "wait": 4}, {"job:task:done": 36})
    # Ranks that wait at the same time share the node, and do not each get all of it.
    assert_steady_power(report, 100, max(edges) - min(edges))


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
