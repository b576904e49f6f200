"""--jobwatt on sbatch and srun."""

import pwd

import pytest
from harness.cluster import MPICH_JOB, OPEN_MPI_JOB, expected_watts, node_watts, summaries


@pytest.mark.parametrize(
    ("pmi", "job"), [("pmix", OPEN_MPI_JOB), ("pmi2", MPICH_JOB)], ids=["pmix", "pmi2"]
)
def test_srun_keeps_pmi_and_the_task_prolog(login, pmi, job):
    output = login.type(
        f"srun --jobwatt -N3 -n6 --mpi={pmi} sh -c 'echo prolog=$FROM_PROLOG; exec {job} 1'"
    )
    assert "world of 6" in output
    assert output.count("prolog=yes") == 6
    assert len(summaries(output)) == 1
    report = login.report()
    assert (report["state"], len(report["ranks"])) == ("finished", 6)
    assert node_watts(report) == expected_watts()


def test_sbatch_counts_each_node_once_however_many_steps_run(login):
    script = "srun -n3 --overlap sleep 1 & srun -n3 --overlap sleep 1; wait; srun -n3 true; exit 5"
    output = login.batch("--jobwatt=period=50ms -J flow -N3 -n6", script)
    assert len(summaries(output)) == 1, output
    assert len(login.recordings()) == 3
    report = login.report()
    assert (report["name"], report["state"], report["exit_code"]) == ("flow", "finished", 5)
    assert node_watts(report) == expected_watts()
    assert len(report["ranks"]) == 9
    assert '"period": "50ms"' in login("metadata", login.runs).stdout
    assert "ExitCode=5:0" in login.type(f"scontrol show job {report['job_id']}")


@pytest.mark.clusters("cgroup")
def test_without_the_flag_or_with_off_nothing_is_measured(login):
    login.type("srun -n2 true && srun --jobwatt=off -n2 true")
    assert not login.runs.exists()


@pytest.mark.clusters("cgroup")
def test_a_bad_option_is_one_warning_and_the_good_ones_hold(login):
    options = "perod=1s,name=kept,rounds=3,pue=x,exclude-sources=disk,network,no-estimate"
    output = login.type(f"srun --jobwatt={options} -n2 sh -c 'exit 7'", status=7)
    assert output.count('did you mean "period"?') == 1
    assert output.count("that option is ignored") == 3
    assert login.report()["name"] == "kept"
    assert '"exclude-sources": "disk,network"' in login("metadata", login.runs).stdout


@pytest.mark.clusters("cgroup")
def test_a_bad_settings_file_does_not_fail_the_job(login):
    (login.folder / "jobwatt.toml").write_text("perod = 1")
    assert "jobwatt.toml:1" in login.type("srun --jobwatt='--name kept' -n2 true")
    (login.folder / "jobwatt.toml").unlink()
    assert login.report()["name"] == "kept"


@pytest.mark.clusters("linuxproc")
def test_options_are_acted_on_as_the_user_never_as_root(login):
    meter = login.folder / "meter"
    meter.write_text("#!/bin/sh\nid -u >meter-user; echo node 5 W\n")
    meter.chmod(0o755)
    as_user = "setpriv --reuid=nobody --regid=nogroup --clear-groups"
    login.type(f"{as_user} srun --jobwatt=meter-command={meter} -n1 sleep 0.2")
    nobody = pwd.getpwnam("nobody").pw_uid
    assert int((login.folder / "meter-user").read_text()) == nobody
    assert {path.stat().st_uid for path in login.runs.glob("**/*")} == {nobody}
    assert "permission denied" in login.type(f"{as_user} srun --jobwatt=out=/etc/runs -n1 true")
