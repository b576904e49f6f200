"""A real Slurm cluster on this machine, with simulated sensors on each node."""

import os
import re
import shutil
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.hardware import Simulator, nvml_environment, write
from harness.tool import BUILD, ROOT, Jobwatt, Process, unwrapped, wait_until

SCRIPT = ROOT / "tests/cluster/testcluster"
WATTS = {"n1": 100, "n2": 200, "n3": 400}
NODE_WATTS = {"n1": 300, "n2": 500, "n3": 900}
GPU_WATTS = [1000, 2000]
OPEN_MPI_JOB = BUILD / "tests/cluster/job_ompi-c"
MPICH_JOB = BUILD / "tests/cluster/job_mpich"


def summaries(text):
    """The first line of each summary that jobwatt printed."""
    return re.findall(
        r"^jobwatt: .* (?:finished in|ended with|running for|interrupted after) .*", text, re.M
    )


def node_watts(report):
    return {
        node["host"]: node["energy"]["joules"] / (node["duration_s"] - node["energy"]["missing_s"])
        for node in report["nodes"]
    }


def expected_watts(*hosts):
    return pytest.approx({host: WATTS[host] for host in hosts or WATTS}, rel=0.05)


class Cluster:
    """Nodes n1 to n3, which see their sensors in /tmp/sys, and jobwatt installed in `prefix`."""

    def __init__(self, *settings, gpus=False, gres=False, users=None, pm_counters=False):
        self.folder = Path(tempfile.mkdtemp(prefix="jobwatt-cluster-", dir="/tmp"))
        self.folder.chmod(0o755)
        self.shared = self.folder / "shared"
        self.prefix = self.shared / "prefix"
        self.simulator = Simulator()
        install = ["cmake", "--install", BUILD, "--prefix", self.prefix]
        subprocess.run(install, check=True, capture_output=True)
        (plugin,) = self.prefix.glob("**/spank_jobwatt.so")
        prolog = write(self.shared / "task-prolog", "#!/bin/sh\necho export FROM_PROLOG=yes")
        prolog.chmod(0o755)
        plugins = write(self.shared / "plugstack.conf", f"optional {plugin}")
        self.env = {}
        if gpus or gres:
            self._declare_gpus()
        if gpus:
            self.env = {**nvml_environment("/tmp/gpus"), "JOBWATT_DEVFS": str(self.shared / "dev")}
        if users:
            self._add_users(users)
        settings = [line.format(prefix=self.prefix) for line in settings]
        # Only the backfill scheduler starts heterogeneous jobs, by default every 30 s.
        settings.append("SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1")
        conf = [f"PlugStackConfig={plugins}", f"TaskProlog={prolog}", *settings]
        env = {"TESTCLUSTER_CONF": "\n".join(conf), "TESTCLUSTER_SHARE": str(ROOT)}
        subprocess.run([SCRIPT, "up", self.folder, "3"], check=True, env={**os.environ, **env})
        for host, watts in WATTS.items():
            self.simulator.package(self.node_tmp(host) / "sys", watts)
            for number, gpu_watts in enumerate(GPU_WATTS if gpus else []):
                device = self.shared / f"dev/nvidia{number}"
                self.simulator.nvidia(
                    self.node_tmp(host) / "gpus", number, gpu_watts, device=device
                )

        for host, watts in NODE_WATTS.items() if pm_counters else []:
            self._add_pm_counters(host, watts)

    def _add_pm_counters(self, host, watts):
        """In the node's own /sys, where only Slurm looks."""
        self.simulator.cray(self.node_tmp(host) / "for-slurm", energy=watts)
        write(self.node_tmp(host) / "for-slurm/cray/pm_counters/power", f"{watts} W")
        script = """mount --rbind --mkdir /sys /run/sys && mount -t tmpfs none /sys &&
            ln -s /run/sys/* /tmp/for-slurm/cray /sys"""
        subprocess.run([SCRIPT, "node", self.folder, host, "--", "sh", "-c", script], check=True)

    def _declare_gpus(self):
        """Device files for Slurm to allow and deny. They are /dev/full and /dev/random."""
        devices = [self.shared / f"dev/nvidia{number}" for number in range(2)]
        write(self.shared / "gres.conf", "\n".join(f"Name=gpu File={path}" for path in devices))
        devices[0].parent.mkdir()
        for minor, path in enumerate(devices, start=7):
            os.mknod(path, stat.S_IFCHR | 0o666, os.makedev(1, minor))

    def _add_users(self, users):
        """They exist on the cluster alone."""
        lines = Path("/etc/passwd").read_text().splitlines()
        for name, uid in users.items():
            home = self.shared / "home" / name
            home.mkdir(0o700, parents=True)
            os.chown(home, uid, uid)
            lines.append(f"{name}:x:{uid}:{uid}::{home}:/bin/sh")
        write(self.shared / "passwd", "\n".join(lines))

    def node_tmp(self, host):
        return self.folder / host / "tmp"

    def close(self):
        self.simulator.close()
        subprocess.run([SCRIPT, "down", self.folder], check=True)
        shutil.rmtree(self.folder)


class Login(Jobwatt):
    """A user's folder on the cluster. Reports are made from outside it, like any other run's."""

    def __init__(self, cluster):
        super().__init__(Path(tempfile.mkdtemp(dir=cluster.shared)))
        self.folder.chmod(0o777)
        self.cluster = cluster
        self.job_env = {
            **self.env,
            "PATH": f"{cluster.prefix}/bin:/usr/sbin:/usr/bin:/sbin:/bin",
            "JOBWATT_SYSFS": "/tmp/sys",
            "JOBWATT_SITE_DIR": "/run/jobwatt",  # each node has a /run of its own
            # Under Slurm, Open MPI's shared memory fails to start now and then, jobwatt or not.
            "OMPI_MCA_btl": "self,tcp",
            **cluster.env,
        }

    def begin(self, script, node=None):
        where = ["node", self.cluster.folder, node] if node else ["exec", self.cluster.folder]
        return Process(
            [SCRIPT, *where, "--", "bash", "-c", script],
            cwd=self.folder,
            env=self.job_env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def type(self, script, status=0, node=None):
        """Runs a shell command on the login node, and returns all that it printed."""
        process = self.begin(script, node)
        output = process.communicate(timeout=120)[0]
        assert status in (None, process.returncode), f"status {process.returncode}: {output}"
        return output

    def submit(self, options, script, prefix=""):
        write(self.folder / "job.sh", f"#!/bin/bash\n{script}")
        return self.type(
            f"{prefix} sbatch --parsable --open-mode=append -o job.out {options} job.sh"
        ).strip()

    def await_idle(self):
        self.type('while [ -n "$(squeue -h)" ]; do sleep 0.1; done')

    def batch(self, options, script):
        """Runs a batch job to its end, and returns its output."""
        self.submit(options, script)
        self.await_idle()
        return self.output()

    def output(self):
        return unwrapped((self.folder / "job.out").read_text())

    def await_nodes(self, count, seconds=0):
        """Until that many nodes have recorded that long."""
        wait_until(self.recordings, 60)
        wait_until(
            lambda: sum(node["duration_s"] > seconds for node in self.report()["nodes"]) >= count,
            60,
        )
