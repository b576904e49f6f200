"""Each rule on a real program that has its fault, and on one that has not."""

import os
import signal
import sys
from pathlib import Path

import pytest
from harness.advice import findings
from harness.profiles import compile_program
from harness.tool import wait_until

pytestmark = pytest.mark.usefixtures("idle_node", "meter")

BUSY = "timeout {} sha256sum /dev/zero; "
ONE_CPU = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
MPIRUN = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]


@pytest.fixture
def meter(simulator, sysfs):
    simulator.package(sysfs, 100)


@pytest.fixture
def found(jobwatt):
    def measure(*command, flags=(), **options):
        jobwatt("run", "--run-id", "it", "--replace", *flags, "--", *command, **options)
        return findings(jobwatt.runs / "it")

    return measure


def script(text):
    return "sh", "-c", text + "true"


def step_with(cpus, **more):
    step = {"SLURM_JOB_ID": "1", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "1"}
    return {**step, "SLURM_PROCID": "0", "SLURM_CPUS_ON_NODE": str(cpus), **more}


def test_a_healthy_job_has_no_finding(found):
    assert found(*script(BUSY.format(4))) == {}


def test_idle_gpus(found, simulator, gpus):
    simulator.nvidia(gpus, 0, 300)
    simulator.nvidia(gpus, 1, 100, utilisation=0)
    part, message = found("sleep", 2)["idle-gpus"]
    assert part == pytest.approx(100 / 500, abs=0.03)
    assert message.startswith("1 of 2 GPUs was idle: up to ")

    (gpus / "gpu1/utilisation").write_text("10\n")
    assert "busy only 10% of the time" in found("sleep", 1.5)["idle-gpus"][1]
    # The CPUs of a job whose GPUs work may well be idle.
    assert found("sleep", 1.5, env=step_with(8, CUDA_VISIBLE_DEVICES="0")) == {}


def test_idle_cpus(found):
    part, message = found(*script(BUSY.format(2)), env=step_with(64))["idle-cpus"]
    assert part > 0.9
    assert message.startswith(("63 of 64 allocated CPUs were idle: up to", "64 of 64"))
    assert message.endswith("J. Ask for fewer, or set OMP_NUM_THREADS.")
    assert found(*script(BUSY.format(2)), env=step_with(1)) == {}


def test_unused_memory(found, jobwatt):
    meminfo = Path(jobwatt.env["JOBWATT_PROCFS"], "meminfo")
    meminfo.unlink()
    meminfo.write_text(f"MemTotal: {1 << 20} kB\n")

    def hold(mib, cpus, asked_mib):
        program = f"import time; held = b'x' * ({mib} << 20); time.sleep(1.2)"
        return found(
            sys.executable, "-c", program, env=step_with(cpus, SLURM_MEM_PER_NODE=str(asked_mib))
        )

    assert "of its 900 MiB of memory" in hold(1, 1, 900)["unused-memory"][1]
    assert "unused-memory" not in hold(400, 1, 900)
    # With all the node's CPUs, it keeps nobody out.
    assert "unused-memory" not in hold(1, 8, 900)


def test_more_threads_than_cpus(found, jobwatt):
    source = """#include <omp.h>
        int main(void) {
          const double end = omp_get_wtime() + 3.5;
          #pragma omp parallel
          while (omp_get_wtime() < end) continue;
        }"""
    program = compile_program(jobwatt.folder, "app.c", source, flags=["-fopenmp"])
    assert (
        "threads waited for a CPU"
        in found(*ONE_CPU, program, env={"OMP_NUM_THREADS": "4"})["too-many-threads"][1]
    )
    assert found(*ONE_CPU, program, env={"OMP_NUM_THREADS": "1"}) == {}


def test_busy_waiting(found, jobwatt):
    source = """#include <omp.h>
        int main(void) {
          #pragma omp parallel num_threads(2)
          if (omp_get_thread_num() == 0)
            for (const double end = omp_get_wtime() + 2; omp_get_wtime() < end;)
              for (volatile int i = 0; i < 1000; ++i) continue;
        }"""
    program = compile_program(jobwatt.folder, "app.c", source, flags=["-fopenmp"])
    active = found(program, flags=["--profile"], env={"GOMP_SPINCOUNT": "infinite"})
    assert active["busy-waiting"][1].endswith("Try OMP_WAIT_POLICY=passive, or fewer threads.")
    assert found(program, flags=["--profile"], env={"OMP_WAIT_POLICY": "passive"}) == {}


def test_imbalance_and_time_in_mpi(found, jobwatt):
    source = """#include <mpi.h>
        #include <stdlib.h>
        static double data[1 << 20];
        int main(int count, char** words) {
          int rank = 0;
          MPI_Init(&count, &words);
          MPI_Comm_rank(MPI_COMM_WORLD, &rank);
          for (volatile long left = atol(words[1 + rank]) << 20; left > 0; --left) continue;
          for (int left = atoi(words[3]); left > 0; --left)
            MPI_Allreduce(MPI_IN_PLACE, data, 1 << 20, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
          return MPI_Finalize();
        }"""
    program = compile_program(jobwatt.folder, "app.c", source, compiler="mpicc.openmpi")

    def of_ranks(*work, reductions=1):
        # On one CPU, other tests slow both ranks alike.
        launch = [*ONE_CPU, *MPIRUN, "--mca", "mpi_yield_when_idle", 1, "-n", 2]
        # Copies in the kernel would give so short a run too few samples.
        launch += ["--mca", "btl_vader_single_copy_mechanism", "none"]
        return found(*launch, program, *work, reductions, flags=["--profile"])

    assert of_ranks(100, 1000)["imbalance"][1].startswith("Rank 1 had 1.")
    assert "MPI, the most to MPI_Allreduce" in of_ranks(0, 0, reductions=300)["mpi-time"][1]
    assert not {"imbalance", "mpi-time"} & set(of_ranks(1500, 1500))


def test_imbalance_of_ranks_that_sleep_needs_no_profile(jobwatt):
    def of_ranks(run, work):
        rank = f"head -c $((1 + {work}))M /dev/zero | sha256sum"
        wrapper = ["jobwatt", "run", "--run-id", run, "--", "sh", "-c", f"'{rank}'"]
        assert jobwatt.shell(" ".join([*MPIRUN, "-n", "2", *wrapper])).returncode == 0
        return findings(jobwatt.runs / run)

    assert of_ranks("skewed", "300 * OMPI_COMM_WORLD_RANK")["imbalance"][0] > 0.35
    assert "imbalance" not in of_ranks("even", "300")


def test_waiting_for_io(found, jobwatt):
    dd = "timeout 6.5 dd if=/dev/zero of=data bs=512 oflag=dsync; "
    assert "waited for I/O" in found(*script(f"{dd.replace('; ', ' & ') * 3} wait; "))["io-wait"][1]
    assert "io-wait" not in found(
        *script(dd.replace("of=data", "of=/dev/null").replace("6.5", "3"))
    )


def test_an_idle_start_or_end(found):
    late = found(*script("sleep 4.5; " + BUSY.format(4)))
    assert set(late) == {"idle-start"}
    assert late["idle-start"][0] == pytest.approx(0.5, abs=0.15)
    assert set(found(*script(BUSY.format(4) + "sleep 4.5; "))) == {"idle-end"}


@pytest.mark.parametrize(
    ("ending", "status", "codes"),
    [
        ("exit 3", 3, {"failed-run"}),
        ("kill -SEGV $$", -signal.SIGSEGV, {"failed-run"}),
        ("kill -TERM $$", -signal.SIGTERM, {"killed-run"}),
        ("timeout 0.1 sleep 9", 124, {"killed-run"}),
        ("kill -INT $$", -signal.SIGINT, set()),
    ],
)
def test_a_lost_run(found, ending, status, codes):
    lost = found("sh", "-c", f"sleep 0.4; {ending}", status=status)
    assert set(lost) == codes
    assert [part for part, _ in lost.values()] == pytest.approx([1] * len(codes))


def test_a_run_that_was_killed_with_its_wrapper(jobwatt):
    with jobwatt.start("run", "--run-id", "it", "--", "sleep", 60):
        jobwatt.await_recording()
        wait_until(lambda: jobwatt.report()["duration_s"] > 0.5)
        assert findings(jobwatt.runs / "it") == {}
        jobwatt.kill_everything()
    assert set(findings(jobwatt.runs / "it")) == {"killed-run"}
