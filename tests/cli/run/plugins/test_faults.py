"""Plugins that misbehave, and those that root must not run."""

import os
import signal

import pytest
from harness.hardware import write
from harness.plugins import payloads, program, script
from harness.tool import codes, wait_until

GOOD = 'echo 1 >"$out"'
FAULTS = {
    "hangs": ("trap '' TERM; setsid sleep 600 & sleep 600", "was ended at its timeout of 2s"),
    "stops": ("kill -STOP $$", "was ended at its timeout of 2s"),
    "crashes": ("kill -SEGV 0", "crashed with signal 11"),
    "fails": ("echo no counter >&2; exit 3", "exited with status 3; it printed: no counter"),
    "chatters": ("yes", "flooded its output"),
    "fills": ('exec cat /dev/zero >"$out"', "flooded a file"),
    "forks": (f"{GOOD}; (setsid sleep 600 &)", "left processes behind"),
}


@pytest.mark.parametrize("phase", ["pre", "post", "post-processing", "output"])
def test_faults_are_ended_and_reported_and_harm_nothing_else(jobwatt, conf, phase):
    conf.add("good", GOOD)
    conf.output("file", arg="log")
    for name, (fault, _) in FAULTS.items():
        if phase == "output":
            body = f"out=/dev/null; {fault}" if name != "fills" else "kill -XFSZ $$"
            conf.output(name, output=script(jobwatt.folder / name, body))
        elif phase == "post-processing":
            conf.add(name, GOOD, fault)
        else:
            conf.add(name, f"if [ $phase = {phase} ]; then {fault}; else {GOOD}; fi")
        if name in ("hangs", "stops"):
            conf.set(name, timeout=2)
    done = jobwatt("run", "sh", "-c", "echo job; exit 7", status=7)
    assert done.stdout == "job\n"
    wait_until(lambda: not jobwatt.processes())

    report = jobwatt.report()
    messages = [warning["message"] for warning in report["warnings"]]
    for name, (_, expected) in FAULTS.items():
        assert any(text.startswith(f"plugin {name}") and expected in text for text in messages), (
            name
        )
    assert report["plugins"]["good"]["state"] == "complete"
    logged = payloads((jobwatt.folder / "log").read_text())
    assert logged["good"] == "1"
    if phase != "output":
        assert {name for name, each in report["plugins"].items() if each["output"]} == {
            "good",
            "forks",
        }
        assert logged["jobwatt"]["state"] == "failed"


def test_what_a_plugin_leaves_is_checked(jobwatt, conf):
    conf.add("silent", "echo 5")
    conf.add("large", 'head -c 2000000 /dev/zero >"$out"')
    conf.add("pipe", '[ $phase = pre ] || mkfifo "$out"')
    conf.add("binary", r'printf "a\377\033[2Jb" >"$out"')
    conf.enable("absent", stage="nowhere")
    conf.enable("bare", stage=program(jobwatt.folder / "bare", "touch ran"))
    conf.enable("dos", stage=program(jobwatt.folder / "dos", "#!/bin/sh\r\ntrue\r"))
    told = jobwatt("run", "true").stderr
    plugins = jobwatt.report()["plugins"]
    for name, problem in {
        "silent": "left no file; it must write the one that --outputfile names instead of printing",
        "large": "larger than 1.00 MiB",
        "pipe": "not a plain file",
        "absent": "nowhere: no such file",
        "bare": "names no interpreter",
        "dos": "Windows line ends",
    }.items():
        assert problem in plugins[name]["problems"][0]
        assert plugins[name]["output"] is None
    assert plugins["binary"]["output"] == "a\ufffd\x1b[2Jb"
    assert "\x1b" not in told + jobwatt("report").stdout
    assert not (jobwatt.folder / "ran").exists()


@pytest.mark.parametrize("phase", ["pre", "post"])
def test_a_signal_ends_a_plugin_that_has_no_timeout(jobwatt, conf, phase):
    conf.add("slow", f"[ $phase != {phase} ] || {{ touch here; sleep 600; }}", timeout=0)
    with jobwatt.start("run", "touch", "ran") as run:
        wait_until((jobwatt.folder / "here").exists)
        os.killpg(run.pid, signal.SIGINT)
        run.communicate()
    assert run.returncode == (-signal.SIGINT if phase == "pre" else 0)
    assert (jobwatt.folder / "ran").exists() == (phase == "post")
    wait_until(lambda: not jobwatt.processes())
    assert not list(jobwatt.folder.glob("jobwatt-plugins-*"))


def test_a_job_that_is_told_to_end_still_has_its_results(jobwatt, conf):
    conf.add("foo", 'echo $phase >>"$out"')
    with jobwatt.start("run", "sleep", "600") as run:
        jobwatt.await_recording()
        run.terminate()
        assert "foo: pre post" in run.communicate()[1]
    assert run.returncode == -signal.SIGTERM


def test_a_killed_wrapper_leaves_a_result_that_says_so(jobwatt, conf):
    conf.add("foo", GOOD)
    with jobwatt.start("run", "sleep", "600") as run:
        jobwatt.await_recording()
        run.kill()
    wait_until(lambda: not jobwatt.processes())
    assert "the job was killed" in jobwatt.report()["plugins"]["foo"]["problems"][0]


def test_damaged_results_cost_the_report_nothing_else(jobwatt, conf):
    conf.add("foo", GOOD)
    jobwatt("run", "true")
    write(next(jobwatt.runs.glob("*/plugins.json")), '{"plugins": 3')
    report = jobwatt.report()
    assert (report["state"], report["plugins"]) == ("finished", {})
    assert "plugin-failed" in codes(report)


@pytest.mark.usefixtures("as_root")
def test_root_runs_only_what_root_alone_can_change(jobwatt, conf):
    def place(name, folder_mode=0o755):
        path = script(jobwatt.folder / name / "stage", f"touch {name}.ran; {GOOD}")
        path.parent.chmod(folder_mode)
        return path

    stages = {name: place(name) for name in ("safe", "owner", "group", "folder", "linked")}
    stages |= {"open": place("open", 0o777), "sticky": place("sticky", 0o1777)}
    os.chown(stages["owner"], 1234, 0)
    stages["group"].chmod(0o775)
    os.chown(stages["folder"].parent, 1234, 0)
    (stages["folder"].parent / "link").symlink_to(stages["linked"])
    stages["linked"] = stages["folder"].parent / "link"
    stages["interpreter"] = program(jobwatt.folder / "by", f"#!{stages['owner']}")
    for name, stage in stages.items():
        conf.enable(name, stage=stage)

    plugins = jobwatt.measure("true")["plugins"]
    assert [path.name for path in jobwatt.folder.glob("*.ran")] == ["safe.ran"]
    for name, reason in {
        "owner": "owner/stage belongs to user 1234",
        "group": "can be written by its group",
        "folder": "folder belongs to user 1234",
        "linked": "folder belongs to user 1234",
        "open": "open can be written by everyone",
        "sticky": "others can put files in",
        "interpreter": "owner/stage belongs to user 1234",
    }.items():
        assert reason in plugins[name]["problems"][0]


@pytest.mark.usefixtures("as_root")
def test_root_writes_no_log_where_a_user_decides(jobwatt, conf):
    precious = write(jobwatt.folder / "precious", "")
    for name in ("home", "tmp"):
        (jobwatt.folder / name).mkdir()
    os.chown(jobwatt.folder / "home", 1234, 0)
    (jobwatt.folder / "tmp").chmod(0o1777)
    (jobwatt.folder / "tmp/link").symlink_to(precious)
    os.link(precious, jobwatt.folder / "tmp/hard")
    conf.enable("nodeuse")
    for log in ("home/log", "tmp/link", "tmp/hard"):
        conf.output("file", arg=jobwatt.folder / log)
        assert "output-failed" in codes(jobwatt.measure("true"))
    assert precious.read_text() == "\n"
    assert not (jobwatt.folder / "home/log").exists()
