import gzip
import json
import os
import random
import signal

import pytest
from harness.marks import own_joules, regions
from harness.paraver import RAW_CLOCK, TASK, Trace, event, write_trace
from harness.tool import codes, wait_until


@pytest.fixture
def merge(jobwatt, solver):
    """Returns what it printed, and the trace."""

    def run(*arguments):
        result = json.loads(jobwatt("merge-trace", solver.run, "--format=json", *arguments).stdout)
        return result, Trace(jobwatt.folder / result["files"][0])

    return run


@pytest.fixture
def refusal(jobwatt, solver):
    def run(*arguments, status=1, **options):
        message = jobwatt("merge-trace", solver.run, *arguments, status=status, **options).stderr
        assert not list(jobwatt.folder.glob("final_trace/*"))
        return message

    return run


def original_lines(trace):
    return [line for line in trace.lines if line[0] in "c#" or line.split(":")[2] == "1"]


def task_joules(result):
    return {task["name"]: task["own"]["energy"]["joules"] for task in result["tasks"]}


@pytest.mark.parametrize(
    ("clock", "unit"), [("unix", "_ns"), ("monotonic", "_ns"), ("unix", ""), ("unix", "_ms")]
)
def test_tasks_get_the_energy_that_the_same_regions_got(merge, traced, solver, clock, unit):
    path = traced(clock=clock, unit=unit)
    result, trace = merge(path)
    assert result["aligned_by"] == f"{clock}-time"
    expected = {name: own_joules(solver.report)[name] for name in ("hot", "cold")}
    assert task_joules(result) == pytest.approx(expected, rel=0.05)
    for task in result["tasks"]:
        assert task["calls"] == regions(solver.report)[task["name"]]["calls"]
    total = solver.report["energy"]["joules"]
    outside = total - sum(expected.values())
    assert result["outside_tasks"]["joules"] == pytest.approx(outside, abs=0.02 * total)

    assert original_lines(trace) == path.read_text().splitlines()[1:]
    shown = trace.integrals("DC_NODE_POWER_W")
    assert set(shown) == {"n1", "n2"}
    assert sum(shown.values()) + result["before_trace"]["joules"] == pytest.approx(total, rel=0.002)
    assert len(trace.of("gpu_power")) == 2
    # The job entered a region just before each task began.
    hot = next(value for value, name in trace.values["Region"].items() if name == "hot")
    marked = sorted(time for edges in trace.of("Region").values() for time, v in edges if v == hot)
    begun = sorted(time for edges in trace.of("Task").values() for time, v in edges if v == 1)
    assert min(abs(a - b) for a, b in zip(marked, begun) if b > 0) < 0.002


def test_without_a_matching_clock_the_starts_are_aligned(jobwatt, merge, traced, solver):
    result, trace = merge(traced(clock=None))
    assert (result["aligned_by"], result["offset_s"]) == ("start", 0)
    assert trace.integrals("DC_NODE_POWER_W") == pytest.approx(solver.joules, rel=1e-6)
    assert "trace-clock-differs" not in codes(result)
    assert "trace-clock-differs" in codes(merge(traced(clock="other"))[0])
    text = jobwatt("merge-trace", solver.run, "app.prv").stdout
    assert "by start" in text
    assert all(word in text for word in ("hot", "cold", "(no task)", "measured"))


def test_an_offset_overrides_the_clocks(merge, traced):
    result, trace = merge(traced(), "--offset", "-1.5min")
    assert (result["aligned_by"], result["offset_s"]) == ("offset", -90)
    assert min(edges[0][0] for edges in trace.of("DC_NODE_POWER_W").values()) == 90
    assert (result["tasks"], result["unmeasured_tasks"]) == ([], 16)


def test_a_nodes_first_clock_decides(merge, traced):
    path = traced()
    expected = merge(path)[0]["offset_s"]
    first = int(path.read_text().splitlines()[1].split(":")[-1])
    with path.open("a") as file:
        file.writelines(event(node, 5, RAW_CLOCK, first + 500_000_000) + "\n" for node in (1, 2))
    assert merge(path)[0]["offset_s"] == expected


def test_a_known_kind_of_task_counts_on_past_the_limit_of_kinds(jobwatt, merge):
    # n2 may begin after the trace, so the known kind is not the first, and there are many to spare.
    kinds = [*range(2, 25_000), 1, *range(25_000, 66_000), *[1] * 1000]
    tick = 10_000  # nanoseconds, so that they all fall within the run
    records = [event(1, number * tick, TASK, kind) for number, kind in enumerate([*kinds, 0])]
    result, _ = merge(write_trace(jobwatt.folder / "app.prv", ["n2"], records, len(kinds) * tick))
    assert {task["name"]: task["calls"] for task in result["tasks"]}["hot"] == 1001
    assert "marker-limit-node" in {warning["code"] for warning in result["warnings"]}


def test_tasks_that_overlap_share_their_node(jobwatt, merge, solver):
    second = 10**9
    records = [event(1, 0, TASK, 1), event(1, 0, TASK, 7, thread=2), event(1, 20 * second, TASK, 0)]
    path = write_trace(jobwatt.folder / "app.prv", ["n2"], records, 20 * second)
    result, _ = merge(path)
    half = solver.joules["n2"] / 2
    assert task_joules(result) == pytest.approx({"hot": half, "Task 7": half}, rel=1e-6)
    assert {"trace": None, "run": "n1"} in result["nodes"]


def test_another_event_can_stand_for_tasks(jobwatt, merge, refusal, traced):
    path = traced()
    expected = task_joules(merge(path, "--out", "first")[0])
    for file in (path, path.with_suffix(".pcf")):
        file.write_text(
            file.read_text()
            .replace(f"{TASK}:", "60000019:")
            .replace(f"{TASK}    Task", "60000019 User function")
        )
    assert 'did you mean "User function"' in refusal(path, "--task-event=functions", status=2)
    assert merge(path)[0]["tasks"] == []
    assert task_joules(merge(path, "--task-event", "user function")[0]) == expected


def test_hosts_match_despite_a_domain_or_an_interface(merge, traced):
    result, trace = merge(traced(hosts=("N1.example.org", "n2-ib0", "n1-ib0", "n3")))
    assert [node["run"] for node in result["nodes"]] == ["n1", "n2", "n1", None]
    powered = [trace.nodes[key] for key in trace.events[trace.types["DC_NODE_POWER_W"]]]
    assert sorted(powered) == ["N1.example.org", "n2-ib0"]


def test_a_host_map_overrides_and_the_unmatched_are_named(jobwatt, solver, refusal, traced):
    path = traced(hosts=("alpha", "beta"))
    assert "--host-map alpha=n1" in refusal(path)
    assert 'no node "n1"; it has alpha, beta' in refusal(path, "--host-map=n1=alpha", status=2)
    assert 'no node "n9"; it has n1, n2' in refusal(path, "--host-map=beta=n9", status=2)
    text = jobwatt("merge-trace", solver.run, path, "--host-map", "alpha=n2").stdout
    rows = dict(line.strip().split("  ", 1) for line in text.splitlines()[1:6])
    assert rows["nodes"].strip() == "alpha = n2"
    assert rows["only in the trace"].strip().startswith("beta:")
    assert rows["only in the run"].strip().startswith("n1:")


def shuffled(data):
    header, *lines = data.splitlines(keepends=True)
    random.Random(1).shuffle(lines)
    return header + b"".join(lines)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("app.prv", shuffled),
        ("app.prv.gz", gzip.compress),
        ("app.prv.gz", lambda data: gzip.compress(shuffled(data))),
        ("app.prv", lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n")),
        ("app.prv", bytes.rstrip),
        ("app.row", lambda data: data.decode().replace("\n", "\r\n").encode("utf-16")),
        ("app.pcf", lambda data: data.decode().replace("\n", "\r\n").encode("utf-16")),
    ],
)
def test_other_forms_of_a_trace_give_the_same(jobwatt, merge, traced, name, change):
    path = traced()
    expected, clean = merge(path)
    plain = jobwatt.folder / name.removesuffix(".gz")
    data = plain.read_bytes()
    plain.unlink()
    (jobwatt.folder / name).write_bytes(change(data))
    result, trace = merge(name if ".prv" in name else path)
    assert result["tasks"] == expected["tasks"]
    assert sorted(trace.lines) == sorted(clean.lines)
    assert trace.names == clean.names


def test_a_trace_of_many_buffers_keeps_its_lines_in_order_among_ours(jobwatt, merge):
    chance = random.Random(1)
    lines = []
    for time in range(0, 10**9, 50_000):
        counters = ":42000050:256948815" * chance.randrange(6)
        number = TASK if chance.random() < 0.01 else 9000100
        lines.append(f"2:0:1:1:1:{time}{counters}:{number}:1")
        if chance.random() < 0.1:
            lines.append(f"# not:0:1:1:1:0:{TASK}:1")
    result, trace = merge(write_trace(jobwatt.folder / "app.prv", ["n1"], lines, 10**9))
    assert result["was_sorted"]
    assert original_lines(trace) == lines
    begun = sum(line[0] == "2" and line.endswith(f":{TASK}:1") for line in lines)
    assert sum(task["calls"] for task in result["tasks"]) + result["unmeasured_tasks"] == begun


def test_a_cut_last_line_is_left_out_with_a_warning(merge, traced):
    path = traced()
    lines = path.read_text().splitlines()[1:]
    path.write_text(path.read_text()[:-5])
    result, trace = merge(path)
    assert "trace-truncated" in codes(result)
    assert original_lines(trace) == lines[:-1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: b"", "app.prv is empty"),
        (lambda data: data.decode().encode("utf-16"), 'line 1: it does not begin with "#Paraver'),
        (lambda data: data.replace(b"2(2,2)", b"2(2)"), 'line 1: the header should have ","'),
        (lambda data: data.replace(b"\n2:0:1:2:1:0:", b"\n2:0:1:2:1:0.5:"), "is no record"),
        (lambda data: data + b"2:0:1:1:1:9:8000000:1.5\n", 'line 36: the value "1.5"'),
        (lambda data: data + data, "line 36: a second trace begins"),
        (lambda data: gzip.compress(data)[:-20], "cut short"),
    ],
)
def test_a_damaged_trace_is_refused(refusal, traced, change, message):
    path = traced()
    path.write_bytes(change(path.read_bytes()))
    assert message in refusal(path)


def test_nothing_is_left_of_a_trace_that_could_not_be_written(jobwatt, solver, traced):
    done = jobwatt.shell(f"trap '' XFSZ; ulimit -f 1; jobwatt merge-trace {solver.run} {traced()}")
    assert "cannot write final_trace/app.prv: file too large" in done.stderr
    assert not list((jobwatt.folder / "final_trace").iterdir())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_of_a_merge_that_was_killed(jobwatt, solver, traced, number):
    trace = traced()
    endless = gzip.compress(b"#\n" * 10**6) * 2000
    trace.write_bytes(gzip.compress(trace.read_bytes()) + endless)
    out = jobwatt.folder / "final_trace"
    with jobwatt.start("merge-trace", solver.run, trace) as process:
        wait_until(lambda: out.exists() and list(out.iterdir()))
        os.killpg(process.pid, number)
    assert process.returncode == -number
    wait_until(lambda: not list(out.iterdir()) and not jobwatt.processes())


def test_the_original_is_never_replaced_and_power_is_not_added_twice(
    jobwatt, solver, refusal, traced
):
    assert "would replace" in refusal(traced(), "--out", ".", status=2)
    jobwatt("merge-trace", solver.run, "app.prv", "--out", "once")
    assert "has power already" in refusal("once/app.prv")


def test_types_that_the_trace_has_are_not_taken(merge, traced):
    path = traced()
    with path.with_suffix(".pcf").open("a") as file:
        file.write("\nEVENT_TYPE\n0 9100009 Iteration\n")
    types = merge(path)[1].types
    assert (types["Iteration"], types["DC_NODE_POWER_W"]) == (9100009, 9200009)


def test_a_compss_log_folder(jobwatt, merge, refusal, traced):
    logs = jobwatt.folder / "4711"
    (logs / "trace").mkdir(parents=True)
    assert "--tracing" in refusal(logs)
    (logs / "trace/n1_compss_trace.tar.gz").touch()
    assert 'run "compss_gentrace"' in refusal(logs)
    traced("4711/trace/app_compss.prv")
    traced("4711/energy/loops.prv")
    for _ in range(2):
        result, _ = merge(logs)
        assert result["files"][:3] == [
            f"{logs}/final_trace/trace.{x}" for x in ("prv", "pcf", "row")
        ]
    traced("4711/trace/other.prv")
    assert "several traces: app_compss.prv, other.prv" in refusal(logs)
