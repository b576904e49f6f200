"""Jobs that fork, churn, err, die, overdo it or hide."""

import os
import shutil
import signal
import subprocess

import pytest
from harness.marks import calls, regions, totals, warning
from harness.tool import codes, wait_until


def marker_codes(report):
    return {code for code in codes(report) if code.startswith(("marker", "counter"))}


def test_threads_and_forks_lose_nothing(jobwatt, job):
    steps = ("errno", "begin=parent", "threads=64", "churn=3000", "forks=300", "end=parent")
    report = jobwatt.measure(job, *steps)
    assert calls(report) == {"parent": 1, "task": 3365}
    assert totals(report) == {"job:task:done": 3365}
    assert not marker_codes(report)


def test_counters_that_are_held_back_are_recorded_at_the_end(jobwatt, job):
    adds = " ".join(f"add=many:{number}:x" for number in range(1000))
    script = f"{job} {adds} 'shell=touch ready' sleep=60000 & until [ -e ready ]; do :; done"
    report = jobwatt.measure("bash", "-c", f"exec >/dev/null 2>&1; {script}")
    assert list(totals(report).values()) == [1.5] * 1000


def test_a_flood_stays_exact_and_small(jobwatt, job):
    report = jobwatt.measure("--period", "2ms", job, "tasks=20000000")
    assert calls(report) == {"task": 20000000}
    assert regions(report)["task"]["own"]["duration_s"] < report["duration_s"]
    timeline = report["timeline"]
    assert timeline["events"] == 40000000
    assert 0 < timeline["events"] - timeline["thinned_events"] <= 500000 + 500 * 180
    assert jobwatt.recordings()[0].stat().st_size < 3 << 20
    assert str(timeline["thinned_events"]) in jobwatt("report").stdout


def test_mistakes_are_reported_and_the_rest_carries_on(jobwatt, job):
    steps = ["end=early", "end=early", "begin=", "abandon", "begin=" + "é" * 200, "tasks=2"]
    report = jobwatt.measure(job, *steps)
    assert calls(report) == {"task": 2, "abandoned": 1, "é" * 127: 1}
    assert '"early"' in warning(report, "marker-mismatched-end")
    assert warning(report, "marker-mismatched-end").endswith("(2 times)")
    assert {"marker-empty-name", "marker-left-open", "marker-limit-name"} < marker_codes(report)


def test_names_cannot_drive_a_terminal(jobwatt, job):
    name = "\x1b[2J|<b>"
    closing = jobwatt("run", job, f"begin={name}", f"add={name}", "end=\x1b").stderr
    assert "\x1b" not in closing + jobwatt("report").stdout
    assert "<b>" not in jobwatt("report", "--format", "markdown").stdout
    assert calls(jobwatt.report()) == {name: 1}


def test_limits_are_reported(jobwatt, job):
    report = jobwatt.measure(job, "threads=1030", "names=4100")
    assert (len(calls(report)), calls(report)["task"]) == (4096, 1024)
    assert "over 1024 marking threads" in warning(report, "marker-limit-threads")
    assert "over 4096 regions" in warning(report, "marker-limit-regions")


def test_a_region_counts_up_to_the_kill(jobwatt, job):
    report = jobwatt.measure(job, "begin=doomed", "sleep=350", "kill", status=-signal.SIGKILL)
    assert 0.35 <= regions(report)["doomed"]["own"]["duration_s"] <= report["duration_s"] + 0.1


def test_a_region_survives_the_kill_of_everything(jobwatt, job):
    with jobwatt.start("run", job, "tasks=7", "begin=doomed", "sleep=100000"):
        jobwatt.await_recording()
        wait_until(lambda: "doomed" in calls(jobwatt.report()))
        jobwatt.kill_everything()
    report = jobwatt.report()
    assert report["state"] == "interrupted"
    assert (calls(report), totals(report)) == ({"task": 7, "doomed": 1}, {"job:task:done": 7})


@pytest.mark.parametrize("ending", ["", "kill", "exec=2"])
def test_a_region_ends_with_its_process(jobwatt, job, ending):
    report = jobwatt.measure("bash", "-c", f"{job} begin=open {ending} & sleep 2")
    assert regions(report)["open"]["own"]["duration_s"] < report["duration_s"] - 1


def test_a_job_that_scribbles_loses_only_its_own_markers(jobwatt, job):
    script = f"{job} tasks=1 scribble begin=on end=on sleep=300 && {job} add=a:b:c"
    report = jobwatt.measure("bash", "-c", script)
    assert report["state"] == "finished"
    assert totals(report)["a:b:c"] == 1.5
    assert marker_codes(report) == {"markers-damaged"}


def test_a_stopped_sampler_holds_up_nobody(jobwatt, job):
    script = f"read; {job} forks=50; jobwatt mark begin late; echo done; read"
    with jobwatt.start("run", "bash", "-c", script + " || true", stdin=subprocess.PIPE) as run:
        jobwatt.await_recording()
        (sampler,) = jobwatt.processes("jw-sampler")
        os.kill(sampler, signal.SIGSTOP)
        print(file=run.stdin, flush=True)
        assert run.stdout.readline() == "done\n"
        os.kill(sampler, signal.SIGCONT)
        run.communicate()
    assert calls(jobwatt.report()) == {"task": 50, "late": 1}


def test_processes_are_heard_again_after_each_death_of_the_sampler(jobwatt, job):
    steps = ["begin=outer", "tasks=3", "shell=read x", "tasks=40", "shell=read x", "tasks=500"]
    with jobwatt.start("run", job, *steps, "end=outer", stdin=subprocess.PIPE) as run:
        jobwatt.await_recording()
        for deaths, done in enumerate((3, 43), start=1):
            wait_until(lambda done=done: totals(jobwatt.report()) == {"job:task:done": done})
            wait_until(lambda: holds_markers(run.pid))
            os.kill(*jobwatt.processes("jw-sampler"), signal.SIGKILL)
            wait_until(lambda deaths=deaths: len(heard_by(jobwatt)) > deaths)
            print(file=run.stdin, flush=True)
        run.communicate()
    report = jobwatt.report()
    assert calls(report) == {"outer": 1, "task": 543}
    assert totals(report) == {"job:task:done": 543}
    assert marker_codes(report) == {"markers-interrupted"}


def holds_markers(pid):
    return "jobwatt-markers" in subprocess.getoutput(f"ls -l /proc/{pid}/fd")


def heard_by(jobwatt):
    """The recordings of the samplers that have read the region "outer"."""
    heard = []
    for recording in jobwatt.recordings():
        alone = jobwatt.folder / recording.stem
        alone.mkdir(exist_ok=True)
        shutil.copy(recording, alone)
        if "outer" in regions(jobwatt.report(alone)):
            heard.append(recording)
    return heard


def test_the_job_gains_no_descriptor_and_no_thread(jobwatt, job):
    look = "shell=ls /proc/$PPID/fd; ls /proc/$PPID/task | wc -l"
    assert jobwatt("run", job, "tasks=1", look).stdout.split() == ["0", "1", "2", "1"]


def test_outside_a_run_the_library_maps_nothing(jobwatt, job):
    look = "'shell=! grep jobwatt-markers /proc/$PPID/maps'"
    assert jobwatt.shell(f"{job} tasks=1 end=x begin= {look}").returncode == 0


@pytest.mark.parametrize("limit", ["-f 1000", "-v 100000"])
def test_a_resource_limit_costs_the_markers_and_not_the_job(jobwatt, job, limit):
    report = jobwatt.measure("bash", "-c", f"ulimit {limit}; {job} errno")
    assert "cannot reserve 274 MiB" in warning(report, "markers-lost")


def test_markers_cross_a_clean_environment_and_namespaces(jobwatt, job):
    # What Apptainer does under --cleanenv --userns --pid --ipc.
    container = (
        "env -i JOBWATT_MARKERS=$APPTAINERENV_JOBWATT_MARKERS "
        "unshare --user --map-root-user --pid --fork --mount-proc --ipc"
    )
    report = jobwatt.measure("bash", "-c", f"{container} {job} forks=3 tasks=4")
    assert calls(report) == {"task": 7}


def test_a_socket_folder_crosses_a_network_namespace(jobwatt, job, tmp_path_factory):
    folder = tmp_path_factory.mktemp("s")
    report = jobwatt.measure("--socket-dir", folder, "unshare", "-Urn", job, "tasks=4")
    assert calls(report) == {"task": 4}
    assert not list(folder.iterdir())


@pytest.mark.parametrize(
    ("container", "advice"),
    [("unshare -Urn", "give --socket-dir"), ("env -i", "without the variable JOBWATT_MARKERS")],
)
def test_the_summary_says_why_no_markers_arrived(jobwatt, job, container, advice):
    closing = jobwatt("run", *container.split(), job, "tasks=1", "sleep=1500").stderr
    assert advice in closing
    assert not marker_codes(jobwatt.measure(*container.split(), "/bin/sleep", "0.4"))


def test_the_system_clock_serves_where_the_cycle_counter_is_unsteady(jobwatt, job):
    clocks = jobwatt.folder / "clocks"
    clocks.write_text("hpet acpi_pm \n")
    listing = "/sys/devices/system/clocksource/clocksource0/available_clocksource"
    script = f"mount --bind {clocks} {listing} && {job} clock begin=a sleep=300 end=a clock"
    start, end = map(float, jobwatt("run", "unshare", "-Urm", "sh", "-c", script).stdout.split())
    assert 0.3 <= regions(jobwatt.report())["a"]["own"]["duration_s"] <= end - start
