"""A user's plugins, through all five phases."""

import json
import shutil
import sys

import pytest
from harness.hardware import write
from harness.plugins import RurConf, payloads, program, script
from harness.tool import ROOT, codes, wait_until

# Shaped as the samples in Cray's guide are.
DATED_STAGE = """#
# A header, and only then:
#
#!/usr/bin/env python
import os, sys
from rur_plugins import rur_plugin_args
apid, inputfile, outputfile, timeout, pre, post, parg = rur_plugin_args(sys.argv[1:])
if inputfile is "":
    outputfile = os.environ["RUR_SPOOL_DIR"] + "/site_dated_v2.%d.txt" % apid
if not pre == 1:
    open(outputfile, "w").write("widgets " + parg + "\\nother 1\\n")
"""
DATED_POST = """#
#!/usr/bin/env python
import sys
from rur_plugins import rur_args
apid, inputfile, outputfile, timeout = rur_args(sys.argv[1:])
pc = PostCompute()
pc.process_file(inputfile)
open(inputfile + ".out", "w").write("dated %s" % pc.present_entries([("widgets", "sum")]))
"""


def rank(number, size, node, local_size=1):
    """Open MPI's variables, for a rank on a node that is simulated by its name."""
    return {
        "OMPI_COMM_WORLD_RANK": str(number),
        "OMPI_COMM_WORLD_SIZE": str(size),
        "OMPI_COMM_WORLD_LOCAL_SIZE": str(local_size),
        "PMIX_NAMESPACE": "1234",
        "JOBWATT_NODE_NAME": node,
    }


def test_each_phase_gets_its_options_in_turn_and_only_the_job_is_measured(jobwatt, conf):
    log = jobwatt.folder / "calls"
    stage = f'echo "$@" >>{log}; stat -c %a "${{out%/*}}" >mode; cat /proc/uptime >$phase.time'
    conf.add(
        "foo",
        stage + "\n[ $phase = pre ] || printf 'a 1\\nb 2\\n' >$out\n"
        "head -c 30000000 /dev/zero >/dev/null; sleep 0.2; cat /proc/uptime >$phase.end",
        f'echo "$@" >>{log}; sed s/^/got:/ "$in" >"$out"',
        arg="two  words; $HOME",
    )
    conf.set("rur_stage", stage_timeout=70)
    conf.set("rur_post", post_timeout=0)
    conf.set("rur_gather", gather_dir="gathered")
    closing = jobwatt("run", "sh", "-c", f"echo job >>{log}").stderr

    pre, job, post, summing = log.read_text().splitlines()
    apid = pre.split()[0].removeprefix("--apid=")
    staged = pre.split()[3].removeprefix("--outputfile=")
    assert apid.isdigit()
    assert staged.endswith(f"/foo.{apid}")
    assert pre == f"--apid={apid} --timeout=70 --pre --outputfile={staged} --arg=two  words; $HOME"
    assert (job, post) == ("job", pre.replace("--pre", "--post"))
    gathered = jobwatt.folder / f"gathered/foo.{apid}"
    assert (
        summing == f"--apid={apid} --timeout=0 --inputfile={gathered} --outputfile={gathered}.out"
    )
    assert gathered.read_text() == "a 1 b 2\n"
    assert (jobwatt.folder / "mode").read_text() == "700\n"
    assert not list(jobwatt.folder.glob("jobwatt-plugins-*"))

    report = jobwatt.report()
    assert report["plugins"] == {
        "foo": {
            "output": "got:a 1 b 2",
            "state": "complete",
            "nodes": 1,
            "missing_nodes": [],
            "problems": [],
        }
    }
    ended, resumed = (
        float((jobwatt.folder / name).read_text().split()[0]) for name in ("pre.end", "post.time")
    )
    assert report["duration_s"] <= resumed - ended + 0.01
    assert report["read_bytes"] < 1e6
    assert "foo: got:a 1 b 2" in closing
    for kind in ("text", "markdown"):
        assert "got:a 1 b 2" in jobwatt("report", "--format", kind).stdout


def test_a_plugin_shaped_like_crays_samples_runs(jobwatt, conf):
    stage = write(jobwatt.folder / "dated_stage", DATED_STAGE)
    post = write(jobwatt.folder / "dated_post", DATED_POST)
    conf.enable("dated", stage=stage, post=post, arg=21)
    conf.output("file", arg="log")
    result = jobwatt.measure("true")["plugins"]["dated"]
    assert (result["output"], result["problems"]) == ("dated ['widgets', 21]", [])
    assert payloads((jobwatt.folder / "log").read_text()) == {"dated": {"widgets": 21}}


@pytest.mark.usefixtures("as_root")
def test_a_plugin_may_insist_on_rurs_own_spool(jobwatt, conf):
    conf.add("foo", 'echo $phase >>"/var/spool/RUR/foo.$apid"')
    inside = (
        "mount -t tmpfs -o mode=755 none /var/spool && mkdir /var/spool/RUR && jobwatt run true"
    )
    left = jobwatt.shell(f"unshare --mount sh -c '{inside} && ls /var/spool/RUR'")
    assert (left.returncode, left.stdout) == (0, ""), left.stderr
    assert jobwatt.report()["plugins"]["foo"]["output"] == "pre post"


def test_the_interpreter_can_be_set(jobwatt, conf):
    python = program(jobwatt.folder / "mine", f'#!/bin/sh\nCHOSEN=yes exec {sys.executable} "$@"')
    stage = (
        "import os, sys, rur_plugins\n"
        "open(rur_plugins.rur_plugin_args(sys.argv[1:])[2], 'w').write(os.environ['CHOSEN'])"
    )
    conf.enable("which", stage=write(jobwatt.folder / "which.py", stage))
    assert jobwatt.measure("--plugin-python", python, "true")["plugins"]["which"]["output"] == "yes"


def test_the_examples_run_for_an_ordinary_user_with_a_sites_folders(unprivileged):
    examples = shutil.copytree(ROOT / "examples/plugins", unprivileged.folder / "examples")
    roots = unprivileged.folder / "roots"
    roots.mkdir()
    with (examples / "rur.conf").open("a") as conf:
        conf.write(f"[rur_stage]\nstage_dir: {roots}\n[rur_gather]\ngather_dir: {roots}\n")
    told = unprivileged.run("run", "--rur-conf", examples / "rur.conf", "sleep", "0.01").stderr
    assert "permission denied; plugins stage in a private folder" in told
    found = payloads((unprivileged.folder / "rur.log").read_text())
    assert list(found) == ["energy", "switches", "vmstat"]
    assert found["switches"]["context_switches"] > 0
    assert list(found["vmstat"]) == ["pgfault", "pgmajfault"]
    assert (unprivileged.folder / "rur.log").read_text().startswith("uid: 65534, ")


def test_plugins_in_jobwatt_toml(jobwatt):
    script(jobwatt.folder / "own/stage", 'echo "$arg $2" >"$out"')
    tables = '[plugins.zed]\nstage = "stage"\narg = "z"\ntimeout = "1500ms"\n[plugins.nodeuse]\n'
    config = write(jobwatt.folder / "own/jobwatt.toml", tables + '[outputs.file]\narg = "log"')
    report = jobwatt.measure("--config", config, "true")
    assert list(report["plugins"]) == ["zed", "nodeuse"]
    assert report["plugins"]["zed"]["output"] == "z --timeout=2"
    assert list(payloads((jobwatt.folder / "log").read_text())) == ["zed", "nodeuse"]

    saved = write(jobwatt.folder / "saved.toml", jobwatt("config", "--config", config).stdout)
    assert jobwatt.measure("--config", saved, "true")["plugins"] == report["plugins"]


@pytest.mark.parametrize("name", ["jobwatt.toml", "site.toml"])
def test_neither_a_folder_nor_the_site_makes_a_user_run_a_program(jobwatt, name):
    conf = RurConf(jobwatt.folder)
    conf.add("foo", "touch ran")
    write(jobwatt.folder / "site.toml", "")
    write(jobwatt.folder / name, 'rur-conf = "rur.conf"\n[plugins.bar]\nstage = "foo_stage"')
    told = jobwatt("run", "true", env={"JOBWATT_SITE_CONFIG": "site.toml"}).stderr
    assert ("plugins is ignored" in told) == (name == "jobwatt.toml")
    assert not (jobwatt.folder / "ran").exists()
    assert sorted(path.suffix for path in jobwatt.runs.glob("*/[!.]*")) == [".jwr", ".jws"]


def test_an_existing_rur_conf_gets_what_is_built_in(jobwatt, conf):
    write(
        conf.path,
        "[global]\nrur: True\ndebug_level: ERROR\n[rur_stage]\nstage_timeout = 10\n"
        "[plugins]\nenergy: true  # since May\ngpustat: false\nSiteThing: yes\n"
        "[energy]\nstage: /opt/cray/rur/default/bin/energy_stage.py\narg: 'json-dict' # new\n"
        "[SiteThing]\nstage: thing\npost: none\n",
    )
    script(jobwatt.folder / "thing", 'echo 1 >"$out"')
    plugins = jobwatt.measure("true")["plugins"]
    assert list(plugins) == ["energy", "SiteThing"]
    assert json.loads(plugins["energy"]["output"])["nodes"] == 1


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("c.conf", "[plugins]\nenergy: maybe", 'c.conf:2: energy cannot be "maybe"'),
        ("c.conf", "[plugins]\nenergie: true", 'c.conf:2: plugin "energie" names no "stage"'),
        ("c.conf", "[plugins]\n../x: true", "needs another name"),
        ("c.conf", "[outputplugins]\nfile: true", "needs the file to write"),
        ("c.conf", "[rur_post]\npost_timeout: -1", "c.conf:2: post_timeout cannot be"),
        ("c.conf", "[plugin]\nenergy: true", "lists no plugin"),
        ("c.toml", '[plugins.a]\nstaeg = "x"', 'c.toml:2: a plugin has no key "staeg"'),
        ("c.toml", "[plugins.a]\ntimeout = 5", "a time with its unit"),
        ("c.toml", "[plugins]\nenergy = true", "write [plugins.energy]"),
    ],
)
def test_a_wrong_declaration_is_refused_before_the_job(jobwatt, name, text, message):
    write(jobwatt.folder / name, text)
    flag = "--rur-conf" if name == "c.conf" else "--config"
    assert message in jobwatt("run", flag, name, "touch", "ran", status=125).stderr
    assert not (jobwatt.folder / "ran").exists()


def test_rounds_are_staged_once_and_without_the_warm_ups(jobwatt, conf):
    conf.add("foo", 'echo $phase >>order; echo 1 >"$out"')
    job = "jobwatt run -- sh -c 'echo job >>order'"
    jobwatt("run", "--rounds", 2, "--warmup-rounds", 1, "sh", "-c", job)
    assert (jobwatt.folder / "order").read_text().split() == ["job", "pre", "job", "job", "post"]


def test_start_and_stop(jobwatt, conf):
    conf.add("foo", 'echo $phase >>"$out"')
    assert "foo: pre post" in jobwatt.shell("jobwatt start; jobwatt stop; true").stderr


def test_the_ranks_of_a_node_stage_once_even_if_one_is_late(jobwatt, conf):
    conf.add("foo", 'echo $phase >>order; echo 1 >"$out"')
    first = jobwatt.start("run", "sh", "-c", "echo job >>order", env=rank(0, 2, "n1", 2))
    wait_until(lambda: list(jobwatt.runs.glob("*/*.jws")))
    jobwatt("run", "sh", "-c", "echo job >>order", env=rank(1, 2, "n1", 2))
    first.communicate()
    assert (jobwatt.folder / "order").read_text().split() == ["pre", "job", "job", "post"]


def test_a_node_that_ends_last_completes_the_result_and_writes_the_only_records(jobwatt, conf):
    conf.add("host", 'echo $JOBWATT_NODE_NAME >"$out"')
    conf.output("file", arg="log")
    conf.set("rur_gather", gather_timeout=0.1)
    late = jobwatt.start(
        "run", "sh", "-c", "until [ -e go ]; do sleep 0.05; done", env=rank(1, 2, "n10")
    )
    jobwatt.await_recording()
    jobwatt("run", "true", env=rank(0, 2, "n9"))
    result = jobwatt.report()["plugins"]["host"]
    assert (result["output"], result["state"], result["missing_nodes"]) == (
        "n9",
        "partial",
        ["n10"],
    )
    assert not (jobwatt.folder / "log").exists()

    (jobwatt.folder / "go").touch()
    late.communicate()
    report = jobwatt.report()
    assert report["plugins"]["host"]["output"] == "n9\nn10"
    assert "plugin-partial" not in codes(report)
    assert [line.split()[-1] for line in (jobwatt.folder / "log").read_text().splitlines()] == [
        "n9",
        "n10",
    ]


def test_the_last_rank_stands_in_for_a_lost_leader(jobwatt, conf):
    conf.add("host", 'echo $JOBWATT_NODE_NAME >"$out"')
    with jobwatt.start("run", "sleep", "600", env=rank(0, 2, "n1")):
        jobwatt.await_recording()
        jobwatt.kill_everything()
    jobwatt("run", "true", env=rank(1, 2, "n2"))
    result = jobwatt.report()["plugins"]["host"]
    assert (result["output"], result["missing_nodes"]) == ("n2", ["n1"])


def test_results_are_told_when_the_run_cannot_be_saved_in_place(jobwatt, conf):
    conf.add("foo", 'echo 42 >"$out"')
    assert "plugin foo: 42" in jobwatt("run", "--out", conf.path / "runs", "true").stderr
