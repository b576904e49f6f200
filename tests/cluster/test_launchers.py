"""A wrapper around each rank gives one run, under real launchers."""

import pytest
from harness.cluster import (
    GPU_WATTS,
    MPICH_JOB,
    OPEN_MPI_JOB,
    WATTS,
    expected_watts,
    node_watts,
    summaries,
)
from harness.tool import codes, devices, wait_until

WRAP = "jobwatt run --sysfs /tmp/sys --"
HYDRA = "mpiexec.mpich -launcher rsh -launcher-exec $(dirname $SLURM_CONF)/rsh"


def check_one_run(login, output, launcher, ranks=6):
    assert f"world of {ranks}" in output
    assert len(summaries(output)) == 1, output
    assert len(list(login.runs.iterdir())) == 1
    report = login.report()
    assert (report["launcher"], report["state"], report["exit_code"]) == (launcher, "finished", 0)
    assert [rank["rank"] for rank in report["ranks"]] == list(range(ranks))
    assert all(rank["cpu_s"] > 0 and rank["max_rss_bytes"] > 0 for rank in report["ranks"])
    assert node_watts(report) == expected_watts()
    assert report["energy"]["joules"] == pytest.approx(
        sum(node["energy"]["joules"] for node in report["nodes"])
    )
    assert len(list(login.runs.glob("*/[!.]*"))) == 2 * len(WATTS)
    assert not report["warnings"]
    wait_until(lambda: not login.processes("jw-sampler"))


@pytest.mark.parametrize(
    ("pmi", "job"), [("pmix", OPEN_MPI_JOB), ("pmi2", MPICH_JOB)], ids=["pmix", "pmi2"]
)
def test_srun(login, pmi, job):
    check_one_run(login, login.type(f"srun -N3 -n6 --mpi={pmi} {WRAP} {job} 1"), "slurm")


def test_open_mpi_in_a_batch_job(login):
    output = login.batch(
        "-N3 -n6 --ntasks-per-node=2", f"mpirun --bind-to none {WRAP} {OPEN_MPI_JOB} 1"
    )
    check_one_run(login, output, "openmpi")


def test_hydra_in_a_batch_job(login):
    output = login.batch("-N3 -n6 --ntasks-per-node=2", f"mpiexec.mpich {WRAP} {MPICH_JOB} 1")
    check_one_run(login, output, "hydra")


@pytest.mark.clusters("linuxproc")
def test_open_mpi_without_slurm(login):
    output = login.type(
        f"mpirun --bind-to none --host n1:2,n2:2,n3:2 "
        f"$(which jobwatt) run --sysfs /tmp/sys {OPEN_MPI_JOB} 1"
    )
    check_one_run(login, output, "openmpi")


@pytest.mark.clusters("linuxproc")
def test_hydra_without_slurm(login):
    check_one_run(login, login.type(f"{HYDRA} -hosts n1,n2,n3 -n 6 {WRAP} {MPICH_JOB} 1"), "hydra")


@pytest.mark.clusters("linuxproc")
@pytest.mark.parametrize("hosts", ["n1", "n1,n2"])
def test_hydra_lets_ranks_without_mpi_end_one_by_one(login, hosts):
    job = "sh -c 'sleep $PMI_RANK; echo lived'"
    for _ in range(2):
        assert login.type(f"{HYDRA} -hosts {hosts} -n 3 {WRAP} {job}").count("lived") == 3
    assert [len(login.report(run)["ranks"]) for run in login.runs.iterdir()] == [3, 3]


@pytest.mark.clusters("cgroup")
def test_sixty_four_ranks_on_a_node_draw_what_one_does(login):
    login.type(f"srun -w n2 -N1 -n64 --overcommit {WRAP} sleep 2")
    report = login.report()
    assert len(report["ranks"]) == 64
    assert node_watts(report) == expected_watts("n2")
    assert len(login.recordings()) == 1


def test_a_rank_may_end_before_another_begins(login):
    output = login.type(
        f"srun -w n1 -N1 -n2 sh -c 'sleep $((SLURM_PROCID * 2)); exec {WRAP} sleep 1'"
    )
    assert len(summaries(output)) == 1
    report = login.report()
    assert (report["state"], len(report["ranks"])) == ("finished", 2)
    assert report["duration_s"] == pytest.approx(
        sum(rank["duration_s"] for rank in report["ranks"])
    )
    assert node_watts(report) == expected_watts("n1")


@pytest.mark.clusters("linuxproc")
def test_the_summary_does_not_wait_for_a_slow_node_and_a_later_report_has_it(login):
    output = login.type(
        f"srun -N2 -w n1,n2 sh -c 'sleep $((SLURM_PROCID * 5)); exec {WRAP} sleep 0.5'"
    )
    assert "on 1 of 2 nodes" in summaries(output)[0]
    assert "nothing has arrived from 1 of 2 nodes: n2" in output
    assert (login.report()["state"], login.report()["missing_nodes"]) == ("finished", 0)


@pytest.mark.clusters("cgroup")
def test_two_launches_at_once_are_two_runs_whose_sum_counts_the_node_once(login):
    step = f"srun -n2 --overlap {WRAP} sleep"
    login.batch("-w n1 -N1 -n4", f"{step} 2 & sleep 1; {step} 2; wait")
    first, second = (login.report(run) for run in sorted(login.runs.iterdir()))
    both = login.report("--job", first["job_id"])
    assert both == login.report(*sorted(login.runs.iterdir()))
    assert first["duration_s"] < both["duration_s"] < first["duration_s"] + second["duration_s"]
    assert node_watts(both) == expected_watts("n1")
    assert len(both["ranks"]) == 4


@pytest.mark.clusters("linuxproc")
def test_array_tasks_are_separate_runs_of_one_job(login):
    array = login.submit("--array=0-1 -n2", f"srun {WRAP} sleep 0.5")
    login.await_idle()
    assert len(login.report("--job", array)["runs"]) == 2
    assert len(login.report("--job", f"{array}_0")["runs"]) == 1


@pytest.mark.clusters("cgroup")
def test_the_attempts_of_a_requeued_job_name_each_other(login):
    job = login.submit(
        "--requeue -w n1 -n2", f"srun {WRAP} sleep $((SLURM_RESTART_COUNT ? 1 : 300))"
    )
    login.await_nodes(1, 0.5)
    login.type(
        f"scontrol requeue {job}; until [ $(squeue -hj {job} -o %t) = PD ]; do sleep 0.1; done"
    )
    # Slurm holds a requeued job back for two minutes.
    login.type(f"sleep 1; scontrol update job={job} StartTime=now")
    login.await_idle()
    first, second = (login.report(run) for run in sorted(login.runs.iterdir()))
    assert (first["other_attempts"], second["other_attempts"]) == ([second["id"]], [first["id"]])
    total = login.report("--job", job)
    assert total["duration_s"] == pytest.approx(first["duration_s"] + second["duration_s"])


@pytest.mark.clusters("gpus")
def test_every_allocated_gpu_is_read_although_each_task_sees_only_its_own(login):
    seen = "for gpu in $JOBWATT_DEVFS/*; do (: <$gpu) 2>/dev/null && echo sees $gpu; done; sleep 2"
    output = login.type(f"srun -N2 -w n1,n2 -n4 --gpus-per-task=1 {WRAP} sh -c '{seen}'")
    assert output.count("sees") == 4
    report = login.report()
    assert (report["gpus_read"], report["gpus_allocated"]) == (4, 4)
    expected = {host: WATTS[host] + sum(GPU_WATTS) for host in ("n1", "n2")}
    assert node_watts(report) == pytest.approx(expected, rel=0.05)
    assert len(login.recordings()) == 2
    assert not report["warnings"]
    wait_until(lambda: not login.processes("jw-relay"))


@pytest.mark.clusters("gpus")
def test_other_jobs_gpus_do_not_count(login):
    login.submit("-w n1 --gpus=1", "sleep 300")
    login.type("until [ $(squeue -h -o %t) = R ]; do sleep 0.1; done")
    login.type(f"srun -w n1 -n2 --gpus=1 {WRAP} sleep 1")
    assert set(devices(login.report())) == {"package-0", "nvidia1"}


@pytest.mark.clusters("gpus")
def test_gpus_that_cannot_be_read_are_counted_out_loud(login):
    without_driver = "[ $SLURMD_NODENAME = n1 ] || unset LD_LIBRARY_PATH"
    output = login.type(f"srun -N3 --gpus-per-node=2 sh -c '{without_driver}; exec {WRAP} sleep 1'")
    assert "2 of 6 GPUs" in output
    assert {"gpus-missing", "coverage-differs"} <= codes(login.report())
