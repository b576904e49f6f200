"""An account, and what goes into one."""

import contextlib
import json
import sqlite3
from datetime import datetime, timedelta, timezone

from harness.hardware import write

KWH = 3_600_000


def moment(text):
    return datetime.fromisoformat(text).replace(tzinfo=timezone.utc)


def rur_lines(
    job, apid=1, joules=KWH, *, uid=1500, start="2024-03-05T10:00:00", seconds=3600, name="./a"
):
    """An application as Cray logs it: 90 s of CPU time on two nodes."""
    head = f"uid: {uid}, apid: {apid}, jobid: {job}, cmdname: {name}, plugin:"
    begin, end = (
        f"{moment(start) + timedelta(seconds=s):%Y-%m-%dT%H:%M:%S}UTC" for s in (0, seconds)
    )
    return (
        f'{head} energy {{"energy_used": {joules}, "nodes": 2}}\n'
        f"{head} taskstats ['utime', 80000000, 'stime', 10000000, 'max_rss', 2048, "
        "'rchar', 7, 'wchar', 9]\n"
        f"{head} timestamp APP_START {begin} APP_STOP {end}\n"
    )


def site_record(job, nodes, *, start="2024-03-05T10:00:00", seconds=3600, **keys):
    """As site mode leaves a job in the spool. `nodes` has each one's joules."""
    begin = moment(start).timestamp() if isinstance(start, str) else start

    def figures(joules, count):
        return {
            "time": [begin, begin + seconds],
            "joules": joules,
            "estimated_joules": 0,
            "facility_joules": joules,
            "co2e_g": joules / KWH * 100,
            "cost": joules / KWH * 0.5,
            "basis": "measured",
            "covers": keys.get("covers", "node"),
            "duration_s": seconds,
            "node_s": seconds * count,
        }

    return {
        "format": 1,
        "route": "site",
        "whole": True,
        "parts": [],
        "cluster": "lumi",
        "job_id": str(job),
        "restart": 0,
        "uid": 1500,
        "user": "ada",
        "currency": "EUR",
        "node_count": len(nodes),
        "nodes": {host: figures(joules, 1) for host, joules in nodes.items()},
        **figures(sum(nodes.values()), len(nodes)),
        **keys,
    }


def claiming_record(job, claims, **keys):
    """A job that says when it had which part of nodes that draw 100 W. `claims` has each node's
    slices, as (begin, end, part) in seconds since its boot."""
    slices = {
        host: [[begin, end, part, part, 100 * part * (end - begin), 0] for begin, end, part in own]
        for host, own in claims.items()
    }
    joules = {host: sum(each[4] for each in own) for host, own in slices.items()}
    record = site_record(job, joules, seconds=5, **keys)
    for host, own in slices.items():
        record["nodes"][host]["claims"] = [{"boot_id": keys.get("boot", "b"), "slices": own}]
    return record


class Account:
    """In an SQLite file or, with a server, in the database of that name."""

    def __init__(self, jobwatt, name, server=None):
        self.jobwatt, self.name, self.server = jobwatt, name, server
        self.place = server.url(name) if server else str(name)
        self.spool = jobwatt.folder / "spool"
        jobwatt.env.update(JOBWATT_DATABASE=self.place, JOBWATT_ACCT_SPOOL=str(self.spool))

    def add_log(self, text, *arguments, **options):
        log = write(self.jobwatt.folder / "rur.log", text)
        return self.jobwatt("acct", "add", log, *arguments, **options)

    def put_in_spool(self, *records):
        for record in records:
            write(self.spool / f"{len(self.waiting())}.jobs", json.dumps(record))

    def waiting(self):
        return sorted(self.spool.glob("*"))

    def add_from_site(self, *records):
        self.put_in_spool(*records)
        self.jobwatt("acct", "flush")

    def ask(self, *arguments):
        return json.loads(self.jobwatt("acct", "--format", "json", *arguments).stdout)

    def kwh_by(self, key, *arguments):
        rows = self.ask("--by", key, *arguments)["rows"]
        return {row[key]: (row["energy"]["joules"] or 0) / KWH for row in rows}

    def joules_by(self, key, *arguments):
        rows = self.ask("--by", key, *arguments)["rows"]
        return {row["job_id" if key == "job" else key]: row["energy"]["joules"] for row in rows}

    def jobs(self, *arguments):
        return self.ask("--by", "job", *arguments)["rows"]

    def sql(self, statement):
        if self.server:
            assert "ERROR" not in self.server.sql(self.name, statement)
            return
        with contextlib.closing(sqlite3.connect(self.name)) as connection:
            connection.executescript(statement)
