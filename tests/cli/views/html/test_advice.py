"""Advice on a run that is long enough for it, in every view and in the account."""

import csv
import io
import json

import pytest
from harness.account import Account
from harness.browser import panel, save_report
from harness.server import Server
from playwright.sync_api import expect

pytestmark = pytest.mark.xdist_group("browser")


@pytest.mark.usefixtures("idle_node")
def test_every_view_ends_with_the_same_findings(jobwatt, simulator, sysfs, gpus, page):
    simulator.package(sysfs, 100)
    simulator.nvidia(gpus, 0, 300, utilisation=0)
    step = {"SLURM_JOB_ID": "7", "SLURM_STEP_NUM_TASKS": "1", "SLURM_PROCID": "0"}
    env = {**step, "SLURM_STEP_ID": "0", "SLURM_CPUS_ON_NODE": "8"}
    failing = ("--", "sh", "-c")
    with jobwatt.start("run", "--run-id", "long", *failing, "sleep 30.2; exit 3", env=env) as long:
        summary = long.communicate()[1]
    jobwatt(
        "run",
        "--run-id",
        "short",
        *failing,
        "sleep 0.5; exit 3",
        status=3,
        env={**env, "SLURM_STEP_ID": "1"},
    )

    assert jobwatt.report("short")["advice"] == []
    report = jobwatt.report("long")
    advice = report["advice"]
    assert [each["code"] for each in advice] == ["failed-run", "idle-gpus", "idle-cpus"]
    share = report["job_share"]["energy"]["joules"]
    parts = [each["at_stake"]["joules"] / share for each in advice]
    assert parts == pytest.approx([1, 0.75, 0.25], abs=0.02)
    messages = [each["message"] for each in advice]
    for text in (
        summary,
        *(jobwatt("report", "--format", kind, "long").stdout for kind in ("text", "markdown")),
    ):
        for line, message in zip(text.splitlines()[-3:], messages, strict=True):
            assert line.replace("\\", "").endswith(message)

    of_job = jobwatt.report("--job", "7")["advice"]
    assert [each["at_stake"] for each in of_job] == [each["at_stake"] for each in advice]
    assert of_job[0]["message"].startswith("In run long, the job failed with status 3")
    table = csv.DictReader(io.StringIO(jobwatt("list", "--format", "csv").stdout))
    assert [row["advice"] for row in table] == ["failed-run", ""]

    page.goto(save_report(jobwatt, "long").as_uri())
    expect(panel(page, "Advice").get_by_role("listitem")).to_have_text(messages)
    server = Server(jobwatt, jobwatt.runs).start()
    live = server.await_answer(
        "runs/long", lambda answer: answer["loaded"] == 1 and answer["advice"]
    )
    assert [each["message"] for each in live["advice"]] == messages
    page.goto(f"{server.url}/?token={server.token}&run=long")
    expect(panel(page, "Advice").get_by_role("listitem")).to_have_text(messages)

    account = Account(jobwatt, jobwatt.folder / "account.db")
    jobwatt("run", "--run-id", "healthy", "--", "sleep", 0.3)
    jobwatt("acct", "add")
    jobs = account.jobs("--sort", "at-stake")
    assert [(job["job_id"], job["advice"]) for job in jobs] == [
        ("7", "failed-run"),
        ("healthy", None),
    ]
    assert [job["at_stake"]["joules"] for job in jobs] == pytest.approx([share, 0])
    assert "kWh at stake" in jobwatt("acct").stdout
    by_node = json.loads(jobwatt("acct", "--by", "node", "--format", "json").stdout)
    assert by_node["rows"][0]["at_stake"]["joules"] == pytest.approx(share)
