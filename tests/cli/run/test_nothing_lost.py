"""Whatever goes wrong, the job runs and what was measured can be read."""

import json
import os
import shutil
import signal
import subprocess
import time

import pytest
from harness.tool import codes, process_state, wait_until

WAIT_FOR_INPUT = ("--", "sh", "-c", "read line; exit 3")


def finish(job):
    """Ends a WAIT_FOR_INPUT job, and returns its standard error."""
    errors = job.communicate("\n")[1]
    assert job.returncode == 3
    return errors


def test_after_sigkill_of_everything_at_most_a_second_is_lost(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    job = jobwatt.start("run", "--", "sh", "-c", "echo; exec sleep 300")
    job.stdout.readline()
    began = time.monotonic()
    time.sleep(3.3)
    assert jobwatt.report()["state"] == "running"
    ran = time.monotonic() - began
    jobwatt.kill_everything()
    report = jobwatt.report()
    assert (report["state"], report["exit_code"]) == ("interrupted", None)
    assert report["duration_s"] >= ran - 1.1
    assert report["mean_watts"] == pytest.approx(100, rel=0.1)
    assert "interrupted after" in jobwatt("report").stdout


def test_a_run_that_was_killed_before_its_first_file_is_readable(jobwatt):
    (jobwatt.runs / "empty").mkdir(parents=True)
    (run,) = json.loads(jobwatt("list", "--format", "json").stdout)
    assert jobwatt.report(run["folder"])["state"] == "interrupted"


@pytest.fixture
def recorded(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    report = jobwatt.measure("--", "sleep", "3")
    (recording,) = jobwatt.recordings()
    return recording, report


def test_a_truncated_recording_gives_its_sound_frames(jobwatt, recorded):
    recording, whole = recorded
    os.truncate(recording, recording.stat().st_size - 20)
    report = jobwatt.report()
    assert report["state"] == "interrupted"
    assert "recording-truncated" in codes(report)
    assert report["energy"]["joules"] == pytest.approx(whole["energy"]["joules"], rel=0.02)


def test_damage_anywhere_costs_only_the_frame_that_it_hits(jobwatt, recorded):
    recording, whole = recorded
    sound = recording.read_bytes()
    for offset in range(5, len(sound), len(sound) // 40):
        damaged = bytearray(sound)
        damaged[offset] ^= 0xFF
        time.sleep(0.005)  # so that the file is newer than its summary
        recording.write_bytes(damaged)
        report = jobwatt.report()
        assert codes(report) & {"recording-damaged", "recording-truncated"}, offset
        energy = report["energy"]
        assert energy["basis"] == "measured", offset
        assert energy["joules"] + 100 * energy["missing_s"] == pytest.approx(
            whole["energy"]["joules"], rel=0.05
        )


def test_the_summary_is_only_a_cache(jobwatt, recorded):
    recording, whole = recorded
    cache = recording.with_suffix(".jws")
    cache.write_bytes(cache.read_bytes()[:-9] + b"scribbled")
    assert jobwatt.report() == whole
    cache.unlink()
    assert jobwatt.report() == whole


def test_a_killed_sampler_is_replaced_and_the_gap_is_bridged_by_no_guess(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    job = jobwatt.start("run", *WAIT_FOR_INPUT, stdin=subprocess.PIPE)
    jobwatt.await_recording()
    time.sleep(1.4)
    os.kill(*jobwatt.processes("jw-sampler"), signal.SIGKILL)
    time.sleep(1)
    assert "SAMPLER DIED" in finish(job)
    report = jobwatt.report()
    assert len(jobwatt.recordings()) == 2
    assert (report["state"], report["exit_code"], len(report["ranks"])) == ("finished", 3, 1)
    assert "sampler-died" in codes(report)
    energy = report["energy"]
    assert 0 < energy["missing_s"] < 1.5
    assert energy["joules"] == pytest.approx(
        100 * (report["duration_s"] - energy["missing_s"]), rel=0.1
    )


def test_a_stopped_sampler_holds_nothing_up(jobwatt):
    job = jobwatt.start("run", *WAIT_FOR_INPUT, stdin=subprocess.PIPE)
    jobwatt.await_recording()
    (sampler,) = jobwatt.processes("jw-sampler")
    os.kill(sampler, signal.SIGSTOP)
    wait_until(lambda: process_state(sampler) == "T")
    assert "SAMPLER WAS STOPPED" in finish(job)
    wait_until(lambda: not jobwatt.processes())
    assert "sampler-stopped" in codes(jobwatt.report())


def test_an_unwritable_folder_is_reported_and_the_run_is_saved_elsewhere(jobwatt):
    (jobwatt.folder / "file").touch()
    result = jobwatt("run", "--out", "file/runs", "--", "sh", "-c", "sleep 0.1; exit 3", status=3)
    assert "cannot record in" in result.stderr
    assert "not a directory" in result.stderr
    assert "estimated" in result.stderr
    spare = jobwatt.folder / f"jobwatt-runs-{os.geteuid()}"
    assert f"THE RUN IS SAVED IN {spare}" in result.stderr
    assert jobwatt.report(spare)["exit_code"] == 3


def test_with_nowhere_to_write_the_job_runs_and_gets_its_summary(jobwatt):
    result = jobwatt("run", "--out", "/proc/no", "--", "sleep", "0.1", env={"TMPDIR": "/proc/no"})
    assert "NOT SAVED" in result.stderr
    assert "sleep finished in" in result.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")
def test_a_disk_that_fills_up_is_reported_and_nothing_is_lost(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    (jobwatt.folder / "small").mkdir()
    result = jobwatt.shell(
        "unshare --mount sh -c 'mount -t tmpfs -o size=4k none small && "
        "jobwatt run --out small --period 1ms -- sleep 3'"
    )
    assert result.returncode == 0
    assert "no space left on device" in result.stderr
    report = jobwatt.report(jobwatt.folder / "jobwatt-runs-0")
    assert report["state"] == "finished"
    assert report["energy"]["joules"] == pytest.approx(100 * report["duration_s"], rel=0.1)


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")
@pytest.mark.parametrize(
    ("out", "free_kib", "verdict"),
    [
        ("small/runs", 0, "THIS RUN IS NOT SAVED"),
        ("/proc/no", 0, "THIS RUN IS NOT SAVED"),
        ("small/runs", 8, "IS INCOMPLETE"),
        ("/proc/no", 8, "IS INCOMPLETE"),
    ],
)
def test_a_run_is_not_called_saved_if_the_temporary_folder_is_full_too(
    jobwatt, out, free_kib, verdict
):
    (jobwatt.folder / "small").mkdir()
    result = jobwatt.shell(
        "unshare --mount sh -c 'mount -t tmpfs -o size=64k none small && "
        f"head -c {64 - free_kib}k /dev/zero >small/fill && "
        f"TMPDIR=small jobwatt run --out {out} -- true {'x' * 9000} $(seq 5000) && "
        "find small -name *.jwr -size 0'"
    )
    assert (result.returncode, result.stdout) == (0, "")
    assert verdict in result.stderr
    assert "IS SAVED" not in result.stderr
    assert "true finished in" in result.stderr


def test_a_rescued_run_outlasts_a_job_that_cleans_the_temporary_folder(jobwatt):
    spare = f"jobwatt-runs-{os.geteuid()}"
    script = f"until [ -s {spare}/*/*.jwr ]; do sleep 0.05; done; rm -r {spare}"
    assert "IS SAVED" in jobwatt("run", "--out", "/proc/no", "bash", "-c", script).stderr
    assert jobwatt.report(spare)["state"] == "finished"


def test_an_empty_folder_among_the_runs_is_no_run(jobwatt):
    jobwatt("run", "--run-id", "real", "true")
    (jobwatt.runs / "plots").mkdir()
    assert jobwatt.report()["id"] == "real"
    assert "plots" not in jobwatt("list").stdout


def test_a_run_that_lacks_its_first_recording_is_listed_beside_others(jobwatt):
    for run in ("whole", "killed"):
        jobwatt("run", "--run-id", run, "true")
    for path in jobwatt.runs.glob("killed/*.jw?"):
        path.unlink()
    runs = json.loads(jobwatt("list", "--format", "json").stdout)
    assert {run["id"]: run["state"] for run in runs} == {
        "whole": "finished",
        "killed": "interrupted",
    }


@pytest.mark.parametrize("kib", [1 << 34, 256])
def test_any_stack_limit_is_measured_under_and_reaches_the_job(jobwatt, kib):
    result = jobwatt.shell(f"ulimit -s {kib}; jobwatt run -- bash -c 'ulimit -s'")
    assert (result.returncode, result.stdout) == (0, f"{kib}\n")
    assert "bash finished in" in result.stderr
    assert jobwatt.report()["state"] == "finished"


def test_a_hundred_runs_at_once_are_a_hundred_runs(jobwatt):
    jobwatt.shell("for i in $(seq 100); do jobwatt run -- sleep 0.5 & done; wait")
    wait_until(lambda: not jobwatt.processes())
    runs = json.loads(jobwatt("list", "--format", "json").stdout)
    assert len({run["id"] for run in runs}) == 100
    assert {run["state"] for run in runs} == {"finished"}


def test_a_run_can_be_moved(jobwatt, recorded):
    recording, whole = recorded
    shutil.copytree(recording.parent, jobwatt.folder / "elsewhere", copy_function=shutil.copy)
    assert jobwatt.report("elsewhere") == whole


def test_a_job_that_cleans_its_folder_does_not_lose_the_run(jobwatt):
    script = "until [ -s jobwatt-runs/*/*.jwr ]; do sleep 0.05; done; rm -r jobwatt-runs; sleep 0.2"
    report = jobwatt.measure("--", "bash", "-c", script)
    assert (report["state"], report["warnings"]) == ("finished", [])
