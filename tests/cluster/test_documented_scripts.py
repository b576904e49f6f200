"""Each batch script in the manual works as it stands."""

import re

import pytest
from harness.cluster import OPEN_MPI_JOB, expected_watts, node_watts, summaries
from harness.hardware import write
from harness.tool import ROOT

pytestmark = pytest.mark.clusters("linuxproc")


def batch_scripts(guide):
    page = (ROOT / "docs/guides" / guide).read_text()
    return re.findall(r"```sh\n#!/bin/bash\n(.*?)```", page, re.S)


@pytest.mark.parametrize(("number", "has_ranks"), list(enumerate([True, False, False, True])))
def test_each_style_of_measuring_a_job(login, number, has_ranks):
    scripts = batch_scripts("cluster-job.md")
    assert len(scripts) == 4
    write(login.folder / "app", f"#!/bin/sh\nexec {OPEN_MPI_JOB} 0.7").chmod(0o755)
    login.job_env["SLURM_MPI_TYPE"] = "pmix"
    output = login.batch("", scripts[number])
    assert "world of 4" in output
    assert len(summaries(output)) == 1
    report = login.report()
    assert report["state"] == "finished"
    assert node_watts(report) == expected_watts(*node_watts(report))
    assert len(report["nodes"]) == 2
    assert (len(report["ranks"]) == 4) == has_ranks


def test_the_job_array(login):
    (script,) = batch_scripts("sweeps.md")
    write(login.folder / "app", '#!/bin/sh\njobwatt tag "given=$1"').chmod(0o755)
    array = login.submit("", script)
    login.await_idle()
    columns = "array_index,size,given"
    table = login("list", "--job", array, "--columns", columns, "--sort", "array_index").stdout
    assert [line.split() for line in table.splitlines()[1:4]] == [
        ["0", "64", "64"],
        ["1", "128", "128"],
        ["2", "256", "256"],
    ]
