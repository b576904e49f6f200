"""Several wrappers, runs or jobs on one machine."""

import os
import subprocess
import sys

import pytest
from harness.hardware import CpuTime
from harness.tool import codes, devices, wait_until


def slurm_task(job, cpus):
    """Rank 0 of a step whose other rank is on another node."""
    return {
        "SLURM_JOB_ID": str(job),
        "SLURM_STEP_ID": "0",
        "SLURM_STEP_NUM_TASKS": "2",
        "SLURM_PROCID": "0",
        "SLURM_CPUS_ON_NODE": str(cpus),
    }


def share_of(report):
    return report["job_share"]["energy"]["joules"] / report["energy"]["joules"]


def test_jobs_on_one_node_get_their_part_by_cpu_time(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 400)
    jobs = []
    for job, cpus in {1: 8, 2: 4}.items():
        procfs = jobwatt.folder / f"proc{job}"
        simulator.add(CpuTime(procfs, 16, cpus=32))
        simulator.slurm_cgroup(sysfs, procfs, job, 0, cpus)
        jobs.append(
            jobwatt.start("run", "--procfs", procfs, "sleep", "2", env=slurm_task(job, cpus))
        )
    summary = jobs[0].communicate()[1].splitlines()
    jobs[1].communicate()
    assert summary[1].startswith("  job's share")
    assert "attributed by CPU time" in summary[1]

    first, second = jobwatt.report("--job", "1"), jobwatt.report("--job", "2")
    assert (share_of(first), share_of(second)) == pytest.approx((0.5, 0.25), rel=0.05)
    share = first["job_share"]
    assert share["rule"] == "cpu-time"
    assert share["energy"]["joules"] + share["remainder"]["joules"] == pytest.approx(
        first["energy"]["joules"]
    )
    assert first["facility"]["energy"] == share["energy"]
    assert share_of(jobwatt.report(*jobwatt.runs.iterdir())) == pytest.approx(0.75, rel=0.1)


def test_another_jobs_gpu_inside_the_node_meter_is_not_split_by_cpu_time(
    jobwatt, simulator, sysfs, gpus
):
    procfs = jobwatt.folder / "proc"
    simulator.add(CpuTime(procfs, 16, cpus=32))
    simulator.slurm_cgroup(sysfs, procfs, 1, 0, 8)
    simulator.cray(sysfs, energy=2000)
    simulator.nvidia(gpus, 0, 200)
    simulator.nvidia(gpus, 1, 1400)
    env = {**slurm_task(1, 8), "CUDA_VISIBLE_DEVICES": "0"}
    report = jobwatt.measure("--quiet", "--procfs", procfs, "sleep", "2", env=env)
    assert share_of(report) == pytest.approx((200 + 400 / 2) / 2000, rel=0.05)


def test_the_gpus_of_a_node_are_the_union_of_its_ranks(jobwatt, simulator, gpus):
    for number in range(4):
        simulator.nvidia(gpus, number, 100)
    jobwatt.shell(
        "for gpus in 0 0,1 3; do "
        "CUDA_VISIBLE_DEVICES=$gpus jobwatt run --run-id ours sleep 1 & done; wait"
    )
    counted = {name for name, device in devices(jobwatt.report()).items() if device["counted"]}
    assert counted == {"cpu", "nvidia0", "nvidia1", "nvidia3"}


def test_a_nested_run_joins_and_its_work_counts_once(jobwatt):
    burn = "import time\nwhile time.process_time() < 0.4: pass"
    result = jobwatt(
        "run", "--name", "outer", "jobwatt", "run", "--name", "inner", sys.executable, "-c", burn
    )
    assert result.stderr.count("finished in") == 1
    assert len(jobwatt.recordings()) == 1
    report = jobwatt.report()
    assert (report["name"], len(report["ranks"])) == ("outer", 1)
    assert [region["name"] for region in report["regions"]] == ["inner"]
    assert 0.4 <= report["cpu_s"] < 0.7


def test_the_variable_of_a_run_that_has_ended_is_ignored(jobwatt):
    token = jobwatt("run", "printenv", "JOBWATT_RUN").stdout.strip()
    jobwatt("run", "true", env={"JOBWATT_RUN": token})
    assert len(list(jobwatt.runs.iterdir())) == 2


def test_samplers_that_do_not_meet_still_count_the_node_once(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    jobwatt.shell(
        "for i in 1 2 3; do mkdir s$i; "
        "jobwatt run --run-id ours --socket-dir s$i sleep 1.5 & done; wait"
    )
    assert len(jobwatt.recordings()) == 3
    assert jobwatt.report()["mean_watts"] == pytest.approx(100, rel=0.1)


@pytest.mark.skipif(os.geteuid() != 0, reason="making namespaces needs root")
def test_wrappers_in_containers_meet_in_a_folder_even_after_a_kill(jobwatt):
    wrapper = "jobwatt run --socket-dir . --node-name n1 --run-id ours --quiet"
    killed = jobwatt.start(*wrapper.split()[1:], "sleep", "300")
    jobwatt.await_recording()
    jobwatt.kill_everything()
    killed.communicate()
    container = f"unshare --net --uts sh -c 'hostname c$$; exec {wrapper} sleep 1.5'"
    jobwatt.shell(f"{container} & sleep 0.5; {container}; wait")
    assert len(jobwatt.recordings()) == 2
    assert [node["host"] for node in jobwatt.report()["nodes"]] == ["n1"]
    assert not list(jobwatt.folder.glob("jobwatt-0-*"))


@pytest.mark.skipif(os.geteuid() != 0, reason="acting as another user needs root")
def test_another_user_on_the_samplers_socket_is_told_nothing(jobwatt):
    first = jobwatt.start("run", "--run-id", "ours", "sleep", "300")
    (sampler,) = wait_until(lambda: jobwatt.processes("jw-sampler"))
    sockets = subprocess.run(["ss", "-xlpH"], capture_output=True, text=True, check=True).stdout
    name = next(
        word
        for line in sockets.splitlines()
        if f"pid={sampler}," in line
        for word in line.split()
        if word.startswith("@jobwatt-")
    )
    jobwatt.kill_everything()
    first.communicate()
    squatter = (
        "import os, socket; os.setuid(65534)\n"
        "s = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)\n"
        f"s.bind('\\0{name[1:]}'); s.listen(); print(flush=True)\n"
        "print(len(s.accept()[0].recv(9999)))"
    )
    with subprocess.Popen(
        [sys.executable, "-c", squatter], stdout=subprocess.PIPE, text=True
    ) as other:
        other.stdout.readline()
        assert "estimated" in jobwatt("run", "--run-id", "ours", "sleep", "0.2").stderr
        assert other.stdout.read() == "0\n"


def test_start_and_stop_measure_what_lies_between(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    result = jobwatt.shell(
        "x=$(jobwatt start --name flow; true) && ! jobwatt start && sleep 1 && "
        "(jobwatt stop; exit) && ! jobwatt stop"
    )
    assert result.returncode == 0, result.stderr
    for part in ("started already", "flow finished in", "nothing was started"):
        assert part in result.stderr
    report = jobwatt.report()
    assert report["duration_s"] >= 1
    assert report["mean_watts"] == pytest.approx(100, rel=0.1)
    assert share_of(report) == pytest.approx(1)
    wait_until(lambda: not jobwatt.processes())


def test_a_start_ends_with_its_shell(jobwatt):
    jobwatt.shell("jobwatt start; sleep 0.3; true")
    wait_until(lambda: not jobwatt.processes())
    assert jobwatt.report()["state"] == "finished"


@pytest.mark.parametrize("estimate", ["--estimate", "--no-estimate"])
def test_a_sum_of_runs_takes_the_one_that_could_measure(jobwatt, simulator, sysfs, estimate):
    simulator.package(sysfs, 100)
    blind = f"jobwatt run --run-id blind --exclude-sources powercap {estimate} --pue 2"
    jobwatt.shell(f"{blind} sleep 1.5 & sleep 0.3; jobwatt run --run-id seeing sleep 0.8; wait")
    both = jobwatt.report("blind", "seeing")
    measured = both["energy"]["joules"] - both["energy"]["estimated_joules"]
    assert measured == pytest.approx(jobwatt.report("seeing")["energy"]["joules"])
    assert "factors-differ" in codes(both)


def test_wrappers_that_share_only_an_id_print_one_summary(jobwatt):
    job = "sh -c 'touch $$.here; until [ $(ls *.here | wc -l) = 3 ]; do sleep 0.05; done'"
    result = jobwatt.shell(f"for i in 1 2 3; do jobwatt run --run-id ours {job} & done; wait")
    assert result.stderr.count("finished in") == 1


def test_a_later_command_of_a_rank_does_not_erase_its_failure(jobwatt):
    rank = {"PMI_RANK": "0", "PMI_SIZE": "2", "JOBWATT_RUN_ID": "ours", "JOBWATT_QUIET": "true"}
    jobwatt("run", "sh", "-c", "exit 3", env=rank, status=3)
    report = jobwatt.measure("true", env=rank)
    assert (report["exit_code"], report["ranks"][0]["exit_code"]) == (3, 3)
    assert "run-reused" in codes(report)


def test_the_job_is_not_handed_the_meter_command(jobwatt):
    token = jobwatt("run", "--meter-command", "echo node 5 W # secret", "printenv", "JOBWATT_RUN")
    assert b"secret" not in bytes.fromhex(token.stdout)
