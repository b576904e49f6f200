"""jobwatt run --pid"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from harness.profiles import assert_adds_up, by_name, compile_program
from harness.tool import BINARY, codes, devices, process_state, unwrapped, wait_until

# It does its past, says so, and does the rest when it is given a line.
JOB = """
import os, signal, sys, threading, time
def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(2000))
def write(mib):
    with open(os.devnull, "wb") as file:
        for _ in range(mib):
            file.write(bytes(1 << 20))
def forked(work):
    if (child := os.fork()) == 0:
        work()
        os._exit(0)
    return child
{past}
print(flush=True)
sys.stdin.readline()
{rest}
"""


def start_job(jobwatt, past="", rest="", env=None):
    (jobwatt.folder / "job.py").write_text(JOB.format(past=past, rest=rest))
    job = subprocess.Popen(
        [sys.executable, "-S", "job.py"],
        cwd=jobwatt.folder,
        env=env or {},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    job.stdout.readline()
    return job


def attach(jobwatt, job, *flags, **options):
    measuring = jobwatt.start("run", "--pid", job.pid, *flags, **options)
    assert measuring.stderr.readline().startswith("jobwatt: measuring ")
    return measuring


def finish(jobwatt, job, measuring):
    job.communicate("\n")
    measuring.communicate()
    assert measuring.returncode == 0
    return jobwatt.report()


def partial(report):
    return [each["message"] for each in report["warnings"] if each["code"] == "part-of-job"]


def test_only_what_the_process_and_its_descendants_do_from_now_on_counts(jobwatt):
    past = """
burn(0.4); write(300); bytearray(b"x") * (200 << 20)
os.waitpid(forked(lambda: burn(0.2)), 0)
go, release = os.pipe()
older = forked(lambda: (burn(0.2), os.write(1, b"\\n"), os.read(go, 1), burn(0.2)))
"""
    rest = """
os.write(release, b"x"); time.sleep(0.3); write(20)
os.waitpid(forked(lambda: burn(0.2)), 0); os.waitpid(older, 0)
thread = threading.Thread(target=burn, args=[0.2]); thread.start(); thread.join()
time.sleep(0.3); burn(0.2); os._exit(7)
"""
    job = start_job(jobwatt, past, rest)
    job.stdout.readline()
    report = finish(jobwatt, job, attach(jobwatt, job, "--tag", "size=3"))
    assert job.returncode == 7
    assert 0.77 < report["cpu_s"] < 1.05
    assert report["written_bytes"] == pytest.approx(20 << 20, rel=0.05)
    assert report["max_rss_bytes"] < 100 << 20
    assert (report["state"], report["exit_code"], report["signal"]) == ("finished", None, None)
    assert report["name"].endswith(" job.py")
    assert report["command"] == [sys.executable, "-S", "job.py"]
    assert report["tags"]["size"] == "3"
    assert "cpu-time-incomplete" not in codes(report)
    (message,) = partial(report)
    assert "lack the first" in message
    assert "only a part" in jobwatt("report", "--methods").stdout
    assert_adds_up(report)


def test_without_perf_events_the_last_moments_are_still_seen(jobwatt):
    refuse = compile_program(jobwatt.folder, "without_perf.c")
    job = start_job(jobwatt, rest="burn(0.7); os._exit(0)")
    measuring = subprocess.Popen(
        [refuse, "jobwatt", "run", "--pid", str(job.pid)],
        cwd=jobwatt.folder,
        env=jobwatt.env,
        stderr=subprocess.PIPE,
    )
    measuring.stderr.readline()
    assert 0.6 < finish(jobwatt, job, measuring)["cpu_s"] < 0.8


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_ends_the_measurement_and_never_reaches_the_process(jobwatt, number):
    past = "signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())"
    job = start_job(jobwatt, past, "print(len(signal.sigpending()))")
    measuring = attach(jobwatt, job)
    os.killpg(measuring.pid, number)
    summary = measuring.communicate()[1]
    wait_until(lambda: not jobwatt.processes("jw-sampler"))
    report = jobwatt.report()
    if number == signal.SIGKILL:
        assert report["state"] == "interrupted"
    else:
        assert (measuring.returncode, report["state"]) == (0, "finished")
        assert "job.py measured for" in summary
        assert "still running" in partial(report)[1]
    assert job.communicate("\n")[0] == "0\n"


def test_under_nohup_a_hangup_does_not_end_it(jobwatt):
    job = start_job(jobwatt, rest="time.sleep(0.2)")
    ignore = lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)  # noqa: E731
    measuring = attach(jobwatt, job, preexec_fn=ignore)
    measuring.send_signal(signal.SIGHUP)
    assert len(partial(finish(jobwatt, job, measuring))) == 1


def test_a_zombie_has_ended_and_an_inherited_pipe_is_not_held_open(jobwatt):
    job = start_job(jobwatt)
    measuring = attach(jobwatt, job, pass_fds=[job.stdin.fileno()])
    job.stdin.close()
    assert measuring.wait(30) == 0
    assert process_state(job.pid) == "Z"
    assert "has ended already" in jobwatt("run", "--pid", job.pid, status=125).stderr
    job.wait()
    assert f"no process {job.pid}" in jobwatt("run", "--pid", job.pid, status=125).stderr
    assert len(jobwatt.recordings()) == 1


def test_a_process_lives_as_long_as_any_of_its_threads(jobwatt):
    past = """
import ctypes
threading.Thread(target=lambda: (sys.stdin.readline(), burn(0.3), os._exit(0))).start()
print(flush=True)
ctypes.CDLL(None).pthread_exit(None)
"""
    job = start_job(jobwatt, past)
    wait_until(lambda: process_state(job.pid) == "Z")
    thread = max(set(os.listdir(f"/proc/{job.pid}/task")) - {str(job.pid)})
    refusal = jobwatt("run", "--pid", thread, status=125).stderr
    assert f"{thread} is a thread" in refusal
    assert f"--pid {job.pid}" in refusal
    assert finish(jobwatt, job, attach(jobwatt, job))["cpu_s"] == pytest.approx(0.3, abs=0.08)


def test_a_new_process_with_the_same_pid_is_not_taken_for_it(jobwatt):
    (jobwatt.folder / "reuse.sh").write_text("""
        sleep 100 & first=$!
        jobwatt run --pid $first 2>log & measuring=$!
        until grep -q measuring log; do sleep 0.02; done
        kill -STOP $measuring; kill -KILL $first; wait $first
        until [ "$second" = $first ]; do
          echo $((first - 1)) >/proc/sys/kernel/ns_last_pid; sleep 100 & second=$!
        done
        kill -CONT $measuring; wait $measuring && kill -0 $second""")
    done = jobwatt.shell("timeout 30 unshare -Ur --pid --kill-child --mount-proc sh reuse.sh")
    assert done.returncode == 0, done.stderr
    assert len(partial(jobwatt.report())) == 1


def test_the_gpus_and_the_scheduler_job_are_those_of_the_process(jobwatt, simulator, gpus):
    simulator.nvidia(gpus, 0, 100), simulator.nvidia(gpus, 1, 300)
    own = {"CUDA_VISIBLE_DEVICES": "1", "PBS_JOBID": "88.server"}
    job = start_job(jobwatt, rest="time.sleep(0.6)", env=own)
    measuring = attach(jobwatt, job, "--name", "train", env={"CUDA_VISIBLE_DEVICES": "0"})
    report = finish(jobwatt, job, measuring)
    counted = [
        each for each in devices(report).values() if each["kind"] == "gpu" and each["counted"]
    ]
    assert len(counted) == 1
    assert counted[0]["energy"]["joules"] / report["duration_s"] == pytest.approx(300, rel=0.3)
    assert (report["name"], report["job_id"]) == ("train", "88")


def test_a_process_that_the_shell_is_still_starting_gets_its_own_name(jobwatt):
    done = jobwatt.shell("env sleep 1 & jobwatt run --quiet --pid $!")
    assert (done.returncode, done.stderr) == (0, "")
    assert jobwatt.report()["command"] == ["sleep", "1"]


def test_it_can_be_profiled_and_keeps_its_own_perf_map(jobwatt):
    job = start_job(jobwatt, "burn(0.3)", "burn(0.5); print(flush=True); sys.stdin.readline()")
    names = Path(f"/tmp/perf-{job.pid}.map")
    names.write_text("1000 10 py::burn:job.py\n")
    try:
        measuring = attach(jobwatt, job, "--profile")
        print(file=job.stdin, flush=True)
        job.stdout.readline()
        measuring.terminate()
        measuring.communicate()
        wait_until(lambda: not jobwatt.processes("jw-profile"))
        assert names.exists()
    finally:
        names.unlink(missing_ok=True)
    report = jobwatt.report()
    assert report["cpu_s"] == pytest.approx(0.5, abs=0.1)
    functions = by_name(report["functions"])
    assert functions["_PyEval_EvalFrameDefault"]["inclusive"]["cpu_s"] > 0.35
    assert_adds_up(report)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--pid", "0"], "the id of one process"),
        (["--pid=-1"], "the id of one process"),
        (["--pid", ""], "the id of one process"),
        (["--pid", "python"], "the id of one process"),
        (["--pid", "99999999999"], "the id of one process"),
        (["--pid", "12\n13"], 'cannot be "12 13"'),
        (["--pid", "12", "--pid", "13"], 'cannot be "12 13"'),
        (["--pid", "1", "--", "true"], 'no command such as "true"'),
        (["--pid", "1", "--rounds", "2"], "--rounds does not go with --pid"),
        (["--pid", "1", "--warmup-rounds", "1"], "--warmup-rounds does not go with --pid"),
        (["--pid", "1", "--parsec"], "--parsec does not go with --pid"),
        (["--pid", "1", "--allow-control"], "--allow-control does not go with --pid"),
    ],
)
def test_what_makes_no_sense_is_refused(jobwatt, arguments, message):
    assert message in jobwatt("run", *arguments, status=125).stderr
    assert not jobwatt.runs.exists()


def test_it_refuses_itself(jobwatt):
    assert "this jobwatt itself" in jobwatt.shell("exec jobwatt run --pid $$").stderr


def test_rounds_from_a_variable_were_meant_for_other_runs(jobwatt):
    job = start_job(jobwatt)
    report = finish(jobwatt, job, attach(jobwatt, job, env={"JOBWATT_WARMUP_ROUNDS": "2"}))
    assert len(report["rounds"]) == 1


def test_another_users_process_is_refused():
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o777)
        is_root = os.geteuid() == 0
        done = subprocess.run(
            [shutil.copy(BINARY, name), "run", "--pid", str(os.getpid() if is_root else 1)],
            cwd=name,
            env={},
            user="nobody" if is_root else None,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 125
        assert "belongs to another user (uid 0)" in unwrapped(done.stderr)
        assert os.listdir(name) == ["jobwatt"]
