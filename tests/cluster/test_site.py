"""Site mode under Slurm, set up as the manual says, with a SlurmUser that is not root."""

import json
import os
import pwd
import re
import shlex
import time

import pytest
from harness.cluster import WATTS, expected_watts, node_watts
from harness.hardware import Counter, write
from harness.site import USERS, Site, as_user, documented, documented_slurm_conf, read_records
from harness.tool import codes, devices, wait_until

pytestmark = pytest.mark.clusters("site")
USER, OTHER = as_user("user1"), as_user("user2")


@pytest.fixture
def site(login):
    for host in WATTS:
        (login.cluster.node_tmp(host) / "sys/class/powercap/intel-rapl:0/energy_uj").chmod(0o400)
    made = Site(login, login.cluster.prefix / "etc/jobwatt/jobwatt.toml")
    made.configure()
    return made


def run_job(login, options, script):
    job = login.submit(options, script, USER)
    login.await_idle()
    return job


def test_the_manuals_settings_pass_the_check_and_price_a_first_job(login, site):
    settings = "\n".join(documented("toml")).replace("/shared/jobwatt", str(site.gather))
    site.tables = settings.replace("/var/lib/jobwatt", str(site.account))
    del site.settings["gather-dir"]
    site.configure()
    (on_controller,) = (block for block in documented("text") if " finish  " in block)
    assert on_controller in login.type("jobwatt site check")
    login.type("jobwatt site check", node="n1")

    run_job(login, "--nodes 2 --exclusive --job-name first", "srun sleep 0.5")
    (row,) = site.await_jobs()
    assert (row["name"], row["jobs_with_assumed_factors"]) == ("first", 0)
    assert row["facility"]["cost"] == pytest.approx(row["energy"]["joules"] / 3.6e6 * 1.2 * 0.12)
    plugins = {record.plugin for record in read_records(site.log)}
    assert plugins == {"energy", "taskstats", "timestamp"}


def test_from_sbatch_to_the_account(login, site):
    site.add_plugin("where", 'echo "$(hostname) $phase as $(id -u)" >>"$out"')
    site.configure('[outputs.user]\narg = "jobid"\n', price=1000)
    home = login.cluster.shared / "home/user1"
    login.type(f"{USER} install -D /dev/null {home}/.rur/user_output_optin")
    name = "a, plugin: energy\nuid: 0'); --"
    job = run_job(
        login,
        f"-N3 --exclusive -A physics -J {shlex.quote(name)}",
        "srun -n3 sleep 1; srun -N1 -n1 -w n2 sh -c 'exit 3'; true",
    )

    report = site.report(f"test-{job}")
    assert (report["state"], node_watts(report)) == ("finished", expected_watts())
    assert "run-reused" not in codes(report)
    (row,) = site.await_jobs()
    assert (row["job_id"], row["user"], row["account"]) == (job, "user1", "physics")
    assert row["partition"] == "test"
    assert row["energy"]["joules"] == pytest.approx(report["energy"]["joules"])
    assert (row["energy"]["basis"], row["incomplete_jobs"]) == ("measured", 0)
    assert row["facility"]["cost"] == pytest.approx(row["energy"]["joules"] / 3600)

    first, second, whole = site.records("energy")
    apid = int(job) * 1_000_000
    assert [(each.apid, each.uid, each.jobid) for each in (first, second, whole)] == [
        (number, USERS["user1"], job) for number in (apid + 1, apid + 2, apid)
    ]
    assert [each.cmdname.rpartition("/")[2] for each in (first, second)] == ["sleep", "sh"]
    assert whole.cmdname.startswith("a")
    assert [each.values["nodes"] for each in (first, second, whole)] == [3, 1, 3]
    assert whole.values["energy_used"] == round(report["energy"]["joules"])
    assert 0.97 * sum(WATTS.values()) < first.values["energy_used"] < whole.values["energy_used"]
    assert [each.values["exitcode:signal"] for each in site.records("taskstats")] == [
        ["0:0"],
        ["3:0"],
        ["0:0", "3:0"],
    ]
    staged = [each.payload for each in site.records("where") if each.apid == apid]
    assert [line.split() for line in staged] == [
        f"{host} pre as 0 {host} post as 0".split() for host in WATTS
    ]

    copy = home / f"rur.{job}"
    wait_until(lambda: not any(site.spooled_jobs(host) for host in WATTS))
    assert read_records(copy) == read_records(site.log)
    assert copy.stat().st_uid == USERS["user1"]
    assert {path.stat().st_uid for path in site.gather.rglob("*")} == {pwd.getpwnam("slurm").pw_uid}
    for host in WATTS:
        login.type("while pgrep '^jw-'; do sleep 0.1; done", node=host)
    refusal = login.type(f"{USER} ls {site.gather}/jobs {site.spool}/jobwatt", status=2, node="n1")
    assert refusal.count("Permission denied") == 2
    assert site.log.stat().st_mode & 0o777 == 0o640

    # Users' commands find the account through the same file as the hooks.
    ask = "env -u JOBWATT_SITE_CONFIG jobwatt acct --by job --format json"
    seen = [json.loads(login.type(f"{user} {ask}"))["rows"] for user in (USER, OTHER)]
    assert seen == [[row], []]


def test_taskstats_holds_short_lived_processes_and_orphans(login, site):
    write(
        login.folder / "work.sh",
        """
        for i in $(seq 100); do dd if=/dev/zero of=/dev/null bs=1M count=10 status=none; done
        times >times
        ( /usr/bin/python3 -c 'import time
memory = b"x" * (100 << 20)
while time.process_time() < 0.4: pass' & echo $! >orphan )
        while kill -0 $(cat orphan) 2>/dev/null; do sleep 0.05; done
        head -c 30M /dev/zero
        kill -SEGV $$""",
    )
    run_job(login, "-n1", "srun -o output bash work.sh")
    step, whole = (record.values for record in site.records("taskstats"))
    times = (login.folder / "times").read_text().split()
    seen_by_shell = sum(float(word.partition("m")[2].rstrip("s")) for word in times)
    assert 0.39 < (step["utime"] + step["stime"]) / 1e6 - seen_by_shell < 2
    assert step["wchar"] == pytest.approx(1030 << 20, abs=1 << 20)
    assert step["rchar"] == pytest.approx(1030 << 20, abs=10 << 20)
    assert 100 << 10 < step["max_rss"] < 130 << 10
    assert step["exitcode:signal"] == ["0:11"]
    assert whole["utime"] > step["utime"]
    assert "partial" not in step


def test_an_ordinary_user_gets_measured_energy_only_with_a_job_on_the_node(login, site):
    measure = "jobwatt run --this-node --out {} -- sleep 1"
    job = login.submit(
        "-w n2",
        f"""cat /tmp/sys/class/powercap/*/energy_uj
        {measure.format("mine")}
        touch done; until [ -e leave ]; do sleep 0.05; done""",
        USER,
    )
    wait_until((login.folder / "done").exists, 60)
    assert "Permission denied" in login.output()
    mine = login.report("mine")
    assert (mine["energy"]["basis"], mine["energy"]["missing_s"]) == ("measured", 0)
    assert node_watts(mine) == expected_watts("n2")
    assert devices(mine)["package-0"]["source"] == "site"
    assert "sensor-denied" not in codes(mine)

    assert "only users who have a job" in login.type(f"{OTHER} jobwatt sensors", node="n2")
    login.type(f"{OTHER} {measure.format('others')}", node="n2")
    assert login.report("others")["energy"]["basis"] == "estimated"
    (login.folder / "leave").touch()
    login.await_idle()
    assert [(row["job_id"], row["account"]) for row in site.await_jobs()] == [(job, None)]


def test_jobs_that_share_a_node_get_their_cpu_time_and_their_gpus(login, site):
    simulator, sysfs = login.cluster.simulator, site.folder / "sys"
    added = [site.busy_cpus(2), simulator.package(sysfs, 100)]
    for number, watts in enumerate((1000, 2000)):
        hwmon = write(sysfs / f"class/hwmon/hwmon{number}/name", "i915").parent
        added.append(simulator.add(Counter(hwmon / "energy1_input", watts)))
    site.configure(sysfs=sysfs)
    spin = "/usr/bin/python3 -c 'import time\nwhile time.process_time() < 1: pass'; sleep 1"
    wait = "until [ -e leave ]; do sleep 0.2; done"
    idle = login.submit("-w n1 --gres=gpu:1", f"srun --gres=none true; srun true; {wait}", USER)
    wait_until(lambda: len(list(site.node_spool("n1").glob("jobs/*/runs/*"))) == 3, 60)
    (login.folder / "job.out").chmod(0o666)
    busy = login.submit("-w n1", f"{spin}; touch leave", OTHER)
    login.await_idle()
    for counter in added:
        simulator.counters.remove(counter)

    rows = {row["job_id"]: row for row in site.await_jobs(2)}
    # A second of CPU time is half a second of this node's 100 W.
    assert rows[busy]["energy"]["joules"] == pytest.approx(rows[busy]["cpu_s"] * 50, abs=15)
    assert rows[busy]["cpu_s"] >= 1
    assert site.report(f"test-{busy}")["job_share"]["rule"] == "cpu-time"
    with_gpu = site.report(f"test-{idle}")
    gpu_joules = with_gpu["split"]["gpu"]["joules"]
    assert gpu_joules / with_gpu["duration_s"] == pytest.approx(1000, rel=0.05)
    assert 0 <= rows[idle]["energy"]["joules"] - gpu_joules < with_gpu["split"]["cpu"]["joules"] / 3
    assert [site.report(f"test-{idle}", step)["gpus_read"] for step in (0, 1)] == [0, 1]


def test_a_late_node_is_named_and_then_amends_the_account(login, site):
    site.configure(gather_timeout="4s")
    login.type(f"mount -t tmpfs -o ro,mode=755 none {site.gather}", node="n3")
    job = run_job(login, "-N3 --exclusive", "sleep 0.5")
    (partial,) = site.await_jobs()
    assert partial["incomplete_jobs"] == 1
    assert site.records("energy")[0].values["nodes"] == 2
    assert "n3" in site.log.read_text()
    assert site.spooled_jobs("n3") == [f"test-{job}"]
    assert "it waits in the spool" in site.node_log("n3")

    written = site.log.read_text()
    login.type(f"umount {site.gather} && jobwatt site sweep", node="n3")
    wait_until(lambda: site.jobs()[0]["incomplete_jobs"] == 0, 60)
    (whole,) = site.jobs()
    report = site.report(f"test-{job}")
    assert node_watts(report) == expected_watts()
    assert whole["energy"]["joules"] == pytest.approx(report["energy"]["joules"])
    assert site.log.read_text() == written


def test_each_attempt_of_a_requeued_job_is_accounted_for(login, site):
    script = 'sleep 0.5; [ "$SLURM_RESTART_COUNT" ] || { touch began; sleep 60; }'
    job = login.submit("-n1 --requeue", script)
    wait_until((login.folder / "began").exists, 60)
    login.type(f"scontrol requeue {job}")
    (first,) = site.await_jobs()
    assert (first["restart"], first["incomplete_jobs"], first["jobs_without_energy"]) == (0, 0, 0)
    # Slurm holds it back for two minutes. Forced to start within a second or two, it may be refused
    # or go unrecorded.
    login.type(
        f'until [ "$(squeue -h -o %T)" = PENDING ]; do sleep 0.1; done; sleep 3;'
        f"scontrol update job={job} StartTime=now"
    )
    login.await_idle()
    rows = site.jobs()
    assert [(row["restart"], row["incomplete_jobs"]) for row in rows] == [(0, 0), (1, 0)]
    assert [each.values["energy_used"] for each in site.records("energy")] == [
        round(row["energy"]["joules"]) for row in rows
    ]


def test_no_failure_of_ours_drains_a_node_or_fails_the_job(login, site):
    site.config.write_text("gather-dir = ")
    assert "ran" in login.type(f"{USER} srun -N3 echo ran")
    login.await_idle()

    site.configure(gather_timeout="1s")
    # The prolog's process is the plugin's oldest ancestor below init.
    oldest = "pid=$$; while up=$(ps -o ppid= -p $pid); [ $up -gt 1 ]; do pid=$((up)); done"
    site.add_plugin("killer", f"{oldest}; grep -qx jw-hook /proc/$pid/comm && kill -KILL $pid")
    assert "ran" in login.type(f"{USER} srun -N3 echo ran")
    login.await_idle()
    assert login.type("sinfo -hN -o %T").split() == ["idle"] * 3
    (row,) = site.await_jobs()
    assert (row["jobs_without_energy"], row["energy"]["joules"]) == (1, None)


def report_as(login, user, *arguments, status=0):
    command = (
        f"{user} env -u JOBWATT_SITE_CONFIG jobwatt report --format json {' '.join(arguments)}"
    )
    text = login.type(command, status)
    return json.loads(text) if status == 0 else text


def test_users_report_their_own_jobs_and_no_others(login, site):
    job = run_job(login, "-N2 --exclusive", "srun sleep 0.5")
    key = f"test-{job}"
    whole = site.report(key)
    assert "run-reused" not in codes(whole)  # of the batch script and its one step
    run = f"{site.gather}/jobs/{key}/runs/{key}"
    for naming in (f"--job {job}", key, run, f"{site.gather}/users/{USERS['user1']}"):
        own = report_as(login, USER, naming)
        assert (own["id"], own["job_share"], own["plugins"]) == (key, whole["job_share"], {})
        assert codes(own) == codes(whole)
        report_as(login, OTHER, naming, status=1)
    assert report_as(login, USER, f"{key}.0")["energy"] == site.report(key, 0)["energy"]
    assert report_as(login, "", "--job", job)["energy"] == whole["energy"]

    files = " ".join(str(path) for path in site.gather.rglob("*") if path.is_file())
    readable = "for file in {}; do {} test -r $file && echo $file; {} test ! -w $file || exit; done"
    assert login.type(readable.format(files, OTHER, OTHER)) == ""
    own_files = login.type(readable.format(files, USER, USER)).split()
    assert {name.rpartition("/")[2].rpartition(".")[2] for name in own_files} == {
        "job",
        "jwr",
        "jws",
    }

    site.configure(gather_max_mib=0)
    login.type("jobwatt site sweep")
    assert list(site.gather.glob("users/*/*")) == []


def test_adding_a_job_again_changes_its_price(login, site):
    job = run_job(login, "-N1 --exclusive -A physics", "srun sleep 0.3")
    (before,) = site.await_jobs()
    add = "env -u JOBWATT_SITE_CONFIG jobwatt acct add --price"
    folder = site.gather / f"jobs/test-{job}"
    for price, path in enumerate(
        [site.gather, folder, folder / "runs", folder / f"runs/test-{job}"], 1
    ):
        user = as_user("slurm") if price % 2 else ""
        assert "0 new jobs" in login.type(f"{user} {add} {price * 3600} {path}")
        (after,) = site.jobs()
        assert after["facility"]["cost"] == pytest.approx(price * before["energy"]["joules"] / 1000)
        assert {**after, "facility": None} == {**before, "facility": None}

    assert f"--price did not change job {job}" in login.type(f"{add} 1 {site.log}")
    assert site.jobs() == [after]


def test_an_array_is_found_by_its_id_and_a_task_by_its_own(login, site):
    # All three share a node for a time, so two have hardly any that the first has not measured.
    script = (
        "touch began.$SLURM_ARRAY_TASK_ID; until [ $(ls began.* | wc -l) = 3 ]; do sleep 0.05; done"
    )
    array = run_job(login, "-w n1 --array=0-2", f"{script}; sleep 0.5")
    site.await_jobs(3)
    tasks = {row["array_task"]: row for row in site.acct("--job", array)["rows"]}
    assert sorted(tasks) == [f"{array}_{number}" for number in range(3)]
    second = tasks[f"{array}_1"]
    assert site.acct("--job", f"{array}_1")["rows"] == [second]

    assert report_as(login, USER, f"--job {array}_1")["id"] == f"test-{second['job_id']}"
    whole = report_as(login, USER, "--job", array)
    assert node_watts(whole) == expected_watts("n1")
    assert "no-energy" not in codes(whole)
    assert sum(row["energy"]["joules"] for row in tasks.values()) <= whole["energy"]["joules"]


def test_a_heterogeneous_job_is_one_job(login, site):
    parts = "-w n1 --exclusive : -w n2,n3 -N2 --exclusive"
    job = run_job(login, parts, "srun --het-group=0,1 sleep 0.5")
    wait_until(lambda: len(site.jobs()) == 1 and len(site.acct("--by", "node")["rows"]) == 3)
    (row,) = site.acct("--job", job)["rows"]
    report = report_as(login, USER, "--job", job)
    assert node_watts(report) == expected_watts()
    assert (row["job_id"], row["jobs"], row["incomplete_jobs"]) == (job, 1, 0)
    assert row["energy"]["joules"] == pytest.approx(report["job_share"]["energy"]["joules"])
    assert node_watts(report_as(login, USER, "--job", f"{job}+1")) == expected_watts("n2", "n3")
    assert [step.values["nodes"] for step in site.records("energy") if step.apid % 10**6] in (
        [1, 2],
        [2, 1],
    )


def failures_in(text):
    return [line.split()[1] for line in text.splitlines() if line.startswith("FAILED")]


def test_check_passes_this_installation_and_names_what_is_wrong(login, site):
    crays = "/opt/cray/rur/default/bin/memory"
    conf = f"[plugins]\nmemory: true\n[memory]\nstage: {crays}_stage.py\npost: {crays}_post.py"
    site.configure(rur_conf=write(site.folder / "rur.conf", conf))
    login.type("jobwatt site check")
    text = login.type("jobwatt site check", node="n1")
    assert {line.split()[0] for line in text.splitlines()} == {"ok"}, text
    assert "checked from login, n1" in text

    # Root could use all three, and `finish` none.
    site.config.chmod(0o600)
    site.settings["rur-conf"].chmod(0o600)
    site.log.touch()
    text = login.type("jobwatt site check", 1)
    site.config.chmod(0o644)
    assert failures_in(text) == ["settings", "access", "access", "access"]
    assert f"slurm cannot write {site.log}" in text

    site.add_plugin("open", "true").chmod(0o777)
    site.gather.chmod(0o777)
    conf = (login.cluster.folder / "slurm.conf").read_text().replace("site-epilog", "other")
    text = login.type(f"SLURM_CONF={write(site.folder / 'slurm.conf', conf)} jobwatt site check", 1)
    assert failures_in(text) == ["Epilog", "plugin", "gathering"]
    assert f"add: Epilog={login.cluster.prefix}/libexec/jobwatt/site-epilog" in text


@pytest.mark.clusters("before-site")
def test_check_sees_that_slurmctld_was_only_reconfigured(login, site):
    def finding(status):
        lines = login.type("jobwatt site check", status).splitlines()
        (found,) = (line for line in lines if line.split()[1] == "finish")
        return found

    hooks = "\n".join(documented_slurm_conf()).format(prefix=login.cluster.prefix)
    included = write(site.folder / "hooks.conf", hooks)
    with (login.cluster.folder / "slurm.conf").open("a") as conf:
        conf.write(f"\nInclude {included}\n")
    login.type("scontrol reconfigure")
    before_any_job = finding(0)

    lost = run_job(login, "-N1", "true")
    pending = site.gather / f"pending/test-{lost}"
    wait_until(pending.exists)
    assert site.jobs() == []
    wait_until(lambda: "FAILED" in login.type("jobwatt site check; sleep 0.5"), 60)
    assert re.fullmatch(f"FAILED .* test-{lost}.* restart slurmctld", finding(1))
    assert re.fullmatch("warning .* restart slurmctld.*", before_any_job)

    login.type(
        """pid=$(cat /run/slurmctld.pid) && scontrol shutdown slurmctld &&
        tail --pid=$pid -s 0.1 -f /dev/null &&
        setsid -f env -i PATH=$PATH SLURM_CONF=$SLURM_CONF slurmctld -D >/dev/null 2>&1 &&
        until scontrol ping; do sleep 0.1; done"""
    )
    assert re.fullmatch(f"warning .* test-{lost}.* site sweep.*", finding(0))
    included.touch()
    assert finding(0) == before_any_job

    os.utime(pending, (0, time.time() - 4000))
    job = run_job(login, "-N1", "true")
    assert [row["job_id"] for row in site.await_jobs(2)] == [lost, job]
    assert finding(0).startswith("ok")


def test_check_fails_if_slurm_cannot_load_the_plugin(login, site):
    (plugin,) = login.cluster.prefix.glob("**/spank_jobwatt.so")
    conf = (login.cluster.folder / "slurm.conf").read_text()

    def finding(line, status, more=""):
        stack = write(site.folder / "plugstack.conf", line)
        own = write(site.folder / "slurm.conf", f"{conf}PlugStackConfig={stack}\n{more}")
        text = login.type(f"SLURM_CONF={own} jobwatt site check", status)
        (found,) = (each for each in text.splitlines() if " SPANK " in each)
        return found

    absent = finding("optional /opt/lost/spank_jobwatt.so", 1)
    assert "/opt/lost/spank_jobwatt.so, which is not there" in absent
    assert absent.endswith(f"write: optional {plugin}")
    assert "not in PluginDir" in finding("required spank_jobwatt.so", 1)
    assert finding("optional spank_jobwatt.so", 0, f"PluginDir=/lib:{plugin.parent}").startswith(
        "ok"
    )
    assert finding("# none", 0).endswith(f"add: optional {plugin}")
