"""Time in MPI and POP's efficiencies, against the ranks' own timers."""

import shutil

import pytest
from harness.profiles import assert_adds_up, by_name, compile_program

OPEN_MPI = ["mpirun.openmpi", "--oversubscribe", "--mca", "mpi_yield_when_idle", "0", "-n", "2"]
LAUNCHES = {
    "open-mpi": ("mpicc.openmpi", OPEN_MPI),
    "tcp": ("mpicc.openmpi", [*OPEN_MPI, "--mca", "pml", "ob1", "--mca", "btl", "self,tcp"]),
    "mpich": ("mpicc.mpich", ["mpirun.mpich", "-n", "2"]),
}


@pytest.mark.parametrize("launch", LAUNCHES)
def test_time_in_mpi_and_the_slowest_rank(jobwatt, launch):
    compiler, launcher = LAUNCHES[launch]
    if not shutil.which(compiler):
        pytest.skip(f"there is no {compiler}")
    program = compile_program(jobwatt.folder, "ranks.c", compiler=compiler)
    output = jobwatt("run", "--profile", "--", *launcher, program, "120", "3").stdout
    times = [[float(word) for word in line.split()[1:]] for line in output.splitlines()]
    useful = [total - in_mpi for total, in_mpi in times]

    report = jobwatt.report()
    mpi = by_name(report["activities"])["mpi"]
    whole = sum(total for total, _ in times)
    assert mpi["cpu_s"] / whole == pytest.approx(1 - sum(useful) / whole, abs=0.12)
    assert mpi["calls"][0]["name"] == "MPI_Allreduce"
    efficiency = report["efficiency"]
    assert efficiency["load_balance"] == pytest.approx(sum(useful) / 2 / max(useful), abs=0.12)
    product = efficiency["load_balance"] * efficiency["communication"]
    assert efficiency["parallel"] == pytest.approx(product)
    assert efficiency["slowest_ranks"] == [1]
    assert "slowest: rank 1" in jobwatt("report").stdout
    assert_adds_up(report)
