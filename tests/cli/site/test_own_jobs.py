"""Ordinary users see their own jobs and no others, with jobwatt or without it."""

import contextlib
import json
import os
import pwd
import shutil
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness.account import KWH, Account, rur_lines, site_record
from harness.tool import BUILD, Jobwatt

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="acting as other users needs root")

# Every Linux has these.
KEEPER, USER, OTHER, IDLE = (pwd.getpwnam(name) for name in ("daemon", "bin", "games", "mail"))


class Site(Jobwatt):
    """A folder that all can enter, which a user who is not root keeps the account in."""

    def __init__(self):
        super().__init__(Path(tempfile.mkdtemp(prefix="jobwatt-acct-", dir="/tmp")))
        self.folder.chmod(0o755)
        os.chown(self.folder, KEEPER.pw_uid, KEEPER.pw_gid)
        self.program = shutil.copy(next(BUILD.glob("lib*/jobwatt/jobwatt-extras")), self.folder)

    def run_as(self, user, *command):
        # All in one group, as on many clusters.
        identity = {"user": user.pw_uid, "group": KEEPER.pw_gid, "extra_groups": []}
        return subprocess.run(
            command, cwd=self.folder, env=self.env, capture_output=True, text=True, **identity
        )

    def acct(self, user, *arguments):
        return self.run_as(user, self.program, "acct", *arguments)

    def seen_by(self, user, *arguments, key="job_id"):
        done = self.acct(user, "--format", "json", "--by", "job", *arguments)
        assert done.returncode == 0, done.stderr
        answer = json.loads(done.stdout)
        assert answer["own_jobs_only"] == (user != KEEPER)
        return [row[key] for row in answer["rows"]]


@pytest.fixture
def site():
    made = Site()
    yield made
    shutil.rmtree(made.folder)


def job_of(user, job, host):
    return site_record(job, {host: KWH}, uid=user.pw_uid, user=user.pw_name)


def fill(site, account):
    account.put_in_spool(job_of(USER, 1, "n1"), job_of(OTHER, 2, "n2"), job_of(USER, 3, "n3"))
    os.chown(account.spool, KEEPER.pw_uid, KEEPER.pw_gid)
    assert site.acct(KEEPER, "flush").stderr == ""


def check_what_jobwatt_shows(site):
    assert site.seen_by(KEEPER) == ["1", "2", "3"]
    assert site.seen_by(USER) == ["1", "3"]
    assert site.seen_by(USER, "--by", "node", key="node") == ["n1", "n3"]
    assert site.seen_by(USER, "--user", OTHER.pw_name) == []
    assert site.seen_by(OTHER) == ["2"]
    assert site.seen_by(IDLE) == []
    assert "only your own jobs" in site.acct(USER).stdout
    (site.folder / "own.log").write_text(rur_lines(9, uid=USER.pw_uid))
    assert "permission denied" in site.acct(USER, "add", "own.log").stderr
    assert site.seen_by(KEEPER) == ["1", "2", "3"]


def test_in_sqlite(site):
    account = Account(site, site.folder / "account.db")
    fill(site, account)
    check_what_jobwatt_shows(site)
    copy = f"account.db.users/{USER.pw_uid}/account.db"
    assert site.run_as(USER, "test", "-r", copy).returncode == 0
    assert site.run_as(USER, "test", "-w", copy).returncode == 1
    for path in ("account.db", copy):
        assert site.run_as(OTHER, "test", "-r", path).returncode == 1
    with contextlib.closing(sqlite3.connect(site.folder / copy)) as connection:
        assert connection.execute("SELECT DISTINCT user_name FROM jobs").fetchall() == [("bin",)]

    # What root adds, the keeper can go on with; and a job leaves the copy of whom it was taken for.
    account.add_log(rur_lines(4, uid=IDLE.pw_uid))
    assert site.seen_by(IDLE) == ["4"]
    account.put_in_spool(job_of(OTHER, 4, "n4"))
    assert site.acct(KEEPER, "flush").stderr == ""
    assert (site.seen_by(IDLE), site.seen_by(OTHER)) == ([], ["2", "4"])

    shutil.rmtree(site.folder / "account.db.users")
    site.acct(KEEPER, "flush")
    assert site.seen_by(USER) == ["1", "3"]


def test_a_copy_that_is_being_read_holds_up_nobody(site):
    account = Account(site, site.folder / "account.db")
    fill(site, account)
    copy = site.folder / f"account.db.users/{USER.pw_uid}/account.db"
    with contextlib.closing(sqlite3.connect(copy)) as reader:
        reader.executescript("BEGIN; SELECT * FROM jobs")
        account.put_in_spool(job_of(USER, 4, "n1"), job_of(OTHER, 5, "n1"))
        assert site.acct(KEEPER, "flush").returncode == 0
        assert (site.seen_by(USER), site.seen_by(OTHER)) == (["1", "3"], ["2", "5"])
    site.acct(KEEPER, "flush")
    assert site.seen_by(USER) == ["1", "3", "4"]


def test_in_postgresql(site, server):
    roles = "".join(f"CREATE ROLE {user.pw_name} LOGIN;" for user in (KEEPER, USER, OTHER, IDLE))
    assert server.sql("postgres", f"{roles} CREATE DATABASE site OWNER {KEEPER.pw_name}") == ""
    account = Account(site, "site", server)
    fill(site, account)
    check_what_jobwatt_shows(site)
    assert server.sql("site", "SELECT job_id FROM jobs", OTHER.pw_name) == "2"
    assert server.sql("site", "SELECT node FROM job_nodes", OTHER.pw_name) == "n2"
    for statement in ("SELECT * FROM records", "DELETE FROM jobs"):
        assert "permission denied" in server.sql("site", statement, OTHER.pw_name)

    assert server.sql("site", f"ALTER ROLE {IDLE.pw_name} BYPASSRLS") == ""
    assert json.loads(site.acct(IDLE, "--format", "json").stdout)["total"]["jobs"] == 3
