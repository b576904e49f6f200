import json

import pytest
from harness.hardware import write
from harness.tool import devices


def setting(jobwatt, name, *flags, **options):
    lines = jobwatt("config", *flags, **options).stdout.splitlines()
    return next(line for line in lines if line.removeprefix("# ").startswith(f"{name} = "))


def test_flag_over_variable_over_working_directory_over_user_over_site(jobwatt):
    assert setting(jobwatt, "pue") == "# pue = 1"
    jobwatt.env["JOBWATT_SITE_CONFIG"] = str(write(jobwatt.folder / "site.toml", "pue = 1.1"))
    assert setting(jobwatt, "pue").startswith("pue = 1.1 ")
    write(jobwatt.folder / ".config/jobwatt/jobwatt.toml", "pue = 1.2")
    assert setting(jobwatt, "pue").startswith("pue = 1.2 ")
    write(jobwatt.folder / "jobwatt.toml", "\npue = 1.3")
    assert setting(jobwatt, "pue") == "pue = 1.3  # from ./jobwatt.toml:2"
    jobwatt.env["JOBWATT_PUE"] = "1.4"
    assert setting(jobwatt, "pue") == "pue = 1.4  # from JOBWATT_PUE"
    assert setting(jobwatt, "pue", "--pue", "1.5") == "pue = 1.5  # from --pue"


def test_the_printed_configuration_reads_back(jobwatt):
    flags = [
        "--name",
        'a "b"\\',
        "--period",
        "0.25s",
        "--no-estimate",
        "--exclude-sources",
        "disk,nv*",
    ]
    printed = jobwatt("config", *flags).stdout
    write(jobwatt.folder / "jobwatt.toml", printed)

    def values(text):
        return [line.partition("  # from")[0] for line in text.splitlines()]

    assert 'period = "250ms"' in values(printed)
    assert values(jobwatt("config").stdout) == values(printed)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('name = "x"\nperod = "1s"', ':2: there is no setting "perod"; did you mean "period"?'),
        ("period = 100", ':1: period cannot be "100"; it takes a time'),
        ("pue = 0.5", ':1: pue cannot be "0.5"'),
        ("pue = 1,2", ':1: cannot read "pue = 1,2" as TOML'),
        ("[$]", ':1: cannot read "[$]" as TOML'),
        ("name = été", ':1: cannot read "name = été" as TOML'),
        ("[run]\nrounds = 2", ":1: settings have no sections"),
        ("rounds = [1, 2]", ":1: rounds takes a single value"),
        ("warmup_rounds = 1\nwarmup-rounds = 2", ": warmup-rounds is set twice"),
        ('exclude-sources = ["powercpa"]', 'did you mean "powercap"?'),
    ],
)
def test_a_wrong_setting_is_refused_before_the_job_starts(jobwatt, content, message):
    write(jobwatt.folder / "jobwatt.toml", content)
    result = jobwatt("run", "--", "touch", "ran", status=125)
    assert "./jobwatt.toml" in result.stderr
    assert message in result.stderr
    assert not (jobwatt.folder / "ran").exists()
    assert not jobwatt.runs.exists()
    jobwatt("config", status=2)


def test_mistyped_flags_variables_and_commands_get_the_nearest_name(jobwatt):
    assert "did you mean --rounds?" in jobwatt("run", "--round=3", "true", status=125).stderr
    assert 'see "jobwatt run --help"' in jobwatt("run", "--format=json", "true", status=125).stderr
    assert "did you mean --quiet?" in jobwatt("run", "-q", "true", status=125).stderr
    assert 'see "jobwatt list --help"' in jobwatt("list", "-z", status=2).stderr
    assert "did you mean --format?" in jobwatt("report", "--fromat", "json", status=2).stderr
    assert '"jobwatt report"' in jobwatt("reprot", status=2).stderr
    assert '"jobwatt run -- ./app"' in jobwatt("./app", status=2).stderr
    result = jobwatt("run", "true", env={"JOBWATT_PEROID": "1s"}, status=125)
    assert "did you mean JOBWATT_PERIOD?" in result.stderr
    jobwatt("run", "true", env={"JOBWATT_ROOT": "/opt", "JOBWATT_HOME": "/opt", "JOBWATT_PUE": ""})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_from_any_editor(jobwatt, encoding, newline):
    text = newline.join(["# ours", 'Currency = "zł"', "Carbon_Intensity = 56"])
    (jobwatt.folder / "jobwatt.toml").write_bytes(text.encode(encoding))
    assert setting(jobwatt, "currency") == 'currency = "zł"  # from ./jobwatt.toml:2'
    assert setting(jobwatt, "carbon-intensity").startswith("carbon-intensity = 56 ")


@pytest.mark.parametrize("encoding", ["utf-16-be", "utf-16-le"])
def test_utf_16_needs_its_byte_order_mark(jobwatt, encoding):
    (jobwatt.folder / "jobwatt.toml").write_bytes("pue = 1.2".encode(encoding))
    refusal = jobwatt("config", status=2).stderr
    assert "jobwatt.toml:1: this line is neither UTF-8 nor UTF-16 with a byte order mark" in refusal
    (jobwatt.folder / "jobwatt.toml").write_bytes("\ufeffpue = 1.2".encode(encoding))
    assert setting(jobwatt, "pue").startswith("pue = 1.2 ")


@pytest.mark.parametrize("encoding", ["latin-1", "cp1250", "mac-roman"])
def test_a_file_in_another_encoding_is_refused_at_its_line(jobwatt, encoding):
    (jobwatt.folder / "jobwatt.toml").write_bytes('pue = 1.2\nout = "résultats"'.encode(encoding))
    result = jobwatt("run", "true", status=125)
    assert "jobwatt.toml:2: " in result.stderr
    assert "save the file as UTF-8" in result.stderr
    assert not list(jobwatt.folder.glob("r*sultats"))
    jobwatt("config", status=2)


def test_the_working_directory_cannot_make_jobwatt_run_a_program(jobwatt):
    write(jobwatt.folder / "jobwatt.toml", 'meter-command = "touch ran; echo node 5 W"')
    assert "meter-command is ignored" in jobwatt("run", "true").stderr
    assert not (jobwatt.folder / "ran").exists()
    jobwatt("run", "--config", "jobwatt.toml", "true")
    assert (jobwatt.folder / "ran").exists()


def test_filters_choose_sources_and_series(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    simulator.rapl(sysfs, "intel-rapl:0:0", "dram", 10)

    def recorded(*flags):
        report = jobwatt.measure(*flags, "--", "sleep", "0.1")
        sources = {series["name"].split("/")[0] for series in report["nodes"][0]["series"]}
        return set(devices(report)), sources

    assert recorded("--include-sources", "power*,memory") == ({"package-0", "dram-0"}, {"memory"})
    assert recorded("--exclude-sources", "powercap", "--exclude-sources", "memory")[0] == {"cpu"}
    assert recorded("--include-series", "*/energy", "--exclude-series", "*/dram-*") == (
        {"package-0"},
        set(),
    )


def test_factors_are_recorded_shown_as_assumed_and_changed_afterwards(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    only_energy = ["--include-sources", "powercap"]
    result = jobwatt("run", *only_energy, "--price", "0.5", "--", "sleep", "0.3")
    assert "at an assumed 475 g/kWh" in result.stderr
    assert "EUR per 1,000 runs at 0.5/kWh" in result.stderr
    write(jobwatt.folder / "jobwatt.toml", "price = 9\ncarbon-intensity = 100")
    report = jobwatt.report("--pue", "1.5", "--overhead-watts", "20", "--currency", "CHF")
    measured = report["energy"]["joules"]
    joules = (measured + 20 * report["duration_s"]) * 1.5
    facility = report["facility"]
    assert facility["energy"]["joules"] == pytest.approx(joules)
    assert facility["energy"]["estimated_joules"] == pytest.approx(joules - measured)
    assert facility["co2e_g"] == pytest.approx(joules / 3.6e6 * 100)
    assert facility["cost"] == pytest.approx(joules / 3.6e6 * 0.5)
    assert (facility["currency"], facility["assumed"]) == ("CHF", [])


def test_a_run_records_its_machine_and_settings_but_not_the_environment(jobwatt, simulator, gpus):
    simulator.nvidia(gpus, 0, 100)
    jobwatt("run", "--period", "50ms", "--node-name", "n7", "true", env={"API_KEY": "hunter2"})
    text = jobwatt("metadata", jobwatt.runs).stdout
    recorded = json.loads(text)
    assert (recorded["command"], recorded["settings"]["period"]) == (["true"], "50ms")
    host = recorded["hosts"]["n7"]
    assert host["gpus"] == [{"name": "nvidia0", "model": "Stand-in H100"}]
    assert host["cpu_model"]
    assert host["kernel"]
    assert json.loads(jobwatt("metadata", "--node-name", "n7").stdout)["hosts"] == recorded["hosts"]
    assert "hunter2" not in text
