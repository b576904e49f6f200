"""One wrapper, or none, measures every node of an allocation."""

import pytest
from harness.cluster import GPU_WATTS, OPEN_MPI_JOB, WATTS, expected_watts, node_watts, summaries
from harness.hardware import write
from harness.tool import codes, wait_until


def check_whole_allocation(login, output):
    assert len(summaries(output)) == 1, output
    assert len(list(login.runs.iterdir())) == 1
    report = login.report()
    assert (report["state"], report["missing_nodes"]) == ("finished", 0), output
    assert node_watts(report) == expected_watts()
    assert len(login.recordings()) == 3
    return report


def test_a_workflow_keeps_all_its_cpus(login):
    steps = "srun --immediate=5 --exact -n12 sleep 0.5 && srun -N1 -n1 sleep 0.5"
    report = check_whole_allocation(
        login, login.batch("-N3 -n12", f"jobwatt run -- sh -c '{steps}'")
    )
    assert (report["exit_code"], report["name"]) == (0, "sh")
    assert report["imbalance"]["highest_above_mean"] == pytest.approx(400 / (700 / 3) - 1, abs=0.15)


def test_rounds_of_an_mpi_program(login):
    script = f"jobwatt run --rounds 2 --warmup-rounds 1 -- srun --mpi=pmix {OPEN_MPI_JOB} 0.3"
    output = login.batch("-N3 -n3", script)
    assert output.count("world of 3") == 3
    report = check_whole_allocation(login, output)
    assert [
        entry["energy"]["joules"] / entry["duration_s"] for entry in report["rounds"]
    ] == pytest.approx([700, 700], rel=0.05)


@pytest.mark.clusters("linuxproc")
def test_rounds_on_one_rank_of_several_are_refused_with_the_right_command(login):
    output = login.type("srun -n2 jobwatt run --rounds 3 -- ./app", status=125)
    assert "jobwatt run --rounds 3 -- srun ... ./app" in output


def test_nested_wrappers_join_the_run_and_add_their_ranks(login):
    script = f"jobwatt run -- mpirun --bind-to none jobwatt run -- {OPEN_MPI_JOB} 1"
    report = check_whole_allocation(login, login.batch("-N3 -n3", script))
    assert [(rank["rank"], rank["host"]) for rank in report["ranks"]] == list(enumerate(WATTS))


@pytest.mark.clusters("linuxproc")
def test_the_login_node_of_salloc_is_not_part_of_the_job(login):
    output = login.type("salloc -N3 jobwatt run -- srun sh -c 'sleep 1; exit 3'", status=3)
    assert len(summaries(output)) == 1
    report = login.report()
    assert node_watts(report) == expected_watts()
    assert report["exit_code"] == 3


def test_start_and_stop(login):
    # A workflow runtime calls its prolog and epilog in shells of their own.
    script = "sh -c 'jobwatt start; true'; srun sleep 1; sh -c 'jobwatt stop; true'"
    report = check_whole_allocation(login, login.batch("-N3 -J flow", script))
    assert report["name"] == "flow"
    assert report["duration_s"] >= 1


def test_a_start_without_a_stop_ends_with_the_job(login):
    login.batch("-N3", "jobwatt start; sleep 2.5")
    wait_until(lambda: not login.processes())
    assert node_watts(login.report()) == expected_watts()


@pytest.mark.parametrize("name", ["USR1", "TERM"])
def test_our_steps_survive_the_signals_that_a_job_asks_for(login, name):
    # scancel --signal is what sbatch --signal does when the time comes: it signals every step.
    job = login.submit("-N3", "jobwatt run -- sh -c 'until [ -e go ]; do sleep 0.1; done'")
    login.await_nodes(3)
    login.type(f"scancel --signal={name} {job}; sleep 2.5; touch go")
    login.await_idle()
    report = check_whole_allocation(login, login.output())
    assert min(node["duration_s"] for node in report["nodes"]) > 2.5


@pytest.mark.clusters("linuxproc")
def test_a_submission_is_not_taken_for_its_job(login):
    output = login.type("jobwatt run -- sbatch -o job.out -n2 --wrap 'srun jobwatt run -- true'")
    assert "measures only the submission" in output
    login.await_idle()
    # sbatch exported JOBWATT_RUN to the job, which must not join the submission's run.
    assert len(list(login.runs.iterdir())) == 2
    assert len(login.report()["ranks"]) == 2


@pytest.mark.clusters("linuxproc")
def test_without_srun_it_says_that_it_measures_one_node(login):
    output = login.batch("-N3", "PATH=$(dirname $(which jobwatt)) jobwatt run -- /bin/sleep 0.3")
    assert "measures this node only" in output
    assert "srun jobwatt run -- /bin/sleep 0.3" in output
    report = login.report()
    assert (report["state"], list(node_watts(report))) == ("finished", ["n1"])
    assert "this-node-only" in codes(report)


@pytest.mark.clusters("gpus")
def test_the_gpus_of_an_allocation_are_read_and_left_to_its_steps(login):
    login.batch(
        "-N2 -w n1,n2 --gpus-per-node=2",
        "jobwatt run -- srun --immediate=5 -n4 --gpus-per-task=1 --overcommit sleep 1.5",
    )
    report = login.report()
    assert report["exit_code"] == 0, login.output()
    assert node_watts(report) == pytest.approx(
        {host: WATTS[host] + sum(GPU_WATTS) for host in ("n1", "n2")}, rel=0.05
    )


def test_a_job_that_was_submitted_from_a_step_is_no_step(login):
    write(login.folder / "job.sh", "#!/bin/sh\njobwatt run -- sleep 1")
    login.type("srun -n2 sh -c '[ $SLURM_PROCID = 1 ] || sbatch -N3 -n3 -o job.out job.sh'")
    login.await_idle()
    check_whole_allocation(login, login.output())


@pytest.mark.clusters("cgroup")
def test_an_interactive_shell_measures_its_allocation_and_its_steps_are_launches(login):
    write(
        login.folder / "typed",
        "jobwatt run --run-id shell sleep 1\nsrun --overlap jobwatt run sleep 1",
    )
    login.type(
        "script -qec 'srun -N3 --pty sh -c \"[ \\$SLURM_PROCID != 0 ] || sh typed\"' /dev/null"
    )
    assert len(list(login.runs.iterdir())) == 2
    assert node_watts(login.report("shell")) == expected_watts()
    assert len(login.report()["ranks"]) == 3


@pytest.mark.clusters("linuxproc")
def test_ranks_join_although_the_job_exports_nothing(login):
    jobwatt = login.cluster.prefix / "bin/jobwatt"
    script = f"{jobwatt} run --sysfs /tmp/sys -- srun {jobwatt} run -- /bin/sleep 1"
    assert (
        len(check_whole_allocation(login, login.batch("-N3 --export=NONE", script))["ranks"]) == 3
    )
