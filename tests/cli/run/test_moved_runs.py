"""Jobs and users stash, move, replace and remove a run's files while it goes on."""

import subprocess
import sys

import pytest
from harness.tool import BUILD, wait_until

AWAIT_RECORDING = "until [ -s jobwatt-runs/r/*.jwr ]; do sleep 0.05; done"


@pytest.fixture
def repository(jobwatt):
    """The working directory, as a git repository with a change to stash."""
    temporary = jobwatt.folder / ".git/tmp"
    jobwatt.env["TMPDIR"] = str(temporary)
    made = jobwatt.shell(
        "git init -q && git config user.name A && git config user.email a@example.org && "
        "echo a >a && git add . && git commit -qm a && echo b >>a"
    )
    assert made.returncode == 0, made.stderr
    temporary.mkdir()
    return temporary


def run_script(jobwatt, script):
    options = ("--run-id", "r", "--sync-period", "100ms")
    return jobwatt("run", *options, "bash", "-ec", f"{AWAIT_RECORDING}; sleep 0.1; {script}")


def assert_whole(jobwatt, run="jobwatt-runs/r"):
    report = jobwatt.report(run)
    assert (report["state"], report["exit_code"], report["warnings"]) == ("finished", 0, [])
    assert len(list(jobwatt.folder.rglob("*.jwr"))) == 1


def untracked(jobwatt):
    return jobwatt.shell("git ls-files --others --exclude-standard").stdout.split()


@pytest.mark.usefixtures("repository")
def test_git_passes_over_a_run(jobwatt):
    run_script(jobwatt, "git stash -uq; git clean -fdq; ls jobwatt-runs/r/*.jwr; git stash pop -q")
    assert_whole(jobwatt)
    assert untracked(jobwatt) == []


@pytest.mark.usefixtures("repository")
def test_git_passes_over_the_steps_of_a_loop(jobwatt):
    code = "import jobwatt; list(jobwatt.steps(range(2)))"
    jobwatt("run", "--", sys.executable, "-c", code, env={"PYTHONPATH": str(BUILD / "python")})
    assert list(jobwatt.runs.glob("*/steps-*"))
    assert untracked(jobwatt) == []


@pytest.mark.usefixtures("repository")
def test_git_still_sees_the_users_own_files(jobwatt):
    jobwatt.shell("mkdir -p results/old/plugins; touch results/table results/old/plugins/mine")
    jobwatt("run", "--out", "results", "--run-id", "new", "true")
    jobwatt.shell("touch results/new/notes")
    assert untracked(jobwatt) == ["results/new/notes", "results/old/plugins/mine", "results/table"]
    jobwatt("run", "--out", "results", "--run-id", "old", "true")
    assert "results/old/plugins/mine" in untracked(jobwatt)


def test_a_stash_of_ignored_files_can_be_popped(jobwatt, repository):
    parked = f"until [ -s {repository}/*/r/*.jwr ]; do sleep 0.05; done"
    result = run_script(jobwatt, f"git stash --all -q; {parked}; git stash pop -q")
    assert f"it is kept in {repository}" in result.stderr
    assert_whole(jobwatt)


@pytest.mark.usefixtures("repository")
def test_a_run_that_stays_in_the_stash_is_put_back_at_the_end(jobwatt):
    run_script(jobwatt, "git stash --all -q; sleep 1")
    assert_whole(jobwatt)


@pytest.mark.usefixtures("repository")
def test_a_removed_run_is_back_before_the_end_despite_an_older_stash(jobwatt):
    assert jobwatt.shell("git stash -q && sleep 0.05").returncode == 0
    run_script(jobwatt, f"git clean -fdxq; {AWAIT_RECORDING}")
    assert_whole(jobwatt)


@pytest.mark.parametrize(
    "script",
    [
        "tar cf a.tar jobwatt-runs; rm -r jobwatt-runs; tar xf a.tar",
        "cd jobwatt-runs/r; name=$(echo *.jwr); cp $name copy; mv copy $name",
        "cd jobwatt-runs/r; name=$(echo *.jwr); mv $name $name.bak",
    ],
)
def test_a_recording_that_is_replaced_by_an_old_copy_goes_on(jobwatt, script):
    run_script(jobwatt, script)
    assert_whole(jobwatt)


def test_a_recording_that_is_overwritten_in_place_is_said_to_be_incomplete(jobwatt):
    grown = "while cmp -s old *.jwr; do sleep 0.05; done"
    result = run_script(jobwatt, f"cd jobwatt-runs/r; cp *.jwr old; {grown}; cp old *.jwr")
    assert "was overwritten, and has lost readings" in result.stderr
    assert "IS INCOMPLETE" in result.stderr
    assert jobwatt.report("r")["state"] == "finished"


def test_an_old_copy_gives_way_long_before_the_next_sync(jobwatt):
    job = jobwatt.start("run", "--sync-period", "1h", "cat", stdin=subprocess.PIPE)
    jobwatt.await_recording()
    (recording,) = jobwatt.recordings()
    copy = recording.read_bytes()
    recording.unlink()
    recording.write_bytes(copy)
    wait_until(lambda: recording.stat().st_size > len(copy))
    assert recording.read_bytes().startswith(copy)
    job.communicate("")


@pytest.mark.parametrize(
    ("move", "place"),
    [
        ("mv jobwatt-runs/r jobwatt-runs/baseline", "jobwatt-runs/baseline"),
        ("mkdir old; mv jobwatt-runs old; sleep 1; mv old older", "older/jobwatt-runs/r"),
    ],
)
def test_a_run_that_is_moved_goes_on_there(jobwatt, move, place):
    result = run_script(jobwatt, move)
    assert f"the run was moved to {jobwatt.folder / place}" in result.stderr
    assert "bash finished in" in result.stderr
    assert_whole(jobwatt, place)
    assert not (jobwatt.runs / "r").exists()
