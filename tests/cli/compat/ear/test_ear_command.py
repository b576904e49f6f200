"""`jobwatt ear` in the place of compss_genenergy."""

import pytest
from harness.ear import T0, apps, joules_of, loops, printed_totals, read_rows, trace_integral

PICTURES = {"average_power.png", "accumulated_energy.png"}
OUTPUTS = {"out_jobs.loops.csv", "loops.csv", "loops.prv", "loops.pcf", "loops.row", *PICTURES}
ROW = {"seconds": 20.0, "watts": 100.0}


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def names(folder):
    return {path.name for path in folder.iterdir()}


def test_the_energy_folder_of_a_compss_job(jobwatt):
    files = {}
    for host in ("n1", "n2"):
        workers = [{**ROW, "host": host, "app": pid, "MEM_GBS": 2.5} for pid in (1, 2)]
        windows = [{**row, "TIMESTAMP": T0 + end} for row in workers for end in (10, 20)]
        files |= {f"ear.{host}.time.csv": apps(*workers), f"ear_{host}_loops.csv": loops(*windows)}
    folder = write(jobwatt.folder / "log/energy", files)
    for place in ("log", "log/energy"):
        result = jobwatt("ear", place)
        assert (printed_totals(result.stdout), result.stderr) == ((400, 8000), "")
        assert names(folder) == {*files, *OUTPUTS}
        assert joules_of(read_rows(folder / "out_jobs.loops.csv")) == 8000
        assert len(read_rows(folder / "loops.csv")) == 8
    assert all((folder / name).read_bytes().startswith(b"\x89PNG") for name in PICTURES)
    assert trace_integral(folder / "loops.prv", "DC_NODE_POWER_W") == pytest.approx(8000)
    assert trace_integral(folder / "loops.prv", "MEM_GBS") == pytest.approx(4 * 2.5 * 20)
    assert not jobwatt.runs.exists()


def test_a_run(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    joules = jobwatt.measure("sleep", "0.5")["energy"]["joules"]
    (run,) = jobwatt.runs.iterdir()
    for place, folder in ((run, run), (run.name, run), *[(jobwatt.runs, jobwatt.runs)] * 2):
        result = jobwatt("ear", place)
        assert printed_totals(result.stdout)[1] == pytest.approx(joules, abs=1e-3)
        assert "- Basis : measured, cpu only" in result.stdout
        assert "DC_NODE_POWER_W stands for a whole node" in result.stderr
        assert names(folder) >= OUTPUTS
    assert trace_integral(run / "loops.prv", "DC_NODE_POWER_W") == pytest.approx(joules, rel=1e-5)
    assert jobwatt.report()["energy"]["joules"] == joules


def test_files_of_several_generations_and_spellings_are_joined_cleanly(jobwatt):
    old = apps({**ROW, "name": "@old"}, generation="4.0").replace("0.", "0,").lower()
    write(jobwatt.folder, {"a.csv": old, "b.csv": apps({**ROW, "host": "n2"}).replace(";", ",")})
    assert printed_totals(jobwatt("ear", "--out", "out").stdout)[1] == 4000
    rows = read_rows(jobwatt.folder / "out/out_jobs.loops.csv")
    assert [(row["JOBNAME"], row["APPID"], row["DC_NODE_POWER_W"]) for row in rows] == [
        ("'@old", 0, 100),
        ("solver", 100, 100),
    ]
    assert printed_totals(jobwatt("ear", "out").stdout)[1] == 4000


@pytest.mark.parametrize(("generation", "watts"), [("5.0", 200), ("4.1", 100)])
def test_jobs_on_one_node_are_added(jobwatt, generation, watts):
    write(jobwatt.folder, {"a.csv": apps(ROW, {**ROW, "job": 8}, generation=generation)})
    assert printed_totals(jobwatt("ear").stdout) == (watts, 4000)


def test_apps_without_loops_can_be_joined_again(jobwatt):
    write(jobwatt.folder, {"a.csv": apps(ROW)})
    for _ in range(2):
        result = jobwatt("ear")
        assert (printed_totals(result.stdout), result.stderr) == ((100, 2000), "")


def test_joined_files_that_are_the_originals_stay_as_they_are(jobwatt):
    text = "Exported by eacct\n" + apps(ROW)
    write(jobwatt.folder, {"out_jobs.loops.csv": text})
    assert printed_totals(jobwatt("ear").stdout) == (100, 2000)
    assert (jobwatt.folder / "out_jobs.loops.csv").read_text() == text


def test_nothing_appears_unless_all_does(jobwatt):
    folder = write(jobwatt.folder / "energy", {"notes.txt": "nothing"})
    assert "neither a run nor EAR's CSV files" in jobwatt("ear", "energy", status=1).stderr
    write(folder, {"a.csv": apps(ROW), "b.csv": apps({**ROW, "watts": "much"})})
    assert "b.csv:2: DC_NODE_POWER_W" in jobwatt("ear", "energy", status=1).stderr
    assert names(folder) == {"notes.txt", "a.csv", "b.csv"}
