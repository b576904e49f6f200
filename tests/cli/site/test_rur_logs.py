"""Old logs, in every form that is known."""

import gzip

import pytest
from harness.account import KWH, rur_lines

HEAD = "uid: 1500, apid: 7001, jobid: 88.sdb, cmdname: ./solver"
LOGGED = "2024-03-05T10:02:12.000417+01:00 c0-0c0s1n1 RUR 4242 p0-20240301t080000 [RUR@34] "
BERLIN = {"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}


def test_every_spelling(in_file):
    spellings = [
        "{}, plugin: energy ['energy_used', 52400]",
        "{} plugin: energy ['energy_used', 52400L]\r",
        '{}, plugin:energy {{"accel_energy_used": 9, "nodes_throttled": 0, "energy_used": 52400}}',
        "{} energy ['energy_used', 52400]",
        LOGGED + "{}, plugin: energy ['energy_used', 52400]",
        "\0\0{} with blanks, plugin: energy ['energy_used', 52400]",
    ]
    lines = [form.format(HEAD.replace("88", str(n))) for n, form in enumerate(spellings, 1)]
    lines += ["kernel: eth0 is up", f"{HEAD}, plugin: memory {{}}"]
    lines += ["uid: 1, apid: 5, jobid: 0, cmdname: , plugin: energy ['energy_used', 52400]"]
    in_file.add_log("\n".join(lines[:4]) + "\r" + "\r".join(lines[4:]))
    jobs = in_file.jobs()
    assert [job["job_id"] for job in jobs] == ["1", "2", "3", "4", "5", "6", "apid-5"]
    assert {job["energy"]["joules"] for job in jobs} == {52400}
    assert {job["name"] for job in jobs} == {"./solver", "./solver with blanks", None}
    dated = in_file.ask("--by", "job", "--in", "2024")
    assert [job["ended_at"] for job in dated["rows"]] == ["2024-03-05T09:02:12Z"]
    assert dated["undated_jobs"] == 6


def test_steps_add_up_unless_the_job_has_a_record_of_its_own(in_file):
    steps = rur_lines(7, 1) + rur_lines(7, 2, start="2024-03-05T10:30:00")
    in_file.add_log(steps + steps)
    (job,) = in_file.jobs()
    assert (job["energy"]["joules"], job["duration_s"], job["cpu_s"]) == (2 * KWH, 5400, 180)
    in_file.add_log(rur_lines(7, 0, 3 * KWH, seconds=6000))
    in_file.add_log(rur_lines(7, 1, start="2025-03-05T10:00:00"))
    assert [job["energy"]["joules"] / KWH for job in in_file.jobs()] == [3, 1]


def test_an_application_split_by_log_rotation(in_file, jobwatt):
    first, *rest = rur_lines(7).splitlines(keepends=True)
    old = jobwatt.folder / "messages.1.gz"
    old.write_bytes(gzip.compress(first.encode()))
    in_file.add_log("".join(rest))
    assert in_file.ask()["total"]["jobs_without_energy"] == 1
    jobwatt("acct", "add", "--price", "3", "--pue", "2", old)
    (job,) = in_file.jobs()
    assert (job["energy"]["joules"], job["cpu_s"], job["duration_s"]) == (KWH, 90, 3600)
    assert job["facility"]["cost"] == 6


def test_processes_are_added_up_once(in_file):
    process = (
        HEAD + ', plugin: taskstats {{"comm": "utime", "pid": {}, "nid": "4", '
        '"utime": 2000000, "stime": 0, "rss": {}}}\n'
    )
    in_file.add_log((process.format(1, 10) + process.format(2, 30)) * 2)
    (job,) = in_file.jobs()
    assert (job["cpu_s"], job["max_rss_bytes"]) == (4, 30 * 1024)


def test_a_zone_is_never_guessed(in_file):
    times = "APP_START 2024-10-27T02:30:00CEST APP_STOP 2024-10-27T02:10:00CET"
    night = f"{HEAD}, plugin: timestamp {times}"
    assert "TZ=" in in_file.add_log(night, env={"TZ": "UTC"}, status=1).stderr
    in_file.add_log(night, env=BERLIN)
    (job,) = in_file.jobs()
    assert (job["started_at"], job["duration_s"]) == ("2024-10-27T00:30:00Z", 2400)


def test_a_command_name_forges_nothing(in_file):
    name = "x, plugin: energy ['energy_used', 1] uid: 9, apid: 9, jobid: 9, cmdname: y"
    in_file.add_log(rur_lines(7, name=name))
    (job,) = in_file.jobs()
    assert (job["job_id"], job["name"], job["energy"]["joules"]) == ("7", name, KWH)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (
            f"{HEAD}, plugin: energy ['energy_used', 524",
            "rur.log:4: left out, since it is cut short",
        ),
        (f"{HEAD}, plugin: energy ['energy_used', nan]", 'energy_used is "nan"'),
        ("uid: me, apid: 3", "rur.log:4"),
    ],
)
def test_a_damaged_line_is_named_and_the_rest_is_added(in_file, line, words):
    done = in_file.add_log(rur_lines(7) + line, status=1)
    assert words in done.stderr
    assert in_file.ask()["total"]["energy"]["joules"] == KWH


def test_what_is_no_log_is_refused(in_file, jobwatt):
    assert "holds no RUR record" in in_file.add_log("a,b\n1,2", status=1).stderr
    cut = jobwatt.folder / "cut.gz"
    cut.write_bytes(gzip.compress("".join(map(rur_lines, range(1, 99))).encode())[:-200])
    assert "cannot read all of" in jobwatt("acct", "add", cut, status=1).stderr
