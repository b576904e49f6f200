import itertools
import json
import os
import signal
from statistics import median

import pytest
from harness.server import Server
from harness.tool import codes, wait_until

FLOPS = "counter/demo:task:flops"


def near(value):
    return pytest.approx(value, rel=0.05)


def same(energy):
    numbers = {key: value for key, value in energy.items() if isinstance(value, float)}
    return {**energy, **{key: pytest.approx(value, rel=1e-9) for key, value in numbers.items()}}


def levels(server, **query):
    """The usual value of each line."""
    plot = server.get("runs/demo/plot", **query)
    return {
        (line["host"], line["rank"], line["thread"]): median(
            value for value in line["values"] if value is not None
        )
        for line in plot["lines"]
    }


def await_seconds(server, seconds, nodes=2):
    def all_have(plot):
        known = [sum(value is not None for value in line["values"]) for line in plot["lines"]]
        return len(known) == 2 * nodes and min(known) >= seconds

    server.await_answer("runs/demo/plot", all_have, key=FLOPS, view="rate", by="thread")


def test_a_running_job_is_shown_at_every_level_and_ends_with_the_reports_totals(
    jobwatt, server, job
):
    assert server.get("runs")["runs"] == []
    job.start()
    await_seconds(server, 5)

    assert levels(server, by="node") == {
        ("n0", None, None): near(100),
        ("n1", None, None): near(200),
    }
    assert levels(server) == {(None, None, None): near(300)}
    assert levels(server, key="power/powercap/package-0", host="n1") == {
        ("n1", None, None): near(200)
    }
    threads = levels(server, key=FLOPS, view="rate", by="thread", rank=1)
    assert sorted(threads.values()) == [near(2000), near(4000)]
    assert levels(server, key=FLOPS, view="rate", by="rank") == {
        ("n0", 0, None): near(3000),
        ("n1", 1, None): near(6000),
    }
    assert levels(server, key=FLOPS, view="rate") == {(None, None, None): near(9000)}
    assert levels(server, key=FLOPS, view="per-joule") == {(None, None, None): near(30)}
    second = server.get("runs/demo/plot", key=FLOPS, by="thread", offset=1, limit=2, points=2)
    assert second["line_count"] == 4
    assert [(line["rank"], len(line["values"])) for line in second["lines"]] == [(0, 2), (1, 2)]

    run = server.await_answer("runs/demo", lambda run: run["watts"] == near(300))
    assert (run["state"], run["node_count"], run["rank_count"]) == ("running", 2, 2)
    server.await_answer("runs/demo", lambda run: run["regions"][0]["threads"] == near(4))
    server.await_answer("runs/demo/nodes/n1", lambda node: node["devices"][0]["watts"] == near(200))
    assert [node["ranks"] for node in server.get("runs/demo/nodes")["nodes"]] == [[0], [1]]
    rank = server.await_answer(
        "runs/demo/ranks/1", lambda rank: rank["counters"][0]["per_second"] == near(6000)
    )
    assert (rank["host"], len(rank["threads"])) == ("n1", 2)
    assert rank["memory_bytes"] > 1e6

    late = "counter/demo:queue:depth"
    assert server.get("runs/demo/plot", key=late) is None
    (jobwatt.folder / "late").touch()
    server.await_answer("runs/demo/plot", lambda plot: plot["lines"][0]["now"] == 15, key=late)
    assert server.get("runs/demo/plot", key=late, combine="mean")["lines"][0]["now"] == 7.5
    keys = {key["key"]: key for key in server.get("runs/demo/keys")["keys"]}
    assert keys[late]["views"] == ["value"]
    assert keys[FLOPS]["levels"] == ["job", "node", "rank", "thread"]

    job.end()
    run = server.await_answer("runs/demo", lambda run: run["state"] == "finished")
    report = jobwatt.report()
    assert run["watts"] is None
    assert run["energy"] == same(report["energy"])
    assert run["job_share"]["energy"] == same(report["job_share"]["energy"])
    assert run["regions"][0]["energy"] == same(report["regions"][0]["own"]["energy"])
    total = report["counters"][1]["total"]
    assert run["counters"][1]["value"] == total
    (line,) = server.get("runs/demo/plot", key=FLOPS, span="whole")["lines"]
    assert line["now"] == pytest.approx(total)
    # The counter has no value until the job's Python has started.
    values = list(itertools.dropwhile(lambda value: value is None, line["values"]))
    assert None not in values
    assert values == sorted(values)


def test_a_silent_node_stalls_nobody_and_comes_back(jobwatt, server, job):
    job.start()
    await_seconds(server, 1)
    sampler = jobwatt.processes("jw-sampler")[0]
    os.kill(sampler, signal.SIGSTOP)
    nodes = server.await_answer(
        "runs/demo/nodes",
        lambda answer: sorted(node["state"] for node in answer["nodes"]) == ["running", "silent"],
    )["nodes"]
    running, silent = sorted(nodes, key=lambda node: node["state"])
    assert (silent["watts"], running["silent_s"]) == (None, None)
    assert silent["silent_s"] >= 5

    watts = {"n0": 100, "n1": 200}[running["host"]]
    run = server.await_answer("runs/demo", lambda run: run["watts"] == near(watts))
    assert (run["state"], run["silent_nodes"]) == ("running", 1)
    assert "nodes-silent" in codes(run)
    server.await_answer(
        "runs/demo/plot", lambda plot: plot["lines"][0]["values"][-2] == near(watts)
    )

    os.kill(sampler, signal.SIGCONT)
    server.await_answer("runs/demo", lambda run: run["watts"] == near(300))


def test_old_killed_and_damaged_runs_are_listed_as_the_report_has_them(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    jobwatt("run", "--run-id", "whole", "--", "sleep", "0.3")
    jobwatt.start("run", "--run-id", "killed", "--", "sleep", "600")
    wait_until(lambda: (jobwatt.runs / "killed").exists())
    wait_until(lambda: jobwatt.report(jobwatt.runs / "killed")["duration_s"] > 1)
    jobwatt.kill_everything()
    (recording,) = jobwatt.runs.glob("killed/*.jwr")
    recording.write_bytes(b"noise" + recording.read_bytes()[:-3])
    (jobwatt.runs / "noise").mkdir()
    (jobwatt.runs / "noise/n1.00000000.jwr").write_bytes(os.urandom(100_000))
    os.utime(jobwatt.runs / "noise/n1.00000000.jwr", (0, 1e9))

    server = Server(jobwatt, jobwatt.runs).start()
    expected = [("killed", "interrupted"), ("whole", "finished"), ("noise", "interrupted")]
    server.await_answer(
        "runs", lambda answer: [(run["id"], run["state"]) for run in answer["runs"]] == expected
    )
    for name in ("killed", "whole"):
        run, report = server.get(f"runs/{name}"), jobwatt.report(jobwatt.runs / name)
        assert run["energy"] == same(report["energy"])
    assert "recording-damaged" in codes(server.get("runs/killed"))
    assert server.get("runs/noise/plot")["lines"] == []

    alone = Server(jobwatt, jobwatt.runs / "whole", "--grid", "2X3").start()
    assert [run["id"] for run in alone.get("runs")["runs"]] == ["whole"]
    assert alone.get("runs/killed") is None
    assert alone.get("server")["grid"] == {"rows": 2, "columns": 3}


def test_a_long_run_is_plotted_whole_in_longer_steps(jobwatt, server):
    lines = ["JOBID;STEPID;NODENAME;ITER_TIME_SEC;DC_NODE_POWER_W;LOOPID;TIMESTAMP;ELAPSED"]
    for second in range(10, 7201, 10):
        watts = 200 if second <= 3600 else 500
        lines.append(f"1;0;n1;1;{watts};1;{1_700_000_000 + second};{second}")
    (jobwatt.folder / "loops.csv").write_text("\n".join(lines) + "\n")
    jobwatt("import", "loops.csv")
    (run,) = server.await_answer("runs", lambda answer: answer["runs"])["runs"]
    server.await_answer(f"runs/{run['id']}", lambda run: run["loaded"] == 1)

    whole = server.get(f"runs/{run['id']}/plot", span="whole")
    values = whole["lines"][0]["values"]
    assert (whole["step_s"], whole["start_unix_s"]) == (16, 1_700_000_000)
    assert values == pytest.approx([200] * 225 + [500] * 225, rel=1e-3)
    assert server.get(f"runs/{run['id']}/plot", span="whole", points=100)["step_s"] == 128
    recent = server.get(f"runs/{run['id']}/plot")
    assert (recent["step_s"], recent["start_unix_s"]) == (1, 1_700_007_200 - 512)
    assert recent["lines"][0]["values"] == pytest.approx([500] * 512, rel=1e-3)


def test_the_estimate_is_plotted_and_lacks_no_time_while_it_is_awaited(
    jobwatt, server, simulator, sysfs
):
    # It is never counted, and is read ten times as often as what the estimate goes by.
    simulator.rapl(sysfs, "intel-rapl:1", "psys", 50)
    jobwatt.start("run", "--run-id", "demo", "--", "sleep", "600")
    run = server.await_answer("runs/demo", lambda run: run["watts"])
    assert run["energy"]["basis"] == "estimated"
    curve = jobwatt.report()["nodes"][0]["estimate"]
    assert 0.9 * curve["idle_watts"] < run["watts"] < 1.2 * curve["full_watts"]
    assert [each["key"] for each in run["devices"] if each["counted"]] == ["power/estimate/cpu"]
    for seconds in (2, 3):
        run = server.await_answer("runs/demo", lambda run, s=seconds: run["duration_s"] > s)
        assert run["energy"]["missing_s"] < 1e-3


def test_a_question_that_makes_no_sense_is_answered_with_the_reason(jobwatt, server):
    jobwatt("run", "--run-id", "demo", "--", "true")
    for target, status, reason in [
        ("runs/other", 404, 'no run "other"'),
        ("runs/demo/nodes/n9", 404, 'no node "n9"'),
        ("runs/demo/ranks/9", 404, "no rank 9"),
        ("runs/demo/ranks/x", 404, "no such route"),
        ("runs/demo/plot?key=watts", 404, 'no key "watts"'),
        ("runs/demo/plot?view=rate", 400, "has no rate"),
        ("runs/demo/plot?by=thread", 400, "only for whole nodes"),
        ("runs/demo/plot?by=core", 400, "it takes job, node, rank, thread"),
        ("runs/demo/plot?limit=0", 400, "from 1 to 1024"),
        ("runs/demo/plot?rank=1e99", 400, 'rank cannot be "1e99"'),
        ("runs/demo/control", 405, "takes POST"),
        ("jobs", 404, "no such route"),
    ]:
        response = server.request("GET", f"/api/v1/{target}")
        assert (response.status, target) == (status, target)
        assert reason in json.loads(response.content)["error"]


@pytest.mark.parametrize(
    ("arguments", "status", "reason"),
    [
        (["--listen", "8642"], 2, "it takes HOST:PORT"),
        (["--listen", "127.0.0.1:65536"], 2, "it takes HOST:PORT"),
        (["--grid", "2*2"], 2, "such as 2x4"),
        (["--tls-key", "key.pem"], 2, "needs --tls-cert"),
        (["--listen", "127.0.0.1:0", "--tls-cert", "absent.pem"], 1, "cannot read absent.pem"),
        (["--listen", "127.0.0.1:0", "--tls-cert", os.devnull], 1, "is not a certificate"),
        (["/dev/null/runs"], 1, "cannot make the folder"),
    ],
)
def test_a_server_that_cannot_start_says_why(jobwatt, arguments, status, reason):
    assert reason in jobwatt("serve", *arguments, status=status).stderr


def test_a_port_that_is_taken_is_named(jobwatt, server):
    refusal = jobwatt("serve", "--listen", f"127.0.0.1:{server.port}", status=1).stderr
    assert f"127.0.0.1:{server.port}: address already in use" in refusal
