"""What else runs on a node, as its /proc shows it, whatever else runs on this machine."""

from harness.hardware import CpuTime


def node_with_busy_cpus(simulator, procfs, busy):
    """The flags for a node of 8 CPUs. With 0 that are busy, all of its energy is the job's."""
    simulator.add(CpuTime(procfs, busy, cpus=8))
    for name in ("cpuinfo", "meminfo"):
        (procfs / name).symlink_to(f"/proc/{name}")
    return ["--procfs", procfs]


def slurm_job_with_a_quarter(simulator, sysfs, procfs):
    """The flags and the variables for a job that has 2 of the node's 8 busy CPUs."""
    flags = node_with_busy_cpus(simulator, procfs, 8)
    simulator.slurm_cgroup(sysfs, procfs, 1, 0, 2)
    # A step's cgroup stands for the job only if the step has several tasks.
    step = {"SLURM_JOB_ID": "1", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "2"}
    return flags, {**step, "SLURM_PROCID": "0", "SLURM_CPUS_ON_NODE": "2"}
