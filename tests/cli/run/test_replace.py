"""--replace starts an id afresh, and keeps its earlier run."""

import json
import subprocess

import pytest

AFRESH = ("--run-id", "after", "--replace")


def names_by_id(jobwatt):
    runs = json.loads(jobwatt("list", "--format", "json").stdout)
    return {run["folder"].rpartition("/")[2]: run["name"] for run in runs}


def rank_of(launch, rank, size):
    """Each rank is on a node of its own."""
    return {
        "PMIX_NAMESPACE": launch,
        "OMPI_COMM_WORLD_RANK": str(rank),
        "OMPI_COMM_WORLD_SIZE": str(size),
        "JOBWATT_NODE_NAME": f"n{rank}",
    }


def test_earlier_runs_are_kept_whole_in_their_order(jobwatt):
    assert "kept as" not in jobwatt("run", *AFRESH, "--name", "a", "--rounds", 2, "true").stderr
    first = {path.name: path.read_bytes() for path in jobwatt.recordings()}
    result = jobwatt("run", *AFRESH, "--name", "b", "true")
    assert "the earlier run after is kept as after.1" in result.stderr
    jobwatt("run", *AFRESH, "--name", "c", "--rounds", 3, "true")
    assert names_by_id(jobwatt) == {"after.1": "a", "after.2": "b", "after": "c"}
    assert {path.name: path.read_bytes() for path in jobwatt.runs.glob("after.1/*.jwr")} == first
    assert len(jobwatt.report("after.1")["rounds"]) == 2
    assert len(jobwatt.report("after")["rounds"]) == 3
    assert jobwatt.report()["name"] == "c"


def test_start_replaces_too(jobwatt):
    jobwatt("run", "--run-id", "after", "true")
    jobwatt("start", *AFRESH, "--name", "session")
    jobwatt("stop", "--run-id", "after")
    assert names_by_id(jobwatt) == {"after.1": "true", "after": "session"}


@pytest.mark.parametrize("node", ["here", "elsewhere"])
def test_a_run_that_is_going_on_is_left_alone(jobwatt, node):
    job = jobwatt.start(
        "run", "--run-id", "after", "--node-name", node, "cat", stdin=subprocess.PIPE
    )
    jobwatt.await_recording()
    result = jobwatt("run", *AFRESH, "--node-name", "here", "touch", "ran", status=125)
    assert "still going on" in result.stderr
    assert not (jobwatt.folder / "ran").exists()
    job.communicate("")
    assert names_by_id(jobwatt) == {"after": "cat"}
    assert jobwatt.report()["state"] == "finished"


def test_a_killed_run_is_replaced(jobwatt):
    job = jobwatt.start("run", "--run-id", "after", "cat", stdin=subprocess.PIPE)
    jobwatt.await_recording()
    jobwatt.kill_everything()
    job.communicate()
    jobwatt("run", *AFRESH, "true")
    assert names_by_id(jobwatt) == {"after.1": "cat", "after": "true"}


def test_a_nested_run_replaces_nothing(jobwatt):
    variables = {"JOBWATT_RUN_ID": "after", "JOBWATT_REPLACE": "true"}
    jobwatt("run", "true", env=variables)
    script = "jobwatt run true; jobwatt run --replace true"
    assert "ignores --replace" in jobwatt("run", "sh", "-ec", script, env=variables).stderr
    assert names_by_id(jobwatt) == {"after.1": "true", "after": "sh"}


def test_the_ranks_of_a_launch_replace_once_however_late_they_are(jobwatt):
    size = 12
    for launch in ("a", "b", "c"):
        command = ("run", *AFRESH, "--quiet", "--name", launch, "true")
        ranks = [jobwatt.start(*command, env=rank_of(launch, i, size)) for i in range(size - 1)]
        assert [(rank.communicate()[1], rank.returncode)[1] for rank in ranks] == [0] * (size - 1)
        jobwatt(*command, env=rank_of(launch, size - 1, size))
    assert names_by_id(jobwatt) == {"after.1": "a", "after.2": "b", "after": "c"}
    for run in jobwatt.runs.iterdir():
        assert sorted(rank["rank"] for rank in jobwatt.report(run)["ranks"]) == list(range(size))


def test_ranks_without_an_id_in_common_are_refused(jobwatt):
    jobwatt("run", "--run-id", "after", "true")
    result = jobwatt("run", *AFRESH, "true", env={"PMI_SIZE": "2", "PMI_RANK": "1"}, status=125)
    assert "give a new --run-id" in result.stderr
    assert names_by_id(jobwatt) == {"after": "true"}


def test_the_flag_needs_an_id_that_leaves_room_for_a_number(jobwatt):
    assert "needs --run-id" in jobwatt("run", "--replace", "true", status=125).stderr
    command = ("run", "--run-id", "x" * 63, "--replace", "true")
    jobwatt(*command)
    assert "shorter --run-id" in jobwatt(*command, status=125).stderr
    assert list(names_by_id(jobwatt)) == ["x" * 63]
