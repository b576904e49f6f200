"""%%jobwatt and measure() in a real IPython kernel."""

import os
import re
import signal

import pytest
from harness.tool import ROOT, wait_until
from jupyter_client import KernelManager

FOREVER = """
import time
for epoch in jobwatt.steps(range(2)):
    jobwatt.log(loss=epoch)
    if epoch:
        print("running", flush=True)
        time.sleep(100)
"""


class Notebook:
    def __init__(self, jobwatt):
        self.manager = KernelManager(
            transport="ipc",
            ip=f"{jobwatt.folder}/k",
            connection_file=str(jobwatt.folder / "kernel.json"),
        )
        self.manager.start_kernel(cwd=jobwatt.folder, env=jobwatt.env)
        self.connect()

    def connect(self):
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(60)

    def run(self, cell, when_running=None):
        """What the cell showed, by the kind of message."""
        shown = {"printed": ""}

        def take(message):
            kind, content = message["msg_type"], message["content"]
            shown[kind] = content.get("data", content)
            shown["printed"] += content.get("text", "")
            if when_running and "running" in content.get("text", ""):
                when_running()

        reply = self.client.execute_interactive(cell, output_hook=take, timeout=60)
        return {**shown, "status": reply["content"]["status"]}

    def value(self, expression):
        return self.run(expression)["execute_result"]["text/plain"]

    def start_forever(self, first_line):
        self.client.execute(first_line + FOREVER)
        while "running" not in self.client.get_iopub_msg(timeout=60)["content"].get("text", ""):
            pass

    def restart(self, now):
        self.client.stop_channels()
        self.manager.restart_kernel(now=now)
        self.connect()


@pytest.fixture
def notebook(jobwatt, module):
    started = Notebook(jobwatt)
    yield started
    started.client.stop_channels()
    started.manager.shutdown_kernel(now=True)


def helpers(jobwatt):
    return jobwatt.processes("jw-attach") + jobwatt.processes("jw-sampler")


def test_the_notebook_of_the_guide(notebook):
    guide = (ROOT / "docs/guides/python.md").read_text().partition("## In a script")[0]
    shown = [notebook.run(cell) for cell in re.findall(r"```python\n(.*?)```", guide, re.DOTALL)]
    assert [each["status"] for each in shown] == ["ok"] * 6
    assert "<svg" in shown[1]["display_data"]["text/html"]
    assert shown[4]["execute_result"]["text/plain"] == "(3, 1)"


def test_cells(jobwatt, notebook):
    notebook.run("%load_ext jobwatt\nlr = 0.1")
    shown = notebook.run(
        "%%jobwatt m --name 'my fit' --tag lr={lr} --tag=b=2 --price 2\n"
        "import jobwatt\n"
        "with jobwatt.region('sum'):\n"
        "    total = sum(range(5_000_000))\n"
        "files = !echo a\n"
        "files"
    )
    assert shown["execute_result"]["text/plain"] == "['a']"
    assert shown["display_data"]["text/plain"].startswith("jobwatt: my fit finished")
    assert all(part in shown["display_data"]["text/html"] for part in ("<table", "<svg", "sum"))
    assert notebook.value("m.tags, total > 0") == "({'b': '2', 'lr': '0.1'}, True)"
    assert notebook.run("m")["execute_result"] == shown["display_data"]
    assert "execute_result" not in notebook.run("%%jobwatt\ntotal;")

    failed = notebook.run("%%jobwatt m\nx = 1\ntotal / 0")
    assert (failed["status"], failed["error"]["ename"]) == ("error", "ZeroDivisionError")
    assert "total" in "".join(failed["error"]["traceback"])
    assert "cell finished" in failed["display_data"]["text/plain"]

    runs = set(os.listdir(jobwatt.runs))
    for cell, words in {
        "%%jobwatt --perod 1s\nx = 2": "did you mean period",
        "%%jobwatt --rounds 3\nx = 2": "no keyword rounds here\n",
        "%%jobwatt m n\nx = 2": '"n" is no flag',
        "%%jobwatt --name 'a\nx = 2": "no closing quotation",
        "%%jobwatt\nx = 2\nawait total": "cannot await",
    }.items():
        refused = notebook.run(cell)
        assert (refused["status"], words in refused["printed"]) == ("error", True), refused
    assert "%%jobwatt [VARIABLE]" in notebook.run("%%jobwatt --help\nx = 2")["printed"]
    assert notebook.run("%%jobwatt\nx = )")["error"]["ename"] == "SyntaxError"
    assert (notebook.value("x"), set(os.listdir(jobwatt.runs))) == ("1", runs)
    wait_until(lambda: not helpers(jobwatt))


def test_an_interrupt_and_restarts_lose_no_run_and_leave_no_helper(jobwatt, module, notebook):
    def check(run_id, state, finished):
        wait_until(lambda: not helpers(jobwatt))
        run = module.load(run_id)
        assert (run.summary["state"], list(run.steps.loss)) == (state, [0, 1])
        assert list(run.steps.finished) == finished

    notebook.run("import jobwatt")
    shown = notebook.run("%%jobwatt m --run-id a" + FOREVER, notebook.manager.interrupt_kernel)
    assert shown["error"]["ename"] == "KeyboardInterrupt"
    assert "<table" in shown["display_data"]["text/html"]
    assert notebook.value("m.duration_s < 60") == "True"
    check("a", "finished", [True, True])

    notebook.start_forever("%%jobwatt --run-id b")
    assert len(helpers(jobwatt)) == 2
    notebook.manager.signal_kernel(signal.SIGKILL)
    notebook.restart(now=True)
    check("b", "interrupted", [True, False])

    # An ordinary restart interrupts the cell first, and here a round is still open after that.
    notebook.start_forever("import jobwatt; sampler = jobwatt.Sampler(run_id='c'); sampler.start()")
    notebook.restart(now=False)
    check("c", "finished", [True, True])
