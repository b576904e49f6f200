"""Records wait in the spool, and none is lost."""

import contextlib
import json

from harness.account import KWH, rur_lines, site_record
from harness.hardware import write
from harness.tool import wait_until


@contextlib.contextmanager
def stopped(server):
    server.stop()
    try:
        yield
    finally:
        server.start()


def test_jobs_wait_while_the_server_is_down(on_server, jobwatt):
    on_server.add_log(rur_lines(1))
    with stopped(on_server.server):
        on_server.put_in_spool(site_record(2, {"n1": KWH}))
        assert "put into" in on_server.add_log(rur_lines(3) + rur_lines(1)).stdout
        assert "2 files of jobs left in" in jobwatt("acct", "flush", status=1).stderr
        # Another database's jobs must not end up in this one.
        other = ["--database", on_server.server.url("other")]
        assert "again later" in on_server.add_log(rur_lines(4), *other, status=1).stderr
    assert "2 files" in jobwatt("acct").stderr
    assert "2 new jobs" in jobwatt("acct", "flush").stdout
    assert [job["job_id"] for job in on_server.jobs()] == ["1", "2", "3"]
    assert on_server.waiting() == []


def test_jobs_wait_while_the_files_storage_is_away(in_file, jobwatt):
    jobwatt.env["JOBWATT_DATABASE"] = str(jobwatt.folder / "mount/account.db")
    in_file.add_log(rur_lines(1))
    assert len(in_file.waiting()) == 1
    (jobwatt.folder / "mount").mkdir()
    jobwatt("acct", "flush")
    assert in_file.ask()["total"]["energy"]["joules"] == KWH


def test_a_flush_can_be_killed_and_run_again(in_file, jobwatt):
    for part in range(2):
        records = (json.dumps(site_record(f"{part}-{n}", {"n1": KWH})) for n in range(2000))
        write(in_file.spool / f"{part}.jobs", "\n".join(records))
    with jobwatt.start("acct", "flush") as flush:
        wait_until(lambda: len(in_file.waiting()) < 2, 120)
        flush.kill()
    jobwatt("acct", "flush")
    total = in_file.ask()["total"]
    assert (total["jobs"], total["energy"]["joules"]) == (4000, 4000 * KWH)


def test_a_damaged_file_stays_and_holds_up_nothing(in_file, jobwatt):
    in_file.put_in_spool(
        site_record(1, {"n1": KWH}, format=2), {"job_id": "2"}, site_record(3, {"n1": KWH})
    )
    message = jobwatt("acct", "flush", status=1).stderr
    assert "a later release" in message
    assert "damaged" in message
    assert [path.name for path in in_file.waiting()] == ["0.jobs", "1.jobs"]
    assert [job["job_id"] for job in in_file.jobs()] == ["3"]
