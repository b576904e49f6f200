"""Tries the recipes and the import with the real MLflow, Snakemake, actionlint and CodeCarbon.

Their installs are large, so these run only when this file is named. Each tool runs in a network
namespace of its own, where it can reach no server.
"""

import json
import shlex
import sys

import pytest
from harness import codecarbon
from harness.marks import calls, regions
from harness.other_tools import from_conda_forge, from_pypi, installed
from harness.tool import BUILD, ROOT

pytestmark = pytest.mark.timeout(1500)
EXAMPLES = ROOT / "examples"


@pytest.fixture
def workflows(jobwatt):
    packages = "mlflow-skinny==3.19.0 alembic==1.20.1 sqlalchemy==2.0.59 snakemake==9.27.2"
    folder = installed("workflows", [sys.executable, "-m", "venv", "{}"], from_pypi(packages))
    jobwatt.env.update(
        PATH=f"{folder}/bin:{jobwatt.env['PATH']}",
        PYTHONPATH=str(BUILD / "python"),
        MLFLOW_DISABLE_TELEMETRY="true",
        MLFLOW_TRACKING_URI="sqlite:///mlflow.db",
    )


def offline(jobwatt, command, **options):
    done = jobwatt.shell(f"unshare --map-root-user --net {command}", **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


IN_A_SCRIPT = """
import time, jobwatt, mlflow
from log_to_mlflow import log_run
with mlflow.start_run(run_name="block"):
    with jobwatt.measure(estimate=False, exclude_sources=["powercap"]) as measurement:
        time.sleep(0.2)
    log_run(measurement)
"""

READ_BACK = """
import json, mlflow
print(json.dumps({
    run.info.run_name: {
        **run.data.to_dictionary(),
        "report": mlflow.artifacts.load_dict(run.info.artifact_uri + "/jobwatt.json"),
    }
    for run in mlflow.search_runs(output_format="list")
}))
"""


@pytest.mark.usefixtures("workflows", "idle_node")
def test_mlflow_has_the_runs_figures(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)
    report = jobwatt.measure("--name", "train", "--tag", "size=64", "--", "sleep", 0.5)
    offline(jobwatt, f"python {EXAMPLES}/workflows/log_to_mlflow.py")
    path = {"PYTHONPATH": f"{BUILD}/python:{EXAMPLES}/workflows", "PYTHONDONTWRITEBYTECODE": "1"}
    offline(jobwatt, f"python -c {shlex.quote(IN_A_SCRIPT)}", env=path)
    logged = json.loads(offline(jobwatt, f"python -c {shlex.quote(READ_BACK)}"))
    assert logged["train"]["metrics"]["energy_joules"] == report["job_share"]["energy"]["joules"]
    assert logged["train"]["metrics"]["co2e_g"] == report["facility"]["co2e_g"]
    assert logged["train"]["tags"]["jobwatt.basis"] == "measured"
    assert logged["train"]["params"] == {"size": "64"}
    assert logged["train"]["report"] == report
    assert logged["block"]["metrics"].keys() == {"duration_s"}


@pytest.mark.usefixtures("workflows")
def test_snakemake_gets_a_row_for_each_rule(jobwatt):
    snakemake = f"snakemake --snakefile {EXAMPLES}/workflows/Snakefile --cores 2 --forceall"
    offline(jobwatt, f"jobwatt run --out whole -- {snakemake}")
    report = jobwatt.report("whole")
    assert calls(report) == {"generate": 2, "sort": 2}
    assert all(each["own"]["job_share"]["energy"]["joules"] for each in regions(report).values())

    # Without a run around it, as on a cluster's nodes, each job is a run of its own.
    offline(jobwatt, snakemake)
    rows = json.loads(jobwatt("list", "--by", "name", "--format", "records").stdout)
    assert {row["name"]: row["runs"] for row in rows} == {"generate": 2, "sort": 2}


def test_the_workflow_file_passes_actionlint(jobwatt):
    folder = installed("actionlint", from_conda_forge("actionlint=1.7.12"))
    offline(jobwatt, f"{folder}/bin/actionlint {EXAMPLES}/ci/energy.yml")


@pytest.mark.parametrize("release", codecarbon.RELEASES)
def test_what_codecarbon_writes_is_imported(jobwatt, release):
    # Version 1 cannot be imported by Python 3.11 or later.
    packages = "pandas<3 setuptools<80 apscheduler arrow click nvidia-ml-py prometheus-client "
    packages += "psutil py-cpuinfo pycountry pydantic rapidfuzz requests"
    python = installed("codecarbon", from_conda_forge("python=3.10", "pip"), from_pypi(packages))
    pip = [
        str(python / "bin/python"),
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--target",
        "{}",
    ]
    folder = installed(f"codecarbon-{release}", [*pip, f"codecarbon=={release}"])
    program = f"{python}/bin/python -c {shlex.quote(codecarbon.PROGRAM)} {release}"
    offline(jobwatt, program, env={"PYTHONPATH": str(folder)})
    codecarbon.check_import(jobwatt, jobwatt.folder, release)
