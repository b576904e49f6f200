"""A password in a setting stays with the process that needs it."""

import json

import pytest
from harness.hardware import write

PASSWORD = "made-up-7f3a"
METER = f"meter-command = 'cat /proc/$$/cmdline /proc/$$/environ >seen; echo node 5 W # {PASSWORD}'"
DATABASE = f'database = "postgresql://me:{PASSWORD}@localhost/jobs"'


def assert_no_password(*texts):
    for text in texts:
        assert PASSWORD not in text
        assert PASSWORD.encode().hex() not in text


@pytest.fixture
def secrets(jobwatt):
    return write(jobwatt.folder / ".config/jobwatt/jobwatt.toml", f"{METER}\n{DATABASE}")


@pytest.mark.usefixtures("secrets")
def test_neither_the_job_nor_ps_nor_the_recording_gets_a_password(jobwatt):
    result = jobwatt("run", "sh", "-c", "env; jobwatt run env; ps -eww -o args; sleep 1.5")
    assert result.stdout.count("JOBWATT_RUN=") >= 2
    assert jobwatt.report()["energy"]["covers"] == ["node"]
    metadata = jobwatt("metadata", jobwatt.runs).stdout
    assert json.loads(metadata)["settings"]["database"] == "(not recorded)"
    of_meter = (jobwatt.folder / "seen").read_text()
    assert of_meter.startswith("sh\0")
    assert_no_password(result.stdout, result.stderr, metadata, of_meter)


def test_config_says_only_where_a_secret_comes_from(jobwatt, secrets):
    printed = jobwatt("config").stdout
    assert f"# database = (secret, not shown)  # from {secrets}:2" in printed
    assert_no_password(printed)
    assert '\ndatabase = "a.db"' in jobwatt("config", env={"JOBWATT_DATABASE": "a.db"}).stdout
    assert '\nmeter-command = "./pdu"' in jobwatt("config", "--meter-command", "./pdu").stdout


@pytest.mark.parametrize(
    "line",
    [
        DATABASE.replace('"', ""),
        DATABASE[:-1],
        DATABASE.replace(" = ", ": "),
        DATABASE.replace("database", "databse")[:-1],
        DATABASE.replace('"', "").removeprefix("database = "),
        DATABASE.replace(" = ", ""),
        f"meter-command = ipmitool -P {PASSWORD}",
        f"live = http://me:{PASSWORD}@localhost",
    ],
)
def test_a_mistyped_line_is_not_repeated_with_its_password(jobwatt, line):
    write(jobwatt.folder / "site.toml", line)
    result = jobwatt("run", "--config", "site.toml", "true", status=125)
    assert "site.toml:1: " in result.stderr
    assert_no_password(result.stderr)


@pytest.mark.parametrize(
    "database",
    [
        f"postgresql://me:{PASSWORD}/{PASSWORD}@localhost/jobs",
        f"postgresql://me:a@{PASSWORD}@localhost/jobs",
        f"host=localhost password={PASSWORD}",
    ],
)
def test_a_mistyped_database_is_not_repeated_with_its_password(jobwatt, database):
    result = jobwatt("acct", env={"JOBWATT_DATABASE": database}, status=2)
    assert "postgresql://HOST" in result.stderr
    assert_no_password(result.stdout, result.stderr)


def test_a_meter_command_with_a_syntax_error_is_not_repeated(jobwatt):
    write(jobwatt.folder / "site.toml", f"meter-command = 'pdu --password {PASSWORD} ('")
    result = jobwatt("run", "--config", "site.toml", "sleep", "0.5")
    assert "the shell found a syntax error in it" in result.stderr
    assert_no_password(result.stderr)
