"""The summary that eacct writes. Its layouts follow EAR's sources, from 3.3 to 6."""

import json

import pytest
from harness.ear import apps, imported, printed_totals
from harness.marks import warning
from harness.tool import codes

CSV_4 = """\
JOB-STEP;USER;APPLICATION;POLICY;NODES;AVG;DEF;IMC(GHz);TIME(s);POWER(W);GBS;CPI;ENERGY(J);\
GFLOPS/W;IO(MBs);MPI%;G-POW (T/U);G-FREQ;G-UTIL(G/MEM)
7-sb;ada;solver;NP;2;2.900000;3.000000;---;1000.000000;400.000000;---;---;800000.000000;\
---;---;---;---;---;---
7-1;ada;solver;MO;2;2.900000;3.000000;2.400000;600.000000;450.000000;140.000000;1.100000;\
540000.000000;0.110000;0.000000;21.000000;0.00/---;---;---
7-0;ada;mesh;MO;1;2.900000;3.000000;2.400000;300.000000;350.000000;14.000000;0.500000;\
105000.000000;0.110000;0.000000;2.000000;0.00/---;---;---
"""
CSV_5 = (
    CSV_4.replace("JOB-STEP", "JOB-STEP-AID")
    .replace("7-sb;", "7-sb-0;")
    .replace("7-1;", "7-1-501;")
    .replace("7-0;", "7-0-500;")
)
CSV_3 = """\
JOB-STEP;USER;APPLICATION;POLICY;NODES#;FREQ(GHz);TIME(s);POWER(Watts);GBS;CPI;ENERGY(J);\
GFLOPS/WATT;MAX POWER(W)
7-sbatch;ada;solver;NP;2;2.900000;1000.000000;400.000000;NO-EARL;NO-EARL;800000.000000;\
NO-EARL;470.000000
7-1;ada;solver;MO;2;2.900000;600.000000;450.000000;140.000000;1.100000;540000.000000;\
0.110000;470.000000
"""
TABLE_4 = """\
[ada@login ~]$ eacct -j 7
    JOB-STEP USER APPLICATION POLICY NODES AVG/DEF/IMC(GHz) TIME(s) POWER(W) GBS    CPI  \
ENERGY(J) GFLOPS/W IO(MBs) MPI% G-POW (T/U)   G-FREQ G-UTIL(G/MEM)
      7-sb   ada  solver      NP     2     2.90/3.00/---    1000.00 400.00   ---    ---  \
800000    ---      ---     ---  ---           ---    ---
      7-1    ada  solver      MO     2     2.90/3.00/2.40   600.00  450.00   140.00 1.10 \
540000    0.1100   0.0     21.0 90.00  /80.00 1.410  95%/40%
"""
TABLE_6 = """\
    JOB-STEP AID USER APPLICATION NODES AVG/DEF/MEM(GHz) TIME(s) POWER(W) GBS    CPI  ENERGY(KWh)
      7-sb   0   ada  solver      2     2.90/3.00/---    1000    400      ---    ---  0.22
\x1b[0m\x1b[0;32m      7-1    501 ada  solver      2     2.90/3.00/2.40   600.00  450.00   \
140.00 1.10 0.15
\x1b[0m"""
BY_NODE = """\
    JOB-STEP\t NODE ID USER ID APPLICATION AVG-F/IMC-F TIME(s) POWER(s) GBS    CPI  ENERGY(J)
      7-sb  \t n1      ada     solver       2.90/---   1000.00 420.00   ---    ---  420000
      7-sb  \t n2      ada     solver       2.90/---   1000.00 380.00   ---    ---  380000
      7-1   \t n1      ada     solver       2.90/2.40  600.00  450.00   140.00 1.10 270000
"""


def joules(report):
    return report["energy"]["joules"]


@pytest.mark.parametrize(
    "text",
    [
        *(CSV_3, CSV_4, CSV_5, TABLE_4, TABLE_6, BY_NODE),
        CSV_4.replace(";", ","),
        CSV_4.replace(".", ",").lower(),
        "Energy of my job\n\n" + CSV_4.replace(";", "\t") + CSV_4,
    ],
    ids=["3", "4", "5", "table", "kWh", "by-node", "commas", "decimal-commas", "title-and-twice"],
)
def test_the_batch_row_is_the_job_in_every_layout(jobwatt, text):
    report = imported(jobwatt, text)
    assert (joules(report), report["duration_s"]) == pytest.approx((800_000, 1000))
    assert (report["name"], report["job_id"], len(report["nodes"])) == ("solver", "7", 2)
    assert (report["energy"]["basis"], report["energy"]["covers"]) == ("measured", ["node"])
    assert codes(report) - {"no-clock"} == (set() if text is BY_NODE else {"nodes-averaged"})


def test_without_a_batch_row_the_steps_add_up(jobwatt):
    header, _, *steps = CSV_4.splitlines(keepends=True)
    assert joules(imported(jobwatt, header + "".join(steps))) == pytest.approx(645_000)


def test_steps_that_ran_side_by_side_get_a_node_each(jobwatt):
    header, batch, _, step = CSV_4.splitlines(keepends=True)
    step = step.replace("300.000000", "900.000000").replace("105000.", "315000.")
    report = imported(jobwatt, header + batch + step + step.replace("7-0;", "7-1;"))
    assert [joules(node) for node in report["nodes"]] == pytest.approx([400_000, 400_000])
    first, second = (node["peak_watts"] for node in report["nodes"])
    assert first == second > 400  # with no step, a node would draw the batch row's 400 W throughout


def test_each_job_becomes_a_run(jobwatt):
    imported(jobwatt, CSV_4.replace("7-0;", "8-0;"))
    listed = json.loads(jobwatt("list", "--format", "json").stdout)
    assert {run["id"]: joules(run) for run in listed} == pytest.approx(
        {"ear-7": 800_000, "ear-8": 105_000}
    )


def test_a_row_that_contradicts_itself_is_named(jobwatt):
    report = imported(jobwatt, CSV_4.replace("800000.", "820000."))
    assert joules(report) == pytest.approx(820_000)
    assert "0.csv:2: the row states 820 kJ" in warning(report, "total-differs")


@pytest.mark.parametrize(("watts", "differs"), [(402.0, False), (410.0, True)])
def test_beside_the_nodes_own_files_it_only_checks_their_total(jobwatt, watts, differs):
    rows = ({"host": host, "seconds": 1000.0, "watts": watts} for host in ("n1", "n2"))
    report = imported(jobwatt, CSV_4, apps(*rows), BY_NODE)
    assert joules(report) == pytest.approx(2000 * watts)
    assert ("total-differs" in codes(report)) == differs


def test_jobwatt_ear_gives_its_total_time_and_again(jobwatt):
    (jobwatt.folder / "eacct.csv").write_text(CSV_4)
    for _ in range(2):
        assert printed_totals(jobwatt("ear", ".").stdout) == pytest.approx((800, 800_000))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV_4.replace("7-1;", "07 Jan;"), 'JOB-STEP is "07 Jan", which is no job and step'),
        (CSV_4.replace("TIME(s)", "HOURS"), "the header has no TIME(s)"),
        (CSV_4.replace("MO;2", "MO;0"), 'NODES is "0"'),
        (CSV_4.replace("800000.", "800000"), "impossibly large"),
        (TABLE_4.replace("solver      MO", "my solver   MO"), "eacct.txt:4: "),
    ],
    ids=["date", "no-time", "no-nodes", "lost-point", "blank-in-name"],
)
def test_what_cannot_be_told_is_refused(jobwatt, text, message):
    (jobwatt.folder / "eacct.txt").write_text(text)
    assert message in jobwatt("import", "eacct.txt", status=1).stderr
    assert not jobwatt.runs.exists()
