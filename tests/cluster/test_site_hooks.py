"""Site mode driven by flags, as PBS hooks would, on nodes of the test cluster."""

import json
import os
import pwd
import shlex
import time

import pytest
from harness.cluster import expected_watts, node_watts
from harness.hardware import Counter, write
from harness.site import Site, as_user
from harness.tool import codes, wait_until

pytestmark = pytest.mark.clusters("linuxproc")
NOBODY = pwd.getpwnam("nobody").pw_uid
# To root without these, a folder of another user's is what it is on NFS with root_squash.
SQUASHED = "setpriv --bounding-set=-dac_override,-dac_read_search,-fowner,-chown"


class HookedSite(Site):
    def __init__(self, login):
        super().__init__(login)
        self.sockets = f"/run/{self.folder.name}"
        self.configure(gather_user="slurm", site_dir=self.sockets)

    def hook(self, name, job="88.srv", flags="", node="n1", prefix=""):
        command = f"jobwatt site {name} --config {self.config} --job-id {job} --uid {NOBODY}"
        return self.login.type(f"{prefix} {command} {flags}", node=node)

    def whole_job(self, job="88.srv", flags="", prefix=""):
        return "".join(
            self.hook(name, job, flags, prefix=prefix) for name in ("prolog", "epilog", "finish")
        )

    def sweep(self, status=0):
        command = f"SLURM_CONF=/dev/null jobwatt site sweep --config {self.config}"
        return self.login.type(command, status, node="n1")


@pytest.fixture
def site(login):
    return HookedSite(login)


def test_files_reach_a_folder_that_squashes_root(login, site):
    assert "Permission denied" in login.type(f"{SQUASHED} ls {site.gather}", status=2, node="n1")
    flags = "--nodes n1,n2,n1 --apid 7001 --command ./solver"
    for hook in ("prolog", "epilog"):
        for node in ("n1", "n2"):
            assert site.hook(hook, flags=flags, node=node, prefix=SQUASHED) == ""
        time.sleep(0.5 if hook == "prolog" else 0)
    for _ in range(2):
        assert site.hook("finish", flags=flags, prefix=SQUASHED) == ""

    (record,) = site.records("energy")
    assert record[:4] == (NOBODY, 7001, "88.srv", "./solver")
    report = site.report("job-88.srv-a7001")
    assert node_watts(report) == expected_watts("n1", "n2")
    (row,) = site.jobs()
    assert row["energy"]["joules"] == pytest.approx(report["energy"]["joules"])


def test_nodes_deliver_with_the_gather_users_groups(site):
    groups = write(site.folder / "group", "keepers:x:61100:slurm")
    closed = site.folder / "closed"
    closed.mkdir(0o710)
    os.chown(closed, 0, 61100)
    site.gather = site.gather.rename(closed / "gather")
    site.configure(gather_dir=site.gather, gather_timeout="20s")
    with_groups = f"""unshare -m sh -c 'mount --bind {groups} /etc/group && exec "$@"' -"""
    assert site.whole_job(prefix=with_groups) == ""
    assert site.jobs()[0]["jobs_without_energy"] == 0


def test_epilogs_that_are_told_of_the_next_attempt_end_their_own(login, site):
    def hook(name, restart, node="n1"):
        told = f"SLURM_JOB_ID=7 SLURM_JOB_UID=0 SLURM_JOB_RESTART_COUNT={restart}"
        command = f"jobwatt site {name} --config {site.config} --nodes n1,n2"
        assert login.type(f"{told} {command}", node=node) == ""

    # Two requeues and an ordinary end. As without PrologFlags=Alloc, n2 has no prolog.
    for begun, ended in ((0, 1), (1, 2), (2, 2)):
        hook("prolog", begun)
        if begun:
            wait_until((site.gather / f"jobs/job-7-r{begun}").exists)
            site.configure(gather_max_mib=0, spool_max_days=0)
            site.sweep(status=None)  # of the attempts before, nothing is left
            site.configure(gather_max_mib=100, spool_max_days=7)
        for node in ("n1", "n2"):
            hook("epilog", ended, node)
        hook("finish", ended)
    assert [(row["restart"], row["jobs_without_energy"]) for row in site.jobs()] == [
        (restart, 0) for restart in range(3)
    ]


def test_applications_that_have_hooks_of_their_own_are_one_job(site):
    for hook in ("prolog", "epilog", "finish"):
        for apid, node in ((1, "n1"), (2, "n2")):
            site.hook(hook, flags=f"--apid {apid}", node=node)
    both = sum(site.report(f"job-88.srv-a{n}")["job_share"]["energy"]["joules"] for n in (1, 2))
    (row,) = site.jobs()
    assert row["energy"]["joules"] == pytest.approx(both)
    site.login("acct", "add", "--database", site.settings["database"], site.log)
    assert site.jobs() == [row]


def test_a_node_that_never_staged_is_named_without_waiting_for_it(site):
    site.add_plugin("name", 'hostname >"$out"')
    site.configure(gather_timeout="1000s")
    site.hook("prolog", flags="--nodes n1,n2")
    for node in ("n1", "n2"):
        site.hook("epilog", flags="--nodes n1,n2", node=node)
    site.hook("finish", flags="--nodes n1,n2")
    assert [record.payload for record in site.records("name")] == ["n1"]
    assert {"n2" in record.payload for record in site.records("jobwatt")} == {True}


def test_a_job_of_which_nothing_had_come_counts_once_when_it_does(site):
    site.configure(gather_timeout="100ms")
    site.hook("prolog")
    assert "nothing has come" in site.hook("finish")
    assert site.jobs()[0]["jobs_without_energy"] == 1
    site.hook("epilog")
    wait_until(lambda: any(row["energy"]["joules"] for row in site.jobs()))
    assert len(site.jobs()) == 1


def test_a_plugin_without_a_timeout_is_ended_within_the_hooks(site):
    site.add_plugin("stuck", '[ "$phase" = post ] || sleep 1000', timeout="0")
    site.add_plugin("fine", 'umask >"$out"')
    site.configure(hook_timeout="4s")
    assert "plugin stuck on n1" in site.whole_job()
    assert [record.payload for record in site.records("fine")] == ["0077"]
    assert site.jobs()[0]["incomplete_jobs"] == 0


def test_settings_come_only_from_a_file_of_roots(login, site):
    write(login.folder / "jobwatt.toml", "pue = 3")
    write(login.folder / ".config/jobwatt/jobwatt.toml", "pue = 4")
    variables = "JOBWATT_PUE=5 JOBWATT_GATHER_DIR=/tmp/mine SLURM_CLUSTER_NAME=forged"
    site.configure(meter_command=f"touch {login.folder}/ran")
    assert site.whole_job(prefix=variables) == ""
    for path in login.folder.rglob("jobwatt.toml"):
        path.unlink()  # or the report would heed it
    assert site.report("job-88.srv")["facility"]["pue"] == 1
    assert not (login.folder / "ran").exists()

    os.chown(site.config, NOBODY, 0)
    assert f"takes no settings from {site.config}" in site.hook("prolog", "89")
    assert site.spooled_jobs("n1") == []


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [("--nodez n1", "did you mean --nodes?"), ("--apid ../1", '--apid cannot be "../1"')],
)
def test_wrong_usage_is_explained_and_still_no_failure(site, flags, complaint):
    assert complaint in site.hook("prolog", flags=flags)


def test_a_killed_job_process_loses_only_the_rest_of_the_job(login, site):
    site.hook("prolog")
    time.sleep(0.5)
    holder = f"find /proc/[0-9]*/fd -lname '{site.spool}/*/lock' 2>/dev/null | cut -d/ -f3"
    login.type(f"kill -KILL $({holder})", node="n1")
    wait_until(lambda: list(site.node_spool("n1").glob("jobs/*/runs/*/*.jws")))
    site.hook("epilog")
    site.hook("finish")
    report = site.report("job-88.srv")
    assert (report["state"], node_watts(report)) == ("interrupted", expected_watts("n1"))
    assert site.jobs()[0]["incomplete_jobs"] == 1


def test_a_job_id_that_comes_again_is_another_job(site):
    site.whole_job()
    time.sleep(1)  # the account knows a start to the second
    site.hook("prolog")
    wait_until(lambda: list(site.gather.glob("jobs/*~*")))
    site.hook("epilog")
    site.hook("finish")
    assert len(site.jobs()) == len(site.records("energy")) == 2


def test_a_job_whose_finish_never_came_is_accounted_for_later(site):
    site.hook("prolog")
    site.hook("epilog")
    wait_until(lambda: not site.spooled_jobs("n1"))
    site.sweep()
    assert site.jobs() == []
    os.utime(site.gather / "pending/job-88.srv", (0, time.time() - 4000))
    site.sweep()
    assert [row["job_id"] for row in site.jobs()] == ["88"]
    assert not site.log.exists()


def test_jobs_wait_while_the_database_is_down(site):
    site.configure(database=site.folder / "down/account.db")
    assert "down" in site.whole_job()
    site.configure(database=site.account / "account.db")
    site.whole_job("89")
    assert sorted(row["job_id"] for row in site.jobs()) == ["88", "89"]


def test_the_spool_keeps_to_its_age_and_its_size(site):
    site.configure(gather_dir=site.folder / "jobwatt.toml/unreachable")
    for job in "123":
        site.hook("prolog", job)
        site.hook("epilog", job)
    site.hook("prolog", "4")
    jobs = site.node_spool("n1") / "jobs"
    left_by_a_plugin = write(site.node_spool("n1").parent / "foo.17", "")
    for path in (jobs / "job-1", *(jobs / "job-1").rglob("*"), left_by_a_plugin):
        os.utime(path, (0, time.time() - 8 * 86400))
    site.sweep(status=1)
    assert site.spooled_jobs("n1") == ["job-2", "job-3", "job-4"]
    assert not left_by_a_plugin.exists()

    for job in "23":
        (jobs / f"job-{job}/filler").write_bytes(bytes(1 << 20))
        time.sleep(0.02)
    site.configure(spool_max_mib=1.5)
    site.sweep(status=1)
    assert site.spooled_jobs("n1") == ["job-3", "job-4"]
    log = site.node_log("n1")
    assert "job job-1: dropped from the spool, by spool-max-days" in log
    assert "job job-2: dropped from the spool, by spool-max-mib" in log
    site.hook("epilog", "4")


def test_a_running_job_that_fills_the_spool_is_recorded_no_further(site):
    site.configure(spool_max_mib=0.001)
    site.hook("prolog")
    wait_until(lambda: list(site.node_spool("n1").glob("jobs/*/runs/*/*.jws")))
    site.hook("epilog")
    site.hook("finish")
    assert "spool-full" in codes(site.report("job-88.srv"))


def test_the_gathering_makes_room_from_jobs_that_are_accounted_for(site):
    site.whole_job("1")
    site.hook("prolog", "2")
    site.hook("epilog", "2")
    wait_until(lambda: not site.spooled_jobs("n1"))
    site.configure(gather_max_mib=0)
    site.sweep()
    assert [path.name for path in site.gather.glob("jobs/*")] == ["job-2"]


@pytest.mark.parametrize(("rule", "part"), [("allocated-cpus", 1 / 4), ("cpu-time", 1 / 2)])
def test_a_share_goes_by_the_cgroup_or_else_by_cpus(login, site, rule, part):
    stat = Counter(site.folder / "cgroup/cpu.stat", 1, layout="usage_usec {:020d}")
    added = [site.busy_cpus(2), login.cluster.simulator.add(stat)]
    site.configure()
    site.hook("prolog", flags="--cpus 1" + (rule == "cpu-time") * f" --cgroup {stat.path.parent}")
    time.sleep(2)
    site.hook("epilog")
    site.hook("finish")
    for counter in added:
        login.cluster.simulator.counters.remove(counter)
    report = site.report("job-88.srv")
    assert report["job_share"]["rule"] == rule
    assert site.jobs()[0]["energy"]["joules"] == pytest.approx(
        report["energy"]["joules"] * part, rel=0.05
    )


READER = """
import json, socket, sys
readers = [socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) for _ in range(2)]
times = []
for reader in readers:
    reader.connect(sys.argv[1] + "/readings")
    reader.recv(65536)
    times.append([int(reader.recv(4096).split()[0])])
for reader, own in zip(readers, times):
    own += [int(reader.recv(4096).split()[0]) for _ in range(10)]
try:
    readers[0].send(b"period=1ms")
except BrokenPipeError:
    print(json.dumps(times), flush=True)
open("listening", "w")
while readers[0].recv(4096):
    pass
"""


def test_the_sampler_only_publishes_on_one_grid_and_drops_a_user_with_the_job(login, site):
    site.hook("prolog")
    site.hook("prolog", "89", "--uid 1")
    script = f"{as_user('nobody')} /usr/bin/python3 -c {shlex.quote(READER)} {site.sockets}"
    reader = login.begin(script, node="n1")
    wait_until((login.folder / "listening").exists)
    site.hook("epilog")
    first, second = json.loads(reader.communicate(timeout=30)[0])
    assert len(set(first) & set(second)) >= 5
    both = set(first + second)
    assert len({moment // 100_000_000 for moment in both}) == len(both)
    assert login.type(f"stat -c %U:%a {site.sockets}", node="n1") == "root:755\n"
    site.hook("epilog", "89", "--uid 1")
    login.type(f"while [ -e {site.sockets}/readings ]; do sleep 0.05; done", node="n1")
