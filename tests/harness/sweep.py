"""Runs with tags whose energies and times are known exactly."""

from harness.hardware import write

HEADER = "JOBID;STEPID;NODENAME;ITER_TIME_SEC;DC_NODE_POWER_W;LOOPID;TIMESTAMP;ELAPSED"


def import_runs(jobwatt, runs):
    """Each is its seconds, its watts and its tags. Returns their ids."""
    lines = [
        f"{job};0;n1;1;{watts};1;{1_700_000_000 + 1000 * job + seconds};{seconds}"
        for job, (seconds, watts, _) in enumerate(runs, start=1)
    ]
    jobwatt("import", write(jobwatt.folder / "loops.csv", "\n".join([HEADER, *lines])))
    ids = jobwatt("list", "--columns", "run").stdout.split()[1:]
    for run, (_, _, tags) in zip(ids, runs, strict=True):
        jobwatt("tag", "--run", run, *(f"{name}={value}" for name, value in tags.items()))
    return ids
