"""jobwatt run --parsec."""

import subprocess
from pathlib import Path

import pytest
from harness.marks import counters, totals, warning
from harness.parsec import Writer
from harness.peek import values
from harness.tool import BINARY, codes, wait_until

FLOPS = "demo:GEMM:flops"
NAME = "PARSEC_MCA_pins_shmem_name"
ONE_POOL = f'w = Writer(own_segment()).add_taskpool({{"{FLOPS}": "i"}}).add(0, "{FLOPS}", 5)\n'


def parsec_codes(report):
    return {code for code in codes(report) if code.startswith("parsec")}


def variables(jobwatt, *arguments, **options):
    lines = jobwatt("run", *arguments, "env", **options).stdout.splitlines()
    pairs = (line.removeprefix("PARSEC_MCA_").split("=", 1) for line in lines if "_MCA_" in line)
    return dict(pairs)


def test_sets_what_is_missing(jobwatt):
    assert variables(jobwatt) == {}
    found = variables(jobwatt, "--parsec")
    assert Path(found.pop("profile_filename")).parent.parent == jobwatt.runs
    assert found.pop("pins_shmem_name") != variables(jobwatt, "--parsec")["pins_shmem_name"]
    assert found == {
        "mca_pins": "alperf",
        "pins_shmem_activate": "1",
        "profiling_properties": "*:*:*",
    }
    assert "PARSEC_PROF_TRACE" in warning(jobwatt.report(), "parsec-no-segment")


def test_keeps_what_the_user_chose(jobwatt, segment):
    (jobwatt.folder / ".parsec").mkdir()
    (jobwatt.folder / ".parsec/mca-params.conf").write_text(
        "# profiling_properties=x:x:x\nprofile_filename = mine\nmca_pins=task_profiler # ok\n"
    )
    chosen = {NAME: segment.name, "PARSEC_MCA_profiling_properties": "a:b:c"}
    assert variables(jobwatt, "--parsec", env=chosen) == {
        "mca_pins": "task_profiler,alperf",
        "pins_shmem_activate": "1",
        "pins_shmem_name": segment.name,
        "profiling_properties": "a:b:c",
    }


def test_selectors_are_passed_on_and_applied(jobwatt, program):
    job = """
        assert os.environ["PARSEC_MCA_profiling_properties"] == "*:GEMM:flops;x:y:z"
        w = Writer(own_segment()).add_taskpool({"demo:GEMM:flops": "q", "demo:TRSM:flops": "q"})
        w.add(0, "demo:GEMM:flops", 3).add(0, "demo:TRSM:flops", 4)
    """
    report = jobwatt.measure("--parsec", "--counters", "*:GEMM:flops; x:y:z", *program(job))
    assert totals(report) == {FLOPS: 3}
    assert "x:y:z" in warning(report, "counter-selector-unmatched")


def test_totals_span_resets_and_wraps(jobwatt, program):
    job = """
        w = Writer(own_segment()).add_taskpool({"demo:GEMM:flops": "i", "demo:GEMM:half": "f"})
        print(w.path)
        w.add(1, "demo:GEMM:half", 0.5)
        for step in (1, 2):
            w.add(0, "demo:GEMM:flops", 1_500_000_000)
            await_value(0, "demo:GEMM:flops", step * 1_500_000_000)
        w.add_taskpool({"a:T:bytes": "q"})
        w.add(0, "demo:GEMM:flops", 7).add(1, "demo:GEMM:half", 2).add(1, "a:T:bytes", 2**40)
    """
    path = jobwatt("run", "--parsec", *program(job)).stdout.strip()
    report = jobwatt.report()
    assert totals(report) == {FLOPS: 3_000_000_007, "demo:GEMM:half": 2.5, "a:T:bytes": 2**40}
    assert counters(report)["demo:GEMM:half"]["type"] == "float"
    assert parsec_codes(report) == {"parsec-reset", "parsec-wrapped"}
    assert not Path(path).exists()


def test_one_program_after_another(jobwatt, program):
    job = ONE_POOL + f'await_value(0, "{FLOPS}", 5)\n' + ONE_POOL.replace("5", "2")
    assert totals(jobwatt.measure("--parsec", *program(job))) == {FLOPS: 7}


def test_a_stale_segment_is_ignored(jobwatt, segment):
    Writer(segment).add_taskpool({FLOPS: "i"}).add(0, FLOPS, 5).exit()
    report = jobwatt.measure("--parsec", "sleep", "0.3", env={NAME: segment.name})
    assert totals(report) == {}
    assert str(segment) in warning(report, "parsec-segment-stale")
    assert segment.exists()


@pytest.mark.parametrize("named", [False, True])
def test_rounds_that_come_to_the_same_bytes_all_count(jobwatt, program, segment, named):
    env = {NAME: segment.name} if named else {}
    arguments = ["--parsec", "--rounds", "3", "--warmup-rounds", "1"]
    report = jobwatt.measure(*arguments, *program(ONE_POOL), env=env)
    assert totals(report) == {FLOPS: 15}
    assert parsec_codes(report) == set()


def test_a_wrapper_inside_another_counts_once(jobwatt, program, segment):
    command = ["--parsec", "--", BINARY, "run", *program(ONE_POOL)]
    assert totals(jobwatt.measure(*command, env={NAME: segment.name})) == {FLOPS: 5}


RANK_JOB = f"""
rank = int(os.environ["OMPI_COMM_WORLD_RANK"])
w = Writer(own_segment(), rank=rank, ranks=2).add_taskpool({{"{FLOPS}": "i"}})
w.add(1, "{FLOPS}", 1 + rank)
"""
LAUNCH = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", "2"]


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize(("outer", "inner"), [(["--parsec"], []), ([], ["--parsec"])])
def test_each_rank_has_its_own_segment(jobwatt, program, segment, named, outer, inner):
    command = [*outer, "--", *LAUNCH, BINARY, "run", *inner, *program(RANK_JOB)]
    report = jobwatt.measure(*command, env={NAME: segment.name} if named else {})
    assert parsec_codes(report) == set()
    shown = values(jobwatt("peek", "data", "--format", "json").stdout)
    assert shown == {(0, 0, FLOPS): 0, (0, 1, FLOPS): 1, (1, 0, FLOPS): 0, (1, 1, FLOPS): 2}


def test_a_launcher_of_unwrapped_ranks_is_refused(jobwatt):
    refusal = jobwatt("run", "--parsec", "--", *LAUNCH, "true", status=125).stderr
    assert "mpirun.openmpi [OPTIONS] jobwatt run --parsec -- PROGRAM" in refusal


def test_ranks_that_share_a_segment_are_reported(jobwatt, program):
    job = ONE_POOL.replace("own_segment()", "own_segment(), ranks=2")
    report = jobwatt.measure("--parsec", *program(job))
    assert "jobwatt run --parsec -- PROGRAM" in warning(report, "parsec-segment-shared")


def test_a_new_sampler_does_not_count_again(jobwatt, program):
    job = ONE_POOL + f'await_value(0, "{FLOPS}", 5); print(flush=True); input()\n'
    job += f'w.add(0, "{FLOPS}", 2)'
    with jobwatt.start("run", "--parsec", *program(job), stdin=subprocess.PIPE) as run:
        run.stdout.readline()
        subprocess.run(["kill", "-KILL", *map(str, jobwatt.processes("jw-sampler"))], check=True)
        wait_until(lambda: "sampler-died" in codes(jobwatt.report()))
        run.communicate("\n")
    assert totals(jobwatt.report()) == {FLOPS: 7}


def test_a_job_that_scribbles_harms_nothing(jobwatt, program):
    job = f"""
import random, time
random.seed(1)
for _ in range(300):
    {ONE_POOL}
    for _ in range(random.randrange(4)):
        w.memory[random.randrange(400)] = random.randrange(256)
    w.exit()
    if random.random() < 0.3:
        os.truncate(w.path, random.randrange(3 * 4096))
    time.sleep(0.002)
os.truncate(w.path, 100)
"""
    report = jobwatt.measure("--parsec", "--period", "10ms", *program(job))
    assert report["state"] == "finished"
    assert not codes(report) & {"sampler-died", "source-lost", "recording-damaged"}
    assert "less than a page" in warning(report, "parsec-segment-unreadable")
