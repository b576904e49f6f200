"""What `jobwatt acct` answers, from both databases."""

import csv
import io

import pytest
from harness.account import KWH, rur_lines, site_record


def test_sums_by_every_key_and_filter(account, jobwatt):
    account.add_from_site(
        site_record(1, {"n1": KWH, "n2": 2 * KWH}, account="sea", partition="cpu"),
        site_record(
            2, {"n2": 4 * KWH}, start="2024-03-31T23:30:00", account="sea", partition="gpu"
        ),
        site_record(3, {"n10": 8 * KWH}, start="2024-12-30T08:00:00", user="bo", account="air"),
    )
    account.add_log(rur_lines("88.sdb", joules=16 * KWH, uid=4_000_001))

    assert account.kwh_by("user") == {"4000001": 16, "ada": 7, "bo": 8}
    assert account.kwh_by("account") == {None: 16, "air": 8, "sea": 7}
    assert account.kwh_by("partition") == {None: 24, "cpu": 3, "gpu": 4}
    assert account.kwh_by("cluster") == {"lumi": 15, "sdb": 16}
    assert list(account.kwh_by("node").items()) == [(None, 16), ("n1", 1), ("n2", 6), ("n10", 8)]
    assert account.ask("--by", "node")["total"] == account.ask()["total"]
    # Job 2 ended in April.
    assert account.kwh_by("month") == {"2024-03": 19, "2024-04": 4, "2024-12": 8}
    assert account.kwh_by("week") == {"2024-W10": 19, "2024-W14": 4, "2025-W01": 8}
    assert account.kwh_by("year") == {"2024": 31}
    assert account.kwh_by("day", "--user", "ada,bo", "--in", "2024-03") == {"2024-03-05": 3}
    assert account.kwh_by("user", "--since", "2024-04", "--before", "2024-12-30") == {"ada": 4}
    assert account.kwh_by("user", "--since", "2024-04-01T02:31+02:00") == {"bo": 8}
    assert account.kwh_by("partition", "--node", "n2", "--account", "sea") == {"cpu": 2, "gpu": 4}
    assert list(account.kwh_by("user", "--top", "2")) == ["4000001", "bo"]

    (job,) = account.ask("--job", "88.sdb")["rows"]
    assert (job["job_id"], job["started_at"]) == ("88", "2024-03-05T10:00:00Z")
    assert (job["duration_s"], job["node_s"], job["cpu_s"]) == (3600, 7200, 90)
    assert (job["max_rss_bytes"], job["read_bytes"], job["written_bytes"]) == (2 << 20, 7, 9)

    table = jobwatt("acct", "--by", "account,partition", "--user", "ada", "--format", "csv").stdout
    rows = [
        (
            r["partition"],
            r["jobs"],
            float(r["joules"]),
            float(r["co2e_g"]),
            float(r["cost"]),
            r["covers"],
            r["cpu_s"],
        )
        for r in csv.DictReader(io.StringIO(table))
    ]
    assert rows == [
        ("cpu", "1", 3 * KWH, 300, 1.5, "node", ""),
        ("gpu", "1", 4 * KWH, 400, 2, "node", ""),
    ]
    lines = [line.split() for line in jobwatt("acct", "--cluster", "lumi").stdout.splitlines()]
    assert lines[1] == ["ada", "2", "7.00", "-", "node", "0.700", "3.50", "EUR", "3.00", "-", "-"]
    assert lines[3][:3] == ["Total", "3", "15.0"]


def test_estimates_coverages_and_currencies_are_told_apart(account, jobwatt):
    account.add_from_site(
        site_record(1, {"n1": 4 * KWH}),
        site_record(2, {"n1": KWH}, covers="cpu", basis="estimated", estimated_joules=KWH),
        site_record(3, {"n1": KWH}, user="bo", currency="CHF", incomplete=True),
    )
    answer = account.ask()
    ada, bo = answer["rows"]
    assert (ada["energy"]["joules"], ada["energy"]["estimated_joules"]) == (5 * KWH, KWH)
    assert (ada["energy"]["basis"], ada["energy"]["covers"]) == ("mixed", ["cpu"])
    assert (ada["mixed_coverage"], bo["mixed_coverage"], bo["incomplete_jobs"]) == (True, False, 1)
    assert ada["coverages"] == [{"covers": ["cpu"], "jobs": 1}, {"covers": ["node"], "jobs": 1}]
    assert (ada["facility"]["cost"], answer["total"]["facility"]["cost"]) == (2.5, None)
    assert account.kwh_by("coverage") == {"cpu": 1, "node": 5}
    text = jobwatt("acct").stdout
    assert text.splitlines()[1].split()[:5] == ["ada", "2", "~5.00", "1.00", "MIXED"]
    assert "1.00 kWh of cpu, 5.00 kWh of node" in text
    assert "0.500 CHF, 2.50 EUR" in text


def test_implausible_jobs_are_listed_and_left_out(account, jobwatt):
    account.add_log(
        rur_lines(1)
        + rur_lines(2, joules=2**64 - 5)
        + rur_lines(3, joules=0)
        + rur_lines(4, joules=-7)
        + rur_lines(5, seconds=-60)
    )
    answer = account.ask()
    total = answer["total"]
    assert (total["jobs"], total["implausible_jobs"], total["energy"]["joules"]) == (5, 4, KWH)
    assert total["cpu_s"] == 450
    assert {job["job_id"]: job["implausible"] for job in answer["implausible"]} == {
        "2": "2.56 PW a node",
        "3": "0 W a node",
        "4": "negative energy",
        "5": "it ended before it began",
    }
    assert account.ask("--include-implausible")["total"]["energy"]["joules"] == pytest.approx(2**64)
    assert "2.56 PW a node" in jobwatt("acct").stdout


def test_names_are_only_ever_data(account, jobwatt):
    names = ["x'); DROP TABLE jobs; --", "=cmd|' /C calc'!A0", '?, $1, "a"\\', "caf\u00e9 " * 20]
    account.add_from_site(
        *(site_record(n, {name: KWH}, name=name, account=name) for n, name in enumerate(names)),
        site_record("9" * 9000, {"n1": KWH}, name="a\0b\n\x1b[2J"),
    )
    assert [job["name"] for job in account.jobs()] == [*names, "a b  [2J"]
    assert account.kwh_by("node", "--account", names[0]) == {names[0]: 1}
    assert account.jobs("--user", "' OR ''='") == []
    assert "--by cannot be" in jobwatt("acct", "--by", "user; SELECT 1", status=2).stderr
    table = jobwatt("acct", "--by", "job", "--format", "csv").stdout
    assert [row["name"] for row in csv.DictReader(io.StringIO(table))][:3] == [
        names[0],
        f"'{names[1]}",
        names[2],
    ]

    log = jobwatt.folder / "latin-1.log"
    log.write_bytes(rur_lines(70, name="caf\xe9").encode("latin-1"))
    jobwatt("acct", "add", log)
    assert account.jobs("--job", "70")[0]["name"] == "caf\ufffd"


def test_a_later_schema_is_left_alone(account, jobwatt):
    account.add_log(rur_lines(1))
    account.sql("UPDATE schema_version SET version = version + 100")
    assert "schema version 10" in jobwatt("acct", status=1).stderr
    assert "schema version 10" in account.add_log(rur_lines(2), status=1).stderr
    account.sql("UPDATE schema_version SET version = version - 100")
    assert len(account.jobs()) == 1


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ([], 1, '"jobwatt acct add" makes one'),
        (["--in", "03/05/2024"], 2, "2026-03-05"),
        (["--since", "2024-02-30"], 2, "--since cannot be"),
        (["--in", "2024", "--since", "2025"], 2, "leave no time"),
        (["--database", "mysql://localhost/x"], 2, "postgresql://HOST/NAME"),
        (["--database", "postgresql://u:secret@/x?host=/none"], 2, "~/.pgpass"),
        (["--database", "postgresql://u:secret%zz@/x?host=/none"], 2, "malformed"),
    ],
)
def test_refusals_say_what_to_do(in_file, jobwatt, arguments, status, words):
    message = jobwatt("acct", *arguments, status=status).stderr
    assert words in message
    assert "secret" not in message


def test_another_programs_file_is_not_touched(in_file):
    in_file.sql("CREATE TABLE recipes (name TEXT)")
    before = in_file.name.read_bytes()
    assert "another program's database" in in_file.add_log(rur_lines(1), status=1).stderr
    assert in_file.name.read_bytes() == before
