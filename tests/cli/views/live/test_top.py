"""jobwatt top, in tmux and in a pipe."""

import re
import signal

import pytest
from harness.server import TOKENS
from harness.terminal import Terminal
from harness.tool import wait_until

BARS = "[▁▂▃▄▅▆▇█]"
ABOUT_100_W = r"(?:9\d\.\d|10\d) W"
ABOUT_200_W = r"(?:19\d|20\d) W"


def begin(jobwatt, job):
    job.start()
    wait_until(lambda: len(jobwatt.recordings()) == 2)


def fields(line):
    return dict(word.split("=") for word in line.split())


def test_a_running_job_down_to_its_threads(jobwatt, job):
    begin(jobwatt, job)
    terminal = Terminal(jobwatt, "top", "--every", "200ms")
    terminal.expect(r"^python\S*: running, .* 2 nodes, 2 ranks \(demo\)")
    terminal.expect(r"^Power +(29|30)\d W .*" + BARS)
    terminal.expect(r"^Energy .*J, measured, cpu only")
    # Both nodes have one scale.
    terminal.expect(rf"^n0 +{ABOUT_100_W} .* running .*[▄▅]\nn1 +{ABOUT_200_W} .*[▇█]$")

    terminal.press("s")
    terminal.expect(r"Power v.*\nn1 .*\nn0 ")
    terminal.press("r")
    terminal.expect(r"Power \^.*\nn0 .*\nn1 ")

    terminal.press("Down", "Enter")
    terminal.expect(
        rf"^n1 > \[1 Ranks\].*\n.*demo:task:flops\n1 +(5\.[89]|6\.[01])\d k/s .* n1 +{BARS}.*\n\n"
    )
    terminal.press("Enter")
    terminal.expect(
        rf"^n1 > rank 1 > .*\n.*\n0 +demo:task:flops +(1\.9|2\.0)\d k/s .*{BARS}\n"
        r"1 +demo:task:flops +(3\.9|4\.0)\d k/s"
    )
    (jobwatt.folder / "late").touch()
    terminal.expect(rf"^0 +demo:queue:depth +- +7\.50 +{BARS}")

    terminal.press("Left", "Tab")
    terminal.expect(rf"^package-0 +{ABOUT_200_W} .* yes +cpu +powercap +{BARS}")
    terminal.press("BSpace", "4")
    terminal.expect(rf"^task .*J .* (3\.9|4\.0) +{BARS}")
    terminal.press("5")
    terminal.expect(rf"^demo:task:flops +(8\.[89]|9\.[01])\d k/s .*/J +{BARS}")
    terminal.press("Enter")
    terminal.expect(r"demo:queue:depth\n0 +- +7\.50")
    terminal.press("c")
    terminal.expect(r"demo:task:flops\n0 .* k/s")

    job.end()
    energy = re.search(r"^ *(?:energy|with others) +(\S+ k?J)", jobwatt("report").stdout, re.M)[1]
    terminal.expect(rf"finished(.*\n)+Energy +{energy},")
    terminal.press("q")
    terminal.expect(r"\Astatus 0, modes kept")


def test_small_and_resized(jobwatt, job):
    begin(jobwatt, job)
    terminal = Terminal(jobwatt, "top", "--every", "200ms", size=(30, 6))
    terminal.expect(
        rf"^Power +\d+ W +{BARS}+\nEnergy .*…\n\[1 Nodes\]\nNode.*\nn0 +{ABOUT_100_W} .*J\n\Z"
    )
    terminal.press("End")
    terminal.expect(r"^Node.*\nn1 .*\n\Z")
    # Nothing can be written to the only cell of a terminal.
    for size, shown in [((1, 1), ""), ((200, 2), r"\APower .*\nEnergy .*only"), ((3, 40), "^En…$")]:
        terminal.resize(*size)
        terminal.press("Tab", "Down", "BTab")
        terminal.expect(shown)
    terminal.resize(120, 30)
    terminal.expect(r"6 Warnings.*\n.*Ranks +Power\nn0 .*\nn1 (.*\n)+q quit .* \d/2\n\Z")
    terminal.press("?")
    terminal.expect("Reverse the order")
    terminal.press("C-c")
    terminal.expect(r"status \d+, modes kept")
    job.end()


@pytest.mark.parametrize(("locale", "shown"), [("C.UTF-8", "名前 "), ("C", r"\?{6} ")])
@pytest.mark.usefixtures("idle_node")
def test_names_cannot_drive_the_terminal(jobwatt, simulator, sysfs, locale, shown):
    simulator.package(sysfs, 100)
    jobwatt("run", "--name", "名前 \x1b[2J\x1b]2;x\a", "--", "sleep", "0.3")
    terminal = Terminal(jobwatt, "top", env={"LANG": locale})
    terminal.expect(rf"\A{shown}.\[2J.\]2;x.: finished.*\nMean .*[█#]")


def test_through_a_server_that_goes_away(jobwatt, job, server):
    begin(jobwatt, job)
    wait_until(lambda: server.get("runs/demo"))
    refused = jobwatt(
        "top", server.url, env={"JOBWATT_TOKEN": "not-the-right-one-at-all"}, status=1
    )
    assert "token" in refused.stderr

    terminal = Terminal(jobwatt, "top", server.url, "--every", "200ms", env=TOKENS)
    terminal.expect(rf"^n1 +{ABOUT_200_W} .*{BARS}")
    terminal.press("5")
    terminal.expect(r"^demo:task:flops .* k/s .* \d[\d.]* ?k?/J ")
    terminal.press("1", "Enter", "Enter")
    terminal.expect(rf"^1 +demo:task:flops .*{BARS}")
    server.stop()
    terminal.expect(r"\ANot up to date: (.*\n)+1 +demo:task:flops")
    server.start()
    terminal.expect(r"\Apython.*running")

    server.process.send_signal(signal.SIGSTOP)
    terminal.expect(r"\ANot up to date: no answer")
    terminal.press("q")
    terminal.expect("status 0")
    job.end()


def test_a_pipe_gets_plain_lines_up_to_the_reports_total(jobwatt, job):
    begin(jobwatt, job)
    with jobwatt.start("top", "--every", "100ms") as top:
        watts = (fields(line)["watts"] for line in top.stdout)
        assert any(each != "-" and 290 < float(each) < 310 for each in watts)
        tables = jobwatt("top", "demo", "--once").stdout
        job.end()
        last = fields(top.stdout.readlines()[-1])
    assert top.returncode == 0
    assert (last["state"], last["basis"], last["covers"]) == ("finished", "measured", "cpu")
    assert float(last["joules"]) == pytest.approx(jobwatt.report()["energy"]["joules"], abs=1e-3)
    assert "\x1b" not in tables
    for first_cell in ("n1", "package-0", "task", "demo:task:flops"):
        assert re.search(rf"^{first_cell} ", tables, re.M)


def test_refusals(jobwatt):
    assert "jobwatt run" in jobwatt("top", status=1).stderr
    assert "with a unit" in jobwatt("top", "--every", "5", status=2).stderr
