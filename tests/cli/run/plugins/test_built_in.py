"""RUR's records, computed from a recording."""

import datetime
import os
import re
import sys

import pytest
from harness.hardware import CpuTime, write
from harness.plugins import payloads, records

FLAGS = {"estimated", "partial_node", "shared_node", "incomplete", "unavailable"}


def export(jobwatt, *flags, **options):
    return jobwatt("export", "--to", "rur", *flags, **options).stdout


@pytest.fixture
def idle_node(jobwatt, simulator):
    """No other work shares the node, whatever this machine is doing."""
    procfs = jobwatt.folder / "proc"
    simulator.add(CpuTime(procfs, 0, cpus=4))
    jobwatt.env["JOBWATT_PROCFS"] = str(procfs)
    return procfs


@pytest.mark.usefixtures("idle_node")
def test_a_whole_nodes_measurement_is_rurs_own_record(jobwatt, simulator, sysfs):
    simulator.cray(sysfs, energy=900, cpu_energy=300, memory_energy=100, accel0_energy=400)
    report = jobwatt.measure("sleep", "0.6", env={"PBS_JOBID": "88.sdb"})
    joules = round(report["energy"]["joules"])
    assert joules > 400
    text = export(jobwatt)
    apid = records(text)[0]["apid"]
    assert text.splitlines()[0] == (
        f"uid: {os.getuid()}, apid: {apid}, jobid: 88, cmdname: sleep, "
        f"plugin: energy ['energy_used', {joules}]"
    )
    split = {name: round(part["joules"] or 0) for name, part in report["split"].items()}
    assert payloads(export(jobwatt, "--rur-form", "dict"))["energy"] == {
        "energy_used": joules,
        "nodes": 1,
        "accel_energy_used": split["gpu"],
        "cpu_energy_used": split["cpu"],
        "memory_energy_used": split["dram"],
    }
    written = jobwatt.folder / export(jobwatt, "--out", "rur").strip()
    assert written.read_text() == text


@pytest.mark.usefixtures("idle_node")
@pytest.mark.parametrize("form", ["list", "dict"])
def test_anything_less_is_flagged(jobwatt, simulator, sysfs, form):
    def energy(*flags, **options):
        jobwatt("run", *flags, "sleep", "0.3", **options)
        return payloads(export(jobwatt, "--rur-form", form))["energy"]

    guessed = energy()
    assert FLAGS & set(guessed) == {"estimated", "partial_node"}
    assert guessed["estimated_energy"] == guessed["energy_used"]
    unknown = energy("--no-estimate")
    assert (unknown["unavailable"], "energy_used" in unknown) == (1, False)
    simulator.package(sysfs, 100)
    socket = energy()
    assert (FLAGS & set(socket), socket["covers_cpu"]) == ({"partial_node"}, 1)
    step = {"SLURM_JOB_ID": "5", "SLURM_STEP_ID": "0", "SLURM_PROCID": "0"}
    half = energy("--quiet", env={**step, "SLURM_STEP_NUM_TASKS": "2", "SLURM_STEP_NUM_NODES": "2"})
    assert (half["incomplete"], half["missing_nodes"]) == (1, 1)


def test_a_shared_node_gives_the_jobs_share(jobwatt, simulator, sysfs):
    procfs = jobwatt.folder / "proc"
    simulator.cray(sysfs, energy=1000)
    simulator.add(CpuTime(procfs, 16, cpus=32))
    simulator.slurm_cgroup(sysfs, procfs, 1, 0, 4)
    report = jobwatt.measure("--procfs", procfs, "sleep", "1", env={"SLURM_JOB_ID": "1"})
    found = payloads(export(jobwatt))
    assert found["energy"] == {
        "energy_used": round(report["job_share"]["energy"]["joules"]),
        "shared_node": 1,
        "energy_with_others": round(report["energy"]["joules"]),
    }
    # The cgroup has used what no wrapper saw.
    assert found["taskstats"]["utime"] + found["taskstats"]["stime"] == pytest.approx(
        report["cpu_s"] * 1e6
    )
    assert found["taskstats"]["unsplit_time"] > 2e6
    assert found["taskstats"]["incomplete"] == 1


def test_taskstats_counts_children_that_nobody_waits_for(jobwatt):
    job = """import os, signal, time
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
if os.fork() == 0:
    while time.process_time() < 0.5: pass
    time.sleep(1.5)
    os._exit(0)
try: os.wait()
except ChildProcessError: pass"""
    report = jobwatt.measure("--", sys.executable, "-c", job)
    found = payloads(export(jobwatt))["taskstats"]
    assert found["utime"] + found["stime"] == pytest.approx(report["cpu_s"] * 1e6, abs=1000)
    assert found["unsplit_time"] > 0.4e6


def test_taskstats_counts_processes_too_short_to_be_sampled(jobwatt, conf):
    conf.enable("taskstats", arg="json-list, xpacct")
    job = (
        "for i in $(seq 100); do head -c 100000 /dev/zero >/dev/null; done; "
        f"for i in 1 2; do {sys.executable} -S -c 'b\"x\" * (60 << 20)' & done; wait; "
        "times >times; kill -USR1 $$"
    )
    report = jobwatt.measure("bash", "-c", job, status=-10)
    output = report["plugins"]["taskstats"]["output"]
    assert re.match(r"\['utime', \d+, 'stime', \d+, 'max_rss', \d+, 'rchar', ", output)
    found = payloads(f"uid: 0, apid: 1, jobid: 0, cmdname: x, plugin: t {output}")["t"]
    shells = [
        float(text) for text in re.findall(r"0m([\d.]+)s", (jobwatt.folder / "times").read_text())
    ]
    assert (found["utime"] / 1e6, found["stime"] / 1e6) == pytest.approx(
        (sum(shells[::2]), sum(shells[1::2])), abs=0.02
    )
    assert 60 << 10 < found["max_rss"] < 100 << 10
    assert found["wchar"] == pytest.approx(1e7, rel=0.01)
    assert (found["exitcode:signal"], found["core"]) == (["0:10"], 0)
    assert found["etime"] == pytest.approx(report["duration_s"] * 1e6, abs=1)
    assert found["minfault"] > 1000
    assert not FLAGS & set(found)


def test_memory_timestamp_nodeuse_and_gpustat(jobwatt, simulator, sysfs, gpus, idle_node):
    write(
        idle_node / "meminfo",
        "MemTotal: 4000 kB\nMemFree: 1000 kB\nActive(anon): 41 kB\nSlab: 99 kB",
    )
    write(idle_node / "buddyinfo", "Node 0, zone DMA 10 0 5\nNode 0, zone Normal 20 50 25")
    for name, pages in {"nr": 16, "free": 3, "resv": 1, "surplus": 0}.items():
        write(sysfs / f"kernel/mm/hugepages/hugepages-2048kB/{name}_hugepages", pages)
    for number, gibibytes in enumerate([1, 3, 7]):
        simulator.nvidia(gpus, number, 100, memory=gibibytes << 30, utilisation=100)
    report = jobwatt.measure("--node-name", "n7", "sleep", "1", env={"CUDA_VISIBLE_DEVICES": "0,1"})

    found = payloads(export(jobwatt, env={"TZ": "CET-1"}))
    page_kib = os.sysconf("SC_PAGESIZE") / 1024
    assert found["memory"] == {
        "current_freemem": 1000,
        "meminfo": {"Active(anon)": 41, "Slab": 99},
        "hugepages-2048kB": {"nr": 16, "free": 3, "resv": 1, "surplus": 0},
        "%_of_boot_mem": [f"{pages * page_kib / 40:.2f}" for pages in (250, 220, 120)],
        "boot_freemem": 4000,
        "nid": "n7",
    }
    assert found["nodeuse"] == {"nodes": 1, "nids": ["n7"]}
    assert found["gpustat"] == {
        "maxmem": 3 << 30,
        "summem": 4 << 30,
        "gpusecs": pytest.approx(2 * report["duration_s"], abs=0.6),
    }
    times = re.fullmatch(r"APP_START (\S+)CET APP_STOP (\S+)CET", found["timestamp"]).groups()
    start, stop = (datetime.datetime.fromisoformat(f"{time}+01:00") for time in times)
    assert start == datetime.datetime.fromisoformat(report["started_at"].replace("Z", "+00:00"))
    assert (stop - start).total_seconds() == pytest.approx(report["duration_s"], abs=1)


def test_an_arg_that_is_not_understood_is_reported(jobwatt, conf):
    conf.enable("taskstats", arg="json-dict per-process")
    result = jobwatt.measure("true")["plugins"]["taskstats"]
    assert result["output"].startswith('{"utime": ')
    assert 'does not know "per-process"' in result["problems"][0]
