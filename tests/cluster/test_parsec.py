"""PaRSEC's segments on several nodes, each of which has its own /dev/shm."""

import pytest
from harness.marks import totals
from harness.parsec import Writer
from harness.tool import codes


@pytest.mark.clusters("linuxproc")
@pytest.mark.parametrize(
    ("tasks", "script"),
    [
        (6, "srun jobwatt run --parsec --counters 'a:T:*' -- sh rank.sh"),
        (3, "jobwatt run --parsec --counters 'a:T:*' -- sh -c 'srun sh rank.sh'"),
    ],
)
def test_every_rank_is_counted(login, tasks, script):
    for rank in range(tasks):
        writer = Writer(login.folder / f"{rank}.shm", rank=rank, ranks=tasks)
        writer.add_taskpool({"a:T:n": "q", "b:T:n": "q"}).add(0, "a:T:n", 10**rank).exit()
    copy = 'cp "$SLURM_PROCID.shm" "/dev/shm/$PARSEC_MCA_pins_shmem_name"'
    (login.folder / "rank.sh").write_text(copy)
    output = login.batch(f"-N3 -n{tasks}", script)
    report = login.report()
    assert totals(report) == {"a:T:n": int("1" * tasks)}, output
    assert not [code for code in codes(report) if code.startswith("parsec")]
