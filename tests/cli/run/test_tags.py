"""Tags, from every place that can give a run one."""

import subprocess

import pytest
from harness.hardware import write
from harness.tool import codes


def test_flags_beat_variables_and_files_name_by_name(jobwatt):
    write(jobwatt.folder / "jobwatt.toml", '[tag]\nsize = 1\nsite = "here"\ngone = true\nlr = 0.5')
    env = {"JOBWATT_TAG": "size=2,layers=8,4,solver=cg"}
    flags = ("--tag", "size=64", "--tag", "gone=", "--tag", "note=a=1,b=2 é")
    assert jobwatt.measure(*flags, "--", "true", env=env)["tags"] == {
        "size": "64",
        "site": "here",
        "lr": "0.5",
        "layers": "8,4",
        "solver": "cg",
        "note": "a=1,b=2 é",
    }
    assert "solver=cg" in jobwatt("report").stdout

    write(jobwatt.folder / "jobwatt.toml", jobwatt("config", *flags).stdout)
    assert jobwatt.measure("--", "true")["tags"]["note"] == "a=1,b=2 é"


def test_a_job_tags_its_own_run_from_many_processes(jobwatt):
    script = (
        "cd /; for i in 1 2 3 4 5 6; do jobwatt tag n$i=$i same=x & done; wait; jobwatt tag a=2"
    )
    tags = jobwatt.measure("--tag", "a=1", "--", "sh", "-c", script)["tags"]
    assert tags == {"a": "2", "same": "x", **{f"n{i}": str(i) for i in range(1, 7)}}


def test_a_script_tags_the_run_that_it_started(jobwatt):
    assert jobwatt.shell("set -e; jobwatt start; jobwatt tag a=1; jobwatt stop").returncode == 0
    report = jobwatt.report()
    assert (report["tags"], report["state"]) == ({"a": "1"}, "finished")


def test_a_tag_never_fails_a_job(jobwatt):
    assert "--run" in jobwatt("tag", "a=1").stderr
    assert jobwatt("tag", "--quiet", "a=1").stderr == ""
    done = jobwatt("run", "--", "sh", "-c", "mv jobwatt-runs moved && jobwatt tag a=1")
    assert "no tag is stored" in done.stderr
    assert "on one line" in jobwatt("run", "--", "sh", "-ec", 'jobwatt tag "a=$(seq 2)"').stderr


def test_a_finished_run_is_tagged_without_a_change_to_its_recordings(jobwatt):
    jobwatt("run", "--run-id", "one", "--tag", "a=1", "--tag", "b=1", "--", "true")
    before = [(path.read_bytes(), path.stat().st_mtime_ns) for path in jobwatt.recordings()]
    jobwatt("tag", "--run", "one", "a=", "B=2", "../x/y=<3>")
    assert jobwatt.report()["tags"] == {"b": "1", "B": "2", "../x/y": "<3>"}
    assert [(path.read_bytes(), path.stat().st_mtime_ns) for path in jobwatt.recordings()] == before

    next(jobwatt.runs.glob("one/tag-B-*")).write_bytes(b"\0\0")
    report = jobwatt.report()
    assert "tags-unreadable" in codes(report)
    assert report["tags"] == {"b": "1", "../x/y": "<3>"}
    many = (f"t{i}=1" for i in range(199))
    assert "more than 200" in jobwatt("tag", "--run", "one", *many, status=1).stderr


@pytest.mark.parametrize(
    "tag", ["size", "=1", "a,b=1", "a<b=1", "a=\x1b[1m", "a=" + "x" * 257, "a=1\n2"]
)
def test_a_wrong_tag_is_refused_before_the_job(jobwatt, tag):
    assert "it takes" in jobwatt("run", "--tag", tag, "--", "touch", "ran", status=125).stderr
    assert not (jobwatt.folder / "ran").exists()
    assert "it takes" in jobwatt("tag", tag, status=2).stderr


def test_the_commit_is_recorded_however_git_keeps_it(jobwatt):
    def git(*arguments):
        author = ("-c", "user.name=test", "-c", "user.email=test@example.org")
        return subprocess.check_output(
            ["git", *author, *arguments], cwd=jobwatt.folder, text=True
        ).strip()

    def recorded(folder="."):
        assert (
            jobwatt.shell(f"cd {folder} && jobwatt run --out {jobwatt.runs} -- true").returncode
            == 0
        )
        return jobwatt.report()["tags"].get("commit")

    git("init", "-q")
    assert recorded() is None
    git("commit", "-q", "--allow-empty", "-m", "one")
    first = git("rev-parse", "HEAD")
    (jobwatt.folder / "below").mkdir()
    assert recorded("below") == first
    git("worktree", "add", "-q", "other")
    git("commit", "-q", "--allow-empty", "-m", "two")
    git("pack-refs", "--all")
    assert (recorded(), recorded("other")) == (git("rev-parse", "HEAD"), first)
    git("checkout", "-q", first)
    assert recorded() == first
    assert len(jobwatt("list", "--where", f"commit={first[:7]}").stdout.splitlines()) == 1 + 3
    assert jobwatt("list").stdout.count(first[:8]) == 3
    assert jobwatt.measure("--tag", "commit=", "--", "true")["tags"] == {}

    jobwatt("tag", "--run", jobwatt.runs, "a=1")
    assert "jobwatt-runs" not in git("status", "--short")
