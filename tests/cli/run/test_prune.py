"""jobwatt prune"""

import os
import shutil
import signal
import subprocess
import time

import pytest
from harness.ear import apps
from harness.tool import BINARY, wait_until

DAY = 86400


def set_age(folder, days):
    then = time.time() - days * DAY
    for path in [folder, *folder.rglob("*")]:
        os.utime(path, (then, then), follow_symlinks=False)


def imported(jobwatt, job, days_ago):
    """A run that took place that long ago, and whose files are new."""
    row = {"job": job, "start": int(time.time() - days_ago * DAY), "seconds": 60, "watts": 100}
    (jobwatt.folder / "apps.csv").write_text(apps(row))
    before = set(jobwatt.runs.glob("*"))
    jobwatt("import", "apps.csv")
    (folder,) = set(jobwatt.runs.glob("*")) - before
    return folder


def old_run(jobwatt, job=1, days=40):
    folder = imported(jobwatt, job, days)
    set_age(folder, days - 0.01)
    return folder


def snapshot(folder):
    return {path: path.lstat().st_mtime_ns for path in [folder, *folder.rglob("*")]}


def prune(jobwatt, *flags, age="30d", **options):
    return jobwatt("prune", "--older-than", age, *flags, **options).stdout


def test_it_shows_the_old_runs_and_their_space_and_removes_them_only_with_yes(jobwatt):
    newer, old, older = (old_run(jobwatt, job, days) for job, days in enumerate([29, 31, 400], 1))
    for summary in jobwatt.runs.glob("*/*.jws"):
        summary.unlink()
    before = snapshot(jobwatt.runs)
    usage = subprocess.run(["du", "-ck", old, older], capture_output=True, text=True).stdout
    kib = int(usage.split()[-2])

    shown = prune(jobwatt)
    assert [line.split()[0] for line in shown.splitlines()[1:3]] == [
        f"jobwatt-runs/{run.name}" for run in (older, old)
    ]
    assert f"Would remove 2 runs and free {kib:#.3g} KiB. 1 newer run stays." in shown
    assert snapshot(jobwatt.runs) == before

    assert f"Removed 2 runs and freed {kib:#.3g} KiB." in prune(jobwatt, "--yes")
    assert list(jobwatt.runs.iterdir()) == [newer]
    assert "Nothing was removed." in prune(jobwatt, "--yes")


def test_many_runs_that_stay_for_one_reason_are_counted(jobwatt):
    rows = [
        {"job": job, "start": 10**9 + job * DAY, "seconds": 60, "watts": 100}
        for job in range(1, 14)
    ]
    (jobwatt.folder / "apps.csv").write_text(apps(*rows))
    jobwatt("import", "apps.csv")
    shown = prune(jobwatt)
    assert shown.count(" stays: it was written, imported") == 10
    assert "The same holds for 3 more runs: it was written, imported" in shown


def test_ages_as_people_type_them(jobwatt):
    old_run(jobwatt, days=15)
    for age in ["14d", "2w", "14 days", "2 Weeks", "14.5D", "336h", "90min", "0s"]:
        assert "Would remove 1 run" in prune(jobwatt, age=age), age
    for age in ["16d", "3w", "384h", "1e300d"]:
        assert "nothing to remove" in prune(jobwatt, age=age), age
    for age in ["30", "3m", "-1d", "d", "", "nand", "1d12h", "2025-01-01"]:
        refusal = jobwatt("prune", "--yes", "--older-than", age, status=2).stderr
        assert "such as 30d" in refusal, age
    assert "--older-than 30d" in jobwatt("prune", "--yes", status=2).stderr
    assert len(jobwatt.recordings()) == 1


def test_a_run_is_as_old_as_its_latest_change(jobwatt):
    just_imported = imported(jobwatt, 1, 400)
    tagged, reported = old_run(jobwatt, 2), old_run(jobwatt, 3)
    jobwatt("tag", "--run", tagged, "paper=yes")
    jobwatt("report", reported)
    jobwatt("run", "--run-id", "new", "true")
    set_age(jobwatt.runs / "new", 400)  # as an archive without times would give it
    shown = prune(jobwatt, "--yes")
    assert set(jobwatt.runs.iterdir()) == {just_imported, tagged, jobwatt.runs / "new"}
    assert shown.count("imported, copied or tagged more recently") == 2


def test_all_that_jobwatt_puts_in_a_run_goes_with_it(jobwatt):
    (jobwatt.folder / "own.toml").write_text("[plugins.taskstats]\n")
    flags = ["--run-id", "a", "--replace", "--allow-control", "--config", "own.toml"]
    jobwatt("run", *flags, "--", "sh", "-c", "jobwatt tag k=v; exit 3", status=3)
    jobwatt("run", *flags, "--", "sleep", "0.1")
    now = time.time()
    rows = "".join(f"{now + step / 100:.3f},100\n" for step in range(-3000, 100))
    (jobwatt.folder / "wall.csv").write_text("time,watts\n" + rows)
    jobwatt("import", "--into", "a", "--covers", "node", "wall.csv")
    (jobwatt.runs / "a/steps-0badc0de-42.jsonl").touch()  # as Python's steps leave it
    assert {".jwp", ".jwt", ".jwm"} <= {path.suffix for path in jobwatt.runs.rglob("*")}
    assert "Removed 2 runs" in prune(jobwatt, "--yes", age="0s")
    assert list(jobwatt.runs.iterdir()) == []


def test_a_running_run_stays_and_a_killed_one_needs_a_flag(jobwatt):
    running = jobwatt.start("run", "--run-id", "a", "sleep", "100")
    jobwatt.await_recording()
    assert "a stays: it is still running" in prune(jobwatt, "--yes", "--interrupted", age="0s")
    running.send_signal(signal.SIGKILL)
    running.communicate()
    wait_until(lambda: not jobwatt.processes("jw-sampler"))
    assert "a stays: it was interrupted" in prune(jobwatt, "--yes", age="0s")
    assert "Removed 1 run" in prune(jobwatt, "--yes", "--interrupted", age="0s")


def recording_of(run):
    return next(run.glob("*.jwr"))


def link_to_elsewhere(path):
    path.symlink_to(path.rename(path.parents[1] / f"moved-{path.name}"))


SPOILERS = {
    "jobwatt did not make notes.txt": lambda run: (run / "notes.txt").touch(),
    "jobwatt did not make plots": lambda run: (run / "plots").mkdir(),
    "jobwatt did not make output.log": lambda run: (run / "output.log").touch(),
    "jobwatt did not make .gitignore": lambda run: (run / ".gitignore").write_text("*.png\n"),
    "jobwatt did not make pipe.jwr": lambda run: os.mkfifo(run / "pipe.jwr"),
    "its folder is a symbolic link": link_to_elsewhere,
    "plugins is a symbolic link": lambda run: (run / "plugins").symlink_to(run.parents[1]),
    "its folder belongs to another user": lambda run: os.chown(run, 65534, -1),
    ".jwr belongs to another user": lambda run: os.chown(recording_of(run), 65534, -1),
    "its folder is write-protected": lambda run: run.chmod(0o555),
    "a recording cannot be read": lambda run: (run / "n2.0badc0de.jwr").write_text("text"),
}


@pytest.mark.parametrize("reason", SPOILERS)
def test_a_run_stays_whole_unless_all_in_it_is_ours(jobwatt, reason):
    if "another user" in reason and os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    run = old_run(jobwatt)
    SPOILERS[reason](run)
    set_age(run, 39)
    before = snapshot(jobwatt.folder)
    shown = prune(jobwatt, "--yes", "--interrupted")
    assert f"jobwatt-runs/{run.name} stays: " in shown
    assert reason in shown
    assert snapshot(jobwatt.folder) == before


def test_what_is_no_run_is_not_touched(jobwatt):
    (jobwatt.runs / "empty").mkdir(parents=True)
    set_age(jobwatt.runs, 99)
    assert "Nothing was removed" in prune(jobwatt, "--yes", "--interrupted")
    run = old_run(jobwatt)
    shutil.copytree(run, jobwatt.runs / "archive/kept")
    (jobwatt.runs / "table.csv").touch()
    set_age(jobwatt.runs, 39)
    assert "is a run" in jobwatt("prune", "--older-than", "1d", "--yes", run, status=2).stderr
    jobwatt("prune", "--older-than", "1d", "--yes", "jobwatt-runs", "nowhere", status=1)
    (jobwatt.folder / "link").symlink_to(jobwatt.runs)
    assert "Removed 1 run " in prune(jobwatt, "--yes", "link", "jobwatt-runs/")
    assert {path.name for path in jobwatt.runs.iterdir()} == {"empty", "archive", "table.csv"}
    assert recording_of(jobwatt.runs / "archive/kept")


def prune_with_fault(jobwatt, fault):
    """strace makes one system call fail, or kills prune there."""
    command = ["strace", "-f", "-o", os.devnull, "-e", f"inject={fault}"]
    command += [BINARY, "prune", "--older-than", "0s", "--yes"]
    return subprocess.run(
        command, cwd=jobwatt.folder, env=jobwatt.env, capture_output=True, text=True
    )


def test_killed_half_way_it_leaves_no_part_of_a_run_and_the_next_one_finishes(jobwatt):
    jobwatt("run", "--run-id", "a", "true")
    assert prune_with_fault(jobwatt, "unlinkat:signal=KILL:when=2").returncode != 0
    assert list(jobwatt.runs.glob(".*/*.jwr"))
    assert "holds no run" in jobwatt("report", status=1).stderr
    assert "left by an earlier prune" in prune(jobwatt)
    prune(jobwatt, "--yes")
    assert list(jobwatt.runs.iterdir()) == []


def test_a_failed_removal_is_named_and_fails_the_command(jobwatt):
    jobwatt("run", "--run-id", "a", "true")
    done = prune_with_fault(jobwatt, "/^rename:error=EROFS")
    assert done.returncode == 1
    assert "cannot remove jobwatt-runs/a: read-only file system" in done.stdout
    assert jobwatt.report()["state"] == "finished"
