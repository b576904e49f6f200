import os

import pytest
from harness.cluster import Cluster, Login
from harness.site import USERS, documented_slurm_conf

collect_ignore = [] if "JOBWATT_TEST_TORCHRUN" in os.environ else ["test_torchrun.py"]

KINDS = {
    "linuxproc": {},
    "cgroup": {"settings": ["ProctrackType=proctrack/cgroup"]},
    "gpus": {
        "settings": ["ProctrackType=proctrack/cgroup", "TaskPlugin=task/cgroup"],
        "gpus": True,
    },
    "energy": {
        "settings": [
            "ProctrackType=proctrack/cgroup",
            "PrologFlags=Contain",
            "JobAcctGatherType=jobacct_gather/linux",
            "AcctGatherEnergyType=acct_gather_energy/pm_counters",
            "AccountingStorageType=accounting_storage/slurmdbd",
        ],
        "pm_counters": True,
    },
    "site": {
        "settings": ["ProctrackType=proctrack/cgroup", "SlurmUser=slurm", *documented_slurm_conf()],
        "gres": True,
        "users": USERS,
    },
    "before-site": {
        "settings": ["ProctrackType=proctrack/cgroup", "SlurmUser=slurm"],
        "users": USERS,
    },
}


def pytest_generate_tests(metafunc):
    """A test runs under both kinds of process tracking, unless it is marked `clusters(KIND...)`."""
    if "kind" not in metafunc.fixturenames:
        return
    chosen = metafunc.definition.get_closest_marker("clusters")
    kinds = chosen.args if chosen else ("linuxproc", "cgroup")
    # The tests of one cluster take turns.
    metafunc.parametrize(
        "kind", [pytest.param(kind, marks=pytest.mark.xdist_group(kind)) for kind in kinds]
    )


@pytest.fixture(scope="session")
def start_cluster():
    if os.geteuid() != 0:
        pytest.skip("the test cluster needs root")
    started = {}

    def start(kind, *, name=None):
        name = name or kind
        if name not in started:
            options = dict(KINDS[kind])
            started[name] = Cluster(*options.pop("settings", []), **options)
        return started[name]

    yield start
    for cluster in started.values():
        cluster.close()


@pytest.fixture
def login(start_cluster, kind):
    user = Login(start_cluster(kind))
    yield user
    user.type("squeue -h -o %A | xargs -r scancel")
    user.await_idle()
