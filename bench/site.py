"""The time that site mode adds to a job's start, on a real Slurm node. It needs root."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from bench.figures import Figure, at_most, shown
from bench.simulated_node import sysfs_with_rapl
from bench.workbench import BUILD, JOBWATT, BenchError, Workbench

TESTCLUSTER = Path(__file__).resolve().parents[1] / "tests/cluster/testcluster"

# A batch script that runs the hooks of its own job, so that steps with and without site mode
# take turns. Each line has the microseconds of: a step without, `true`, the prolog, a step with.
PAIRS = """
now() { echo -n "$((${1/./} - began)) "; }
step() { began=${EPOCHREALTIME/./}; now "$(srun date +%s.%6N)"; }
timed() { began=${EPOCHREALTIME/./}; "$@"; now "$EPOCHREALTIME"; }
job=(--config "$2" --job-id "$SLURM_JOB_ID" --uid 0)
for _ in $(seq "$3"); do
    step
    timed /bin/true
    timed "$1" site prolog "${job[@]}"
    step
    "$1" site epilog "${job[@]}"
    sleep 0.3
    echo
done
"""


def start_cluster(bench: Workbench, cluster: Path) -> None:
    plugins = bench.folder / "plugstack.conf"
    plugins.write_text(f"required {next(BUILD.glob('**/spank_jobwatt.so'))}\n")
    bench.env["TESTCLUSTER_CONF"] = f"PlugStackConfig={plugins}\nProctrackType=proctrack/cgroup"
    bench.env["TESTCLUSTER_SHARE"] = f"{bench.folder}:{BUILD}"
    bench.run([TESTCLUSTER, "up", cluster, 1])
    bench.at_end.callback(bench.run, [TESTCLUSTER, "down", cluster])


def run(bench: Workbench) -> Iterator[Figure]:
    cluster, pairs = bench.folder / "cluster", 10 if bench.quick else 40
    sysfs = bench.at_end.enter_context(sysfs_with_rapl(bench.folder))
    start_cluster(bench, cluster)
    config, script, times = (bench.folder / name for name in ("site.toml", "pairs.sh", "times"))
    gather = bench.folder / "gather"
    config.write_text(f'sysfs = "{sysfs}"\nplugin-spool = "/tmp/spool"\ngather-dir = "{gather}"\n')
    script.write_text("#!/bin/bash" + PAIRS)
    sbatch = ["sbatch", "--wait", "-o", times, script, JOBWATT, config, pairs]
    bench.run([TESTCLUSTER, "exec", cluster, "--", *sbatch])
    if not list(gather.glob("jobs/*/runs/*.1/*.jwr")):
        raise BenchError(f"site mode recorded no step:\n{times.read_text()}")

    rows = [[int(word) / 1e3 for word in line.split()] for line in times.read_text().splitlines()]
    prolog = median(row[2] - row[1] for row in rows)
    step = median(row[3] - row[0] for row in rows)
    yield shown("The prolog", prolog, " ms")
    yield shown("Added to a step, until its task runs", step, " ms")
    yield at_most("Both: added to a job's start", prolog + step, 50, " ms")
