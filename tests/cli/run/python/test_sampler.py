"""jobwatt.Sampler and jobwatt.measure."""

import os
import signal
import subprocess
import sys
import threading
import time

import pytest
from harness.python import script
from harness.tool import BINARY, wait_until

ENERGY = "powercap/package-0/energy"


def test_rounds_agree_with_the_report_and_the_meter(jobwatt, module, simulator, sysfs):
    package = simulator.package(sysfs, 100)
    rounds, truths = [], []
    with module.Sampler(period="20ms", name="sweep", on_result=rounds.append) as sampler:
        for seconds in (0.5, 1):
            sampler.start()
            begin = time.monotonic()
            time.sleep(seconds)
            truths.append(package.between(begin, time.monotonic()))
            assert sampler.stop() is rounds[-1]
            time.sleep(0.3)
    report = jobwatt.report(sampler.folder)
    assert (report["name"], report["state"], len(jobwatt.recordings())) == ("sweep", "finished", 1)
    for mine, reported, truth in zip(rounds, report["rounds"], truths, strict=True):
        assert mine.duration_s == pytest.approx(reported["duration_s"])
        assert mine.energy.joules == pytest.approx(reported["energy"]["joules"], rel=0.1)
        assert mine.energy.joules == pytest.approx(truth, rel=0.05)
        assert (mine.energy.basis, mine.energy.covers) == ("measured", ["cpu"])


def test_the_tree_has_raw_values_and_metrics(module, meter):
    with module.measure(period="20ms") as m:
        meter(3)
        time.sleep(0.1)
    device = m.node.devices["powercap/package-0"]
    assert (device.kind, device.counted, device.energy) == ("cpu", True, m.energy)
    sensor = device.sensors["energy"]
    assert m.node.sensors[ENERGY] is sensor
    assert (sensor.unit, sensor.scale, sensor.is_counter) == ("J", 1e-6, True)
    assert (sensor.raw[0], sensor.raw[-1]) == (10**10 - 10**6, 2 * 10**6)
    assert sensor.values[-1] - sensor.values[0] == pytest.approx(3)
    assert sensor.times_s[0] < 0 < m.duration_s < sensor.times_s[-1]
    assert sensor.metrics["total"] == pytest.approx(m.energy.joules)
    memory = m.node.devices["process/job"].sensors["memory"]
    assert memory.metrics["mean"] > 10**6
    assert "measured: cpu" in repr(m)


def test_the_job_is_this_process_and_its_children_in_the_round(module):
    def burn(seconds):
        end = time.process_time() + seconds
        while time.process_time() < end:
            pass

    burn(0.3)
    with module.measure(period="20ms") as m:
        time.sleep(0.1)
        before = os.times()
        burn(0.3)
        subprocess.run([sys.executable, "-c", "sum(range(10**7))"], check=True)
        used = sum(os.times()[:4]) - sum(before[:4])
        time.sleep(0.1)
    assert m.node.metrics["cpu_s"] == pytest.approx(used, abs=0.1)


def test_many_empty_rounds(jobwatt, module):
    with module.Sampler() as sampler:
        for _ in range(30):
            sampler.start()
            node = sampler.stop().node
            assert len(node.sensors["process/job/cpu-time"].raw) >= 2
            assert node.metrics["max_rss_bytes"] > 10**6
    assert len(jobwatt.report()["rounds"]) == 30


def test_samples_come_while_the_block_runs(module, meter):
    samples, results = [], []
    with module.measure(period="20ms", on_sample=samples.append, on_result=results.append) as m:
        wait_until(lambda: any(ENERGY in sample.values for sample in samples))
        meter(2)
        wait_until(lambda: any(sample.rates.get(ENERGY) for sample in samples))
        with pytest.raises(module.Error, match="until the block has ended"):
            _ = m.energy
    assert results == [m.result]
    assert [sample.time_s for sample in samples if ENERGY in sample.values] == [
        moment for moment in m.node.sensors[ENERGY].times_s if 0 <= moment <= m.duration_s
    ]


def test_a_failing_callback_is_reported_and_dropped(module):
    calls = []

    def fail(sample):
        calls.append(sample)
        sampler.stop()

    with module.Sampler(period="20ms", on_sample=fail) as sampler:
        sampler.start()
        wait_until(lambda: calls)
        time.sleep(0.1)
        with pytest.warns(RuntimeWarning, match="cannot start, stop or close its own"):
            assert sampler.stop().duration_s > 0.1
    assert len(calls) == 1


def test_a_block_that_raises_is_measured(module):
    with pytest.raises(ZeroDivisionError), module.measure() as m:
        _ = 1 / 0
    assert m.summary["state"] == "finished"


def test_as_a_decorator(module):
    results = []
    double = module.measure(on_result=results.append)(lambda number: 2 * number)
    assert (double(1), double(2)) == (2, 4)
    assert len({result.folder for result in results}) == 2


def test_misuse(jobwatt, module):
    with pytest.raises(module.Error, match="no keyword perod here; did you mean period"):
        module.Sampler(perod="1s")
    with pytest.raises(module.Error, match="period"):
        module.Sampler(period=0.1)
    with pytest.raises(module.Error, match="cannot record in /dev/null"):
        module.Sampler(out=os.devnull)
    with module.Sampler() as sampler:
        with pytest.raises(module.Error, match="not started"):
            sampler.stop()
        sampler.start()
        with pytest.raises(module.Error, match="started already"):
            sampler.start()
    sampler.close()
    with pytest.raises(module.Error, match="closed"):
        sampler.start()
    assert len(jobwatt.report()["rounds"]) == 1


def test_a_dropped_sampler_ends(jobwatt, module):
    threads = threading.active_count()
    module.Sampler().start()
    wait_until(lambda: threading.active_count() == threads)
    assert jobwatt.report()["state"] == "finished"


def test_marking_alone_imports_none_of_this(jobwatt, module):
    code = "jobwatt.region('a'); print('jobwatt._sampler' in sys.modules)"
    assert script(jobwatt, code).communicate() == ("False\n", "")
    assert all(getattr(module, name) and name in dir(module) for name in module.__all__)
    assert not hasattr(module, "sampler")


def test_never_forks_and_leaves_nothing(jobwatt, module):
    code = """
        os.register_at_fork(before=lambda: print("forked"))
        with jobwatt.measure():
            pass
        jobwatt.load()
        try:
            os.wait()
        except ChildProcessError:
            print("no child")
        forgotten = jobwatt.Sampler()
        forgotten.start()
    """
    assert script(jobwatt, code).communicate() == ("no child\n", "")
    wait_until(lambda: not jobwatt.processes())
    assert jobwatt.report()["state"] == "finished"


def test_forked_children_leave_it_alone(jobwatt, module):
    code = """
        with jobwatt.measure() as m:
            if os.fork() == 0:
                sys.exit()
            os.wait()
            time.sleep(0.2)
        print(m.duration_s > 0.2, m.summary["state"])
    """
    assert script(jobwatt, code).communicate()[0] == "True finished\n"


def test_an_interrupt_reaches_only_python(jobwatt, module):
    code = """
        try:
            with jobwatt.measure() as m:
                os.killpg(0, 2)
                time.sleep(60)
        except KeyboardInterrupt:
            print(m.summary["state"])
    """
    assert script(jobwatt, code, start_new_session=True).communicate() == ("finished\n", "")


def test_a_killed_program_leaves_its_run_and_no_process(jobwatt, module):
    code = """
        with jobwatt.measure():
            if os.fork() == 0:
                sys.stdin.read()  # and keeps every pipe open
                os._exit(0)
            time.sleep(0.3)
            os.kill(os.getpid(), 9)
    """
    with script(jobwatt, code, stdin=subprocess.PIPE) as python:
        python.wait()
        wait_until(lambda: len(jobwatt.processes()) == 1)
    report = jobwatt.report()
    assert report["state"] == "interrupted"
    assert report["duration_s"] >= 0.3


def test_a_dead_sampler_costs_only_the_result(jobwatt, module):
    code = """
        with jobwatt.measure() as m:
            print(flush=True)
            input()
        print(m)
    """
    with script(jobwatt, code, stdin=subprocess.PIPE) as python:
        python.stdout.readline()
        (sampler,) = jobwatt.processes("jw-sampler")
        os.kill(sampler, signal.SIGKILL)
        wait_until(lambda: sampler not in jobwatt.processes())
        out, err = python.communicate("\n")
    assert (python.returncode, out) == (0, "<jobwatt.Measurement: no result>\n")
    assert "the measurement failed" in err
    wait_until(lambda: not jobwatt.processes())


def test_replace_starts_an_id_afresh(jobwatt, module):
    code = """
        for _ in range(2):
            with jobwatt.measure(run_id="p", replace=True):
                time.sleep(0.1)
    """
    with script(jobwatt, code) as python:
        assert python.wait() == 0
    assert [jobwatt.report(run)["launches"] for run in ("p", "p.1")] == [1, 1]


def test_inside_jobwatt_run(jobwatt, module):
    code = """
        with jobwatt.measure(out="inner") as m, jobwatt.region("work"):
            time.sleep(0.1)
    """
    with script(jobwatt, code, BINARY, "run", "--") as python:
        assert python.wait() == 0
    outer, inner = jobwatt.report(), jobwatt.report("inner")
    assert [region["name"] for region in outer["regions"]] == ["work"]
    assert 0.1 < inner["duration_s"] < outer["duration_s"]


def test_the_command_is_found_behind_a_folder_that_cannot_be_searched(jobwatt, module):
    code = """
        from jobwatt import _command
        _command._candidates = list  # as for a module that was installed by itself
        print(_command.executable())
    """
    jobwatt.env["PATH"] = f"/{'x' * 300}:{BINARY.parent}"  # it stops even root
    assert script(jobwatt, code).communicate() == (f"{BINARY}\n", "")
