"""Each batch script in the manual works as it stands."""

import re

import pytest
from harness.cluster import OPEN_MPI_JOB, expected_watts, node_watts, summaries
from harness.hardware import write
from harness.tool import ROOT

SCRIPTS = re.findall(r"```sh\n#!/bin/bash\n(.*?)```", (ROOT / "docs/clusters.md").read_text(), re.S)


@pytest.mark.clusters("linuxproc")
@pytest.mark.parametrize("number", range(4))
def test_batch_script(login, number):
    assert len(SCRIPTS) == 4
    write(login.folder / "app", f"#!/bin/sh\nexec {OPEN_MPI_JOB} 0.7").chmod(0o755)
    login.job_env["SLURM_MPI_TYPE"] = "pmix"
    output = login.batch("", SCRIPTS[number])
    assert "world of 4" in output
    assert len(summaries(output)) == 1
    report = login.report()
    assert report["state"] == "finished"
    assert node_watts(report) == expected_watts(*node_watts(report))
    assert len(report["nodes"]) == 2
