"""Site mode on the test cluster: its settings, its users and RUR's records."""

import ast
import json
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from harness.hardware import CpuTime, write
from harness.tool import ROOT, wait_until

USERS = {"user1": 61001, "user2": 61002}
RECORD = re.compile(r"uid: (\d+), apid: (\d+), jobid: (\S+), cmdname: (\S*), plugin: (\S+) (.*)")


def documented(language):
    """The blocks in that language of the manual's page on installing."""
    page = (ROOT / "docs/admin/site-mode.md").read_text()
    return re.findall(rf"```{language}\n(.*?)```", page, re.S)


def documented_slurm_conf():
    """The lines of the manual, with {prefix} for where jobwatt is."""
    (block,) = documented("conf")
    return block.replace("/opt/jobwatt", "{prefix}").split()


def as_user(name):
    return f"setpriv --reuid={name} --regid=$(id -g {name}) --clear-groups"


class Record(NamedTuple):
    uid: int
    apid: int
    jobid: str
    cmdname: str
    plugin: str
    payload: str

    @property
    def values(self):
        if self.payload.startswith("{"):
            return json.loads(self.payload)
        items = ast.literal_eval(self.payload)
        return dict(zip(items[::2], items[1::2], strict=True))


def read_records(path):
    lines = path.read_text().splitlines() if path.exists() else []
    fields = [RECORD.fullmatch(line).groups() for line in lines]
    return [Record(int(uid), int(apid), *rest) for uid, apid, *rest in fields]


class Site:
    """One test's settings, gathering and account. Spools are in each node's own /tmp."""

    def __init__(self, login, config=None):
        self.login = login
        self.folder = login.folder.with_name(f"{login.folder.name}-site")
        self.config = config or self.folder / "jobwatt.toml"
        self.gather, self.account = self.folder / "gather", self.folder / "account"
        self.log = self.account / "rur.log"
        self.spool = Path("/tmp") / self.folder.name
        for folder, mode in ((self.gather, 0o700), (self.account, 0o755)):
            folder.mkdir(mode, parents=True)
            shutil.chown(folder, "slurm")
        self.settings = {
            "gather-dir": self.gather,
            "plugin-spool": self.spool,
            "database": self.account / "account.db",
            "acct-spool": self.account / "spool",
            "sysfs": "/tmp/sys",
            "start-wait": "5s",  # the machine is busy
        }
        self.busy_cpus(0)
        self.tables = (
            '[plugins.energy]\narg = "json-dict"\n[plugins.taskstats]\n'
            f'[outputs.file]\narg = "{self.log}"\n'
        )

    def configure(self, tables="", **settings):
        self.settings.update({name.replace("_", "-"): value for name, value in settings.items()})
        self.tables += tables
        lines = (
            f"{name} = {json.dumps(value, default=str)}" for name, value in self.settings.items()
        )
        write(self.config, "\n".join([*lines, self.tables]))

    def busy_cpus(self, count):
        """The nodes' own /proc/stat is that of the machine that runs all the tests."""
        procfs = self.settings["procfs"] = self.folder / f"proc-{count}"
        counter = CpuTime(procfs, count, cpus=4)
        return self.login.cluster.simulator.add(counter) if count else counter

    def add_plugin(self, name, script, timeout="20s"):
        """`script` stages, with its arguments' values in $phase, $apid and $out."""
        head = """#!/bin/sh
for word; do case $word in
  --pre|--post) phase=${word#--};; --apid=*) apid=${word#*=};; --outputfile=*) out=${word#*=};;
esac; done
"""
        program = write(self.folder / name, head + script)
        program.chmod(0o755)
        self.configure(f'[plugins.{name}]\nstage = "{program}"\ntimeout = "{timeout}"\n')
        return program

    def spooled_jobs(self, node):
        return sorted(path.name for path in self.node_spool(node).glob("jobs/*"))

    def node_spool(self, node):
        return self.login.cluster.node_tmp(node) / self.spool.name / "jobwatt"

    def node_log(self, node):
        return (self.node_spool(node) / "jobwatt.log").read_text()

    def records(self, plugin):
        return [record for record in read_records(self.log) if record.plugin == plugin]

    def jobs(self):
        """What `jobwatt acct` knows of each."""
        exists = Path(self.settings["database"]).exists()
        return self.acct("--by", "job")["rows"] if exists else []

    def acct(self, *arguments):
        database = ["--database", self.settings["database"]]
        return json.loads(self.login("acct", *database, "--format", "json", *arguments).stdout)

    def await_jobs(self, count=1):
        return wait_until(lambda: len(jobs := self.jobs()) >= count and jobs)

    def report(self, key, step=None):
        run = key if step is None else f"{key}.{step}"
        return self.login.report(self.gather / "jobs" / key / "runs" / run)
