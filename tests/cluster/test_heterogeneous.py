"""The components of a heterogeneous job are one job."""

import pytest
from harness.cluster import expected_watts, node_watts, summaries

COMPONENTS = "-w n1 : -w n2,n3 -N2 -n2"
BURN = "/usr/bin/python3 -c 'import time\nwhile time.process_time() < 0.4: pass'"


def check_one_whole_run(login, output):
    assert len(summaries(output)) == 1, output
    assert len(list(login.runs.iterdir())) == 1
    report = login.report()
    assert (report["state"], report["missing_nodes"]) == ("finished", 0), output
    assert node_watts(report) == expected_watts()
    return report


def batch(login, script):
    job = login.submit(COMPONENTS, script)
    login.await_idle()
    return job


@pytest.mark.clusters("linuxproc")
def test_wrapped_ranks_of_all_components_are_one_run(login):
    wrapped = "jobwatt run -- sleep 1"
    output = login.type(f"srun -w n1 {wrapped} : -w n2,n3 -N2 -n2 {wrapped}")
    report = check_one_whole_run(login, output)
    assert [rank["rank"] for rank in report["ranks"]] == [0, 1, 2]


@pytest.mark.parametrize(
    "script", ["jobwatt run -- {}", "jobwatt start; {}; jobwatt stop"], ids=["run", "start"]
)
def test_the_allocation_is_all_components(login, script):
    batch(login, script.format(f"srun {BURN} : {BURN}"))
    report = check_one_whole_run(login, login.output())
    assert [node["cpu_s"] for node in report["nodes"]] == pytest.approx([0.4] * 3, abs=0.12)


@pytest.mark.clusters("linuxproc")
def test_under_salloc_nested_ranks_join(login):
    inner = "jobwatt run -- sleep 1"
    output = login.type(f"salloc {COMPONENTS} jobwatt run -- srun {inner} : {inner}")
    assert len(check_one_whole_run(login, output)["ranks"]) == 3


@pytest.mark.clusters("linuxproc")
def test_any_of_its_ids_reports_the_steps_of_all_components(login):
    steps = [f"srun --het-group={group} jobwatt run --this-node sleep 1 &" for group in (0, 1)]
    job = batch(login, "\n".join([*steps, "wait"]))
    assert len(list(login.runs.iterdir())) == 2
    for name in (job, f"{job}+1", str(int(job) + 1)):
        assert node_watts(login.report("--job", name)) == expected_watts()


@pytest.mark.clusters("linuxproc")
def test_a_job_that_it_submits_is_no_component(login):
    batch(login, "sbatch -o inner.out -w n3 --wrap 'jobwatt run -- sleep 1'")
    report = login.report()
    assert (list(node_watts(report)), report["missing_nodes"]) == (["n3"], 0)
