"""Hardware and launchers as their makers describe them, from the files to the report."""

import pytest
from harness.hardware import CpuTime, card_folder, drm_card, hwmon, write
from harness.tool import codes, devices


def counted_gpus(report):
    return {
        name
        for name, device in devices(report).items()
        if device["counted"] and device["kind"] == "gpu"
    }


def sleeping_gpu(vendor, simulator, jobwatt, sysfs, gpus):
    """A card that draws 100 W when it is awake. Returns its name and its runtime_status."""
    if vendor == "amd":
        card = drm_card(sysfs, 0, "0x1002")
        write(hwmon(sysfs, card, 0, "amdgpu") / "power1_average", 100_000_000)
    elif vendor == "intel":
        card = card_folder(sysfs, 0)
        simulator.intel_gpu(sysfs, 0, 100)
    else:
        card = sysfs / "bus/pci/devices/0000:10:00.0"
        simulator.nvidia(gpus, 0, 100)
        procfs = jobwatt.folder / "proc"
        write(procfs / "driver/nvidia/gpus/0000:10:00.0/information", "")
        jobwatt.env["JOBWATT_PROCFS"] = str(procfs)
    name = "nvidia0" if vendor == "nvidia" else "card0"
    return name, write(card / "power/runtime_status", "suspended")


@pytest.mark.parametrize("vendor", ["amd", "intel", "nvidia"])
def test_a_sleeping_gpu_is_zero_joules_and_no_gap(jobwatt, simulator, sysfs, gpus, vendor):
    simulator.package(sysfs, 50)
    name, _ = sleeping_gpu(vendor, simulator, jobwatt, sysfs, gpus)
    report = jobwatt.measure("sleep", "1.3")
    assert devices(report)[name]["energy"]["joules"] == 0
    assert report["energy"]["missing_s"] < 0.1
    assert codes(report) == set()


@pytest.mark.parametrize("vendor", ["amd", "intel", "nvidia"])
def test_a_gpu_that_the_job_wakes_counts_while_it_is_awake(jobwatt, simulator, sysfs, gpus, vendor):
    simulator.package(sysfs, 50)
    name, status = sleeping_gpu(vendor, simulator, jobwatt, sysfs, gpus)
    # The file is rewritten in place and at one width, as the kernel's is never empty.
    switch = f"printf '%-9s\\n' $1 1<> {status}; date +%s.%N"
    phases = "sleep 0.4; switch active; sleep 1.5; switch suspended; sleep 1.2"
    job = f"switch() {{ {switch}; }}; {phases}"
    woke, slept = map(float, jobwatt("run", "sh", "-c", job).stdout.split())
    report = jobwatt.report()
    assert devices(report)[name]["energy"]["joules"] == pytest.approx(100 * (slept - woke), abs=25)
    assert report["energy"]["missing_s"] < 0.1
    assert codes(report) == set()


def test_an_arc_card_whose_own_counter_is_zero_is_measured(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 50)
    package = simulator.intel_gpu(sysfs, 0, 150, driver="xe", channel=2)
    write(package.path.with_name("energy1_input"), 0)
    report = jobwatt.measure("sleep", "1.2")
    assert report["split"]["gpu"]["joules"] / report["duration_s"] == pytest.approx(150, rel=0.1)


def test_level_zeros_mask_numbers_tiles(jobwatt, simulator, sysfs):
    for number in range(3):
        simulator.intel_gpu(sysfs, number, 100, tiles=2)
    mask = {"ZE_AFFINITY_MASK": "2"}
    assert counted_gpus(jobwatt.measure("sleep", "0.4", env=mask)) == {"card1"}
    composite = {**mask, "ZE_FLAT_DEVICE_HIERARCHY": "COMPOSITE"}
    assert counted_gpus(jobwatt.measure("sleep", "0.4", env=composite)) == {"card2"}


def test_a_command_that_chooses_its_gpu_gets_a_hint(jobwatt, simulator, gpus):
    for number in range(2):
        simulator.nvidia(gpus, number, 100)
    result = jobwatt("run", "--", "env", "CUDA_VISIBLE_DEVICES=1", "sleep", "0.3")
    assert "CUDA_VISIBLE_DEVICES=1 jobwatt run" in " ".join(result.stderr.split())
    assert "gpu-selection" in codes(jobwatt.report())


@pytest.fixture
def slurm_job(jobwatt, simulator, sysfs):
    """Measures a batch job on a node with 4 cores of 2 threads, whose CPU time is not known."""
    procfs = jobwatt.folder / "proc"
    simulator.package(sysfs, 100)
    simulator.add(CpuTime(procfs, 8, cpus=8))
    for cpu in range(8):
        topology = sysfs / f"devices/system/cpu/cpu{cpu}/topology"
        write(topology / "thread_siblings_list", f"{cpu % 4},{cpu % 4 + 4}")

    def measure(cpus, affinity):
        write(procfs / "self/status", f"Cpus_allowed_list:\t{affinity}")
        job = {"SLURM_JOB_ID": "77", "SLURM_JOB_NUM_NODES": "1", "SLURMD_NODENAME": "n1"}
        env = {**job, "SLURM_CPUS_ON_NODE": str(cpus)}
        return jobwatt.measure("--procfs", procfs, "sleep", "0.5", env=env)

    return measure


@pytest.mark.parametrize(
    ("cpus", "affinity", "part"), [(4, "0-7", 1), (2, "0-1,4-5", 0.5), (4, "0-1,4-5", 0.5)]
)
def test_slurms_cpus_may_be_cores(slurm_job, cpus, affinity, part):
    report = slurm_job(cpus, affinity)
    share = report["job_share"]["energy"]["joules"]
    assert share / report["energy"]["joules"] == pytest.approx(part)


def test_a_slurm_job_without_gpus_does_not_pay_for_others(slurm_job, simulator, gpus):
    simulator.nvidia(gpus, 0, 300)
    part = slurm_job(2, "0,4")
    assert counted_gpus(part) == set()
    assert part["job_share"]["energy"]["joules"] == pytest.approx(
        part["split"]["cpu"]["joules"] / 4
    )
    assert "gpu-selection" in codes(part)
    assert counted_gpus(slurm_job(8, "0-7")) == {"nvidia0"}


def test_ranks_without_a_launch_id_make_one_run_through_their_scripts(jobwatt):
    rank = "PMI_SIZE=2 PMI_RANK=$rank sh -c 'jobwatt run --quiet sleep 0.2; true'"
    jobwatt.shell(f"for rank in 0 1; do {rank} & done; wait")
    assert len(list(jobwatt.runs.iterdir())) == 1
    assert len(jobwatt.report()["ranks"]) == 2
