"""jobwatt perun monitor."""

import json
import signal
import subprocess

import pytest
from harness.perun import nearly, read_app, real_perun, table_rows, without_range
from harness.tool import codes, wait_until

LAUNCH = "mpirun.openmpi --allow-run-as-root --oversubscribe -n 2"
MARKED = """
    import os, sys, time
    import perun

    @perun.monitor()
    def assemble():
        time.sleep(0.05)

    @perun.monitor(region_name="outer")
    def solve():
        assemble()
        assemble()

    if __name__ == "__main__":
        solve()
        print(os.getpid(), *sys.argv[1:])
"""


def monitor(jobwatt, *arguments, **options):
    return jobwatt("perun", "monitor", *arguments, **options)


@pytest.mark.usefixtures("rapl")
def test_a_script_of_peruns_runs_unchanged(jobwatt, script, results):
    flags = ["-i", "first", "--rounds", 2, "--warmup_rounds", 1]
    done = monitor(jobwatt, *flags, script(MARKED), "--rounds", "x y")
    lines = done.stdout.splitlines()
    assert len(lines) == 3
    assert len(set(lines)) == 1, "all rounds share one interpreter"
    assert lines[0].endswith(" --rounds x y")
    assert "(measured: cpu, dram)" in done.stderr
    assert sorted(path.name for path in results.iterdir()) == ["app.hdf5", "app_first.txt"]

    report = jobwatt.report()
    assert {each["name"]: each["calls"] for each in report["regions"]} == {
        "assemble": 4,
        "outer": 2,
    }
    run = read_app(results / "app.hdf5")["first"]
    for made, reported in zip(run.nodes.values(), report["rounds"], strict=True):
        assert made.value("energy") == pytest.approx(reported["energy"]["joules"])
        assert made.value("runtime") == pytest.approx(reported["duration_s"])
        assert reported["energy"]["missing_s"] == pytest.approx(0, abs=1e-6)
        outer, inner = made.regions["outer"].raw["0"], made.regions["assemble"].raw["0"]
        edges = [0, outer[0], *inner, outer[1], made.value("runtime")]
        assert (len(edges), edges) == (8, pytest.approx(sorted(edges), abs=1e-3))
        assert made.regions["assemble"].calls["mean"] == 2

    ours = table_rows((results / "app_first.txt").read_text())
    real_perun(jobwatt.folder, "export", results / "app.hdf5", "text")
    theirs = table_rows((results / "app_first.txt").read_text())
    for name in ("ENERGY", "RUNTIME", "Avg Runtime", "Avg Power"):
        assert [row.get(name) for row in theirs] == [row.get(name) for row in ours]


def test_a_python_without_jobwatt_still_marks(jobwatt, script, results):
    name = script(MARKED)
    del jobwatt.env["PYTHONPATH"]
    monitor(jobwatt, "--warmup-rounds=1", name)
    assert read_app(results / "app.hdf5").only.only.regions["assemble"].calls["sum"] == 2


def test_a_program_gets_its_name_and_keeps_its_status(jobwatt, results):
    done = monitor(jobwatt, "-n", "ls", "--binary", "/bin/sh", "-c", "echo ran; exit 7", status=7)
    assert done.stdout == "ran\n"
    assert read_app(results / "ls.hdf5").only.metadata["jobwatt.exit_code"] == "7"
    monitor(jobwatt, "-f", "csv", "-i", "SLURM", "-b", "/bin/true", env={"SLURM_JOB_ID": "47"})
    assert (results / "true_47.csv").exists()


@pytest.mark.parametrize(
    ("code", "status", "message"),
    [("raise SystemExit(7)", 7, ""), ("1 / 0", 1, "ZeroDivisionError"), ("os._exit(3)", 3, "")],
)
def test_a_script_that_fails_ends_the_rounds(jobwatt, script, results, code, status, message):
    done = monitor(jobwatt, "--rounds", 3, script(f"import os\n{code}"), status=status)
    assert message in done.stderr
    assert "_script.py" not in done.stderr
    assert list(read_app(results / "app.hdf5").only.nodes) == ["0"]
    assert jobwatt.report()["exit_code"] == status


def test_a_script_that_exits_with_zero_has_all_its_rounds(jobwatt, script, results):
    monitor(jobwatt, "--rounds", 2, script("raise SystemExit(0)"))
    assert list(read_app(results / "app.hdf5").only.nodes) == ["0", "1"]


@pytest.mark.usefixtures("rapl")
def test_sigterm_leaves_the_files(jobwatt, script, results):
    name = script("""
        import perun, time
        @perun.monitor()
        def wait():
            time.sleep(0.2)
            print("waiting", flush=True)
            time.sleep(100)
        wait()
    """)
    with jobwatt.start("perun", "monitor", name) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    made = read_app(results / "app.hdf5").only["0"]
    assert made.value("energy") == pytest.approx(jobwatt.report()["energy"]["joules"])
    assert made.regions["wait"].value("runtime") >= 0.2
    wait_until(lambda: not jobwatt.processes())


def test_a_flood_of_calls_is_counted_exactly(jobwatt, script, results):
    name = script("""
        import perun
        @perun.monitor()
        def step(): pass
        @perun.monitor()
        def loop():
            import time
            time.sleep(0.3)
            for _ in range(50_000): step()
        loop()
    """)
    monitor(jobwatt, "--sampling_period", 0.05, name)
    regions = read_app(results / "app.hdf5").only["0"].regions
    assert (regions["step"].calls["sum"], regions["loop"].calls["sum"]) == (50_000, 1)
    reported = {
        each["name"]: each["inclusive"]["duration_s"] for each in jobwatt.report()["regions"]
    }
    assert set(reported) == {"step", "loop"}
    for region, seconds in reported.items():
        assert regions[region].metrics["runtime"]["sum"] == pytest.approx(seconds, rel=1e-3)


def test_runs_at_once_all_accumulate(jobwatt, results):
    starts = [jobwatt.start("perun", "monitor", "-i", "r", "-b", "true") for _ in range(6)]
    for process in starts:
        assert process.communicate()[1].count("wrote") == 1
    app = read_app(results / "true.hdf5")
    assert set(app.nodes) == {"r", "r_1", "r_2", "r_3", "r_4", "r_5"}
    total = sum(run.value("runtime") for run in app.nodes.values())
    assert app.metrics["runtime"]["sum"] == pytest.approx(total, rel=1e-5)
    assert len(list(results.iterdir())) == 7


@pytest.mark.usefixtures("rapl")
def test_perun_and_jobwatt_share_a_file(jobwatt, samples):
    before = read_app(samples / "job.hdf5")["first"]
    flags = ["--data_out", samples, "-n", "job", "-i", "first", "-f", "json"]
    monitor(jobwatt, *flags, "-b", "sleep", 0.2)
    app = read_app(samples / "job.hdf5")
    assert (app["first"].metadata, app["first"].metrics) == (before.metadata, before.metrics)
    added = app["first_1"].value("energy")
    assert app.metrics["energy"]["sum"] == pytest.approx(before.metrics["energy"]["sum"] + added)
    assert set(json.loads((samples / "job.json").read_text())["nodes"][0]) == {"first", "first_1"}
    real_perun(jobwatt.folder, "export", "-i", "first_1", samples / "job.hdf5", "bench")
    assert json.loads((samples / "job_first_1.json").read_text())[0]["value"] == pytest.approx(
        added / 1e3
    )


def test_a_damaged_file_is_left_alone(jobwatt, results):
    results.mkdir()
    (results / "true.hdf5").write_text("not HDF5")
    assert "left as it was" in monitor(jobwatt, "-i", "r", "-b", "true").stderr
    assert (results / "true.hdf5").read_text() == "not HDF5"
    assert list(read_app(results / "true_r.hdf5").nodes) == ["r"]


def test_a_folder_that_cannot_be_written_loses_no_run(jobwatt):
    done = monitor(jobwatt, "--data_out", "/dev/null/x", "-b", "true")
    assert "jobwatt export --to perun-hdf5" in done.stderr
    assert jobwatt.report()["state"] == "finished"


@pytest.mark.usefixtures("rapl")
def test_ranks_make_one_run_with_rounds(jobwatt, script, results):
    command = f"{LAUNCH} jobwatt perun monitor --rounds 2 {script(MARKED)}"
    done = jobwatt.shell(command)
    assert (done.returncode, done.stderr.count("wrote")) == (0, 1), done.stderr
    run = read_app(results / "app.hdf5").only
    assert run.metrics["energy"]["sum"] == pytest.approx(jobwatt.report()["energy"]["joules"])
    assert "run-reused" not in codes(jobwatt.report())
    assert run["0"].only.metadata["mpi_ranks"] == "[0, 1]"
    regions = [each.regions["assemble"] for each in run.nodes.values() if each.regions]
    assert sum(region.calls["sum"] for region in regions) == 8


def test_gpus_have_peruns_names_and_count_for_regions(jobwatt, script, results, simulator, gpus):
    simulator.nvidia(gpus, 0, 300)
    name = script("import perun, time\nperun.monitor('nap')(time.sleep)(0.5)")
    monitor(jobwatt, "--include_backends", "nvml", name)
    host = read_app(results / "app.hdf5").only["0"].only
    assert set(host.sensors) > {"CUDA:0_POWER", "CUDA:0_MEM"}
    assert all(sensor.startswith("CUDA:0_") for sensor in host.sensors)
    report = jobwatt.report()
    assert report["energy"]["covers"] == ["gpu"]
    assert report["regions"][0]["own"]["energy"]["joules"] > report["energy"]["joules"] / 4
    jobwatt("import", results, "--out", "again")
    assert jobwatt.report("again")["energy"] == nearly(without_range(report["energy"]))


@pytest.mark.usefixtures("rapl")
@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        (["--include_sensors", r"cpu_\d RAM_"], {"cpu_0_package-0", "RAM_USAGE"}),
        (["--include-sensors", "dram"], {"ram_0_dram"}),
        (["--exclude_backends", "psutil", "--exclude_sensors", "ram"], {"cpu_0_package-0"}),
    ],
)
def test_filters_choose_sensors_and_so_the_total(jobwatt, results, flags, kept):
    monitor(jobwatt, *flags, "-b", "sleep", 0.1)
    host = read_app(results / "sleep.hdf5").only["0"].only
    assert set(host.sensors) == kept
    (meter,) = [each for each in host.sensors.values() if "energy" in each.metrics]
    assert host.value("energy") == meter.value("energy")
    assert host.metadata["jobwatt.covers"] == meter.metadata["jobwatt.covers"]


def test_what_cannot_be_measured_is_refused_before_it_runs(jobwatt, results):
    for flags, message in [
        (["missing.py"], "cannot read missing.py"),
        (["/bin/true"], "add --binary"),
        (["--round_s", 2, "-b", "true"], "did you mean --rounds?"),
        (["--include_sensors", "(", "-b", "true"], "no regular expression"),
        (["--pue", 0.5, "-b", "true"], '--pue: pue cannot be "0.5"'),
    ]:
        assert message in monitor(jobwatt, *flags, status=125).stderr
    assert not results.exists()


def test_standard_input_is_the_scripts(jobwatt, script):
    name = script("print(input())")
    with jobwatt.start("perun", "-l", "ERROR", "monitor", name, stdin=subprocess.PIPE) as process:
        assert process.communicate("typed\n") == ("typed\n", "")
