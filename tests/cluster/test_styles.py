"""However a Slurm job is measured, it has the same share, CPU time and memory."""

import pytest
from harness.hardware import CpuTime, Simulator, write
from harness.tool import codes

# A rank holds 100 MiB, and stops when it has used its CPU time.
RANK = """
import time
block = b"x" * (100 << 20)
while time.process_time() < 0.8: pass
"""
APP = "/usr/bin/python3 rank.py"
STYLES = {
    "ranks": f"srun jobwatt run -- {APP}",
    "allocation": f"jobwatt run -- srun {APP}",
    "session": f"jobwatt start; srun {APP}; jobwatt stop",
    "both": f"jobwatt run -- srun jobwatt run -- {APP}",
}
BUSY_CPUS = 4


@pytest.fixture
def busy_nodes(login):
    """The nodes share this machine's /proc/stat, so each is shown one with a steady load."""
    simulator = Simulator()
    simulator.add(CpuTime(login.folder / "proc", BUSY_CPUS, cpus=8))
    login.job_env["JOBWATT_PROCFS"] = str(login.folder / "proc")
    yield
    simulator.close()


def figures_of(report):
    return {
        "share": report["job_share"]["energy"]["joules"],
        "cpu_s": report["cpu_s"],
        "memory": report["max_rss_bytes"],
    }


@pytest.mark.usefixtures("busy_nodes")
def test_the_styles_agree(login):
    write(login.folder / "rank.py", RANK)
    figures = {}
    for style, script in STYLES.items():
        job = login.submit("-w n1,n2 -N2 -n3 -m block", script)
        login.await_idle()
        report = login.report("--job", job)
        assert not codes(report) & {"steps-unseen", "memory-incomplete"}, style
        assert report["job_share"]["rule"] == "cpu-time", style
        figures[style] = figures_of(report)

    # Two ranks are on the node of 100 W, and one is on that of 200 W.
    truth = {"share": 0.8 * 400 / BUSY_CPUS, "cpu_s": 2.4, "memory": 210 << 20}
    assert figures["ranks"] == pytest.approx(truth, rel=0.1)
    for style in STYLES:
        assert figures[style] == pytest.approx(figures["ranks"], rel=0.1), figures


@pytest.mark.clusters("cgroup")
def test_another_job_of_the_user_on_the_node_is_not_counted(login):
    write(login.folder / "rank.py", RANK)
    login.submit("-w n1", "jobwatt run -- srun sh -c 'until [ -e done ]; do sleep 0.3; done'")
    login.await_nodes(1)
    login.type(f"srun -w n1 {APP}; touch done")
    login.await_idle()
    report = login.report()
    assert report["cpu_s"] < 0.4
    assert report["max_rss_bytes"] < 50 << 20


@pytest.mark.clusters("linuxproc")
def test_a_start_counts_the_script_itself(login):
    write(login.folder / "rank.py", RANK)
    login.batch("-N1", f"{APP}; jobwatt start; {APP}; jobwatt stop")
    report = login.report()
    assert report["cpu_s"] == pytest.approx(0.8, abs=0.12)
    assert report["max_rss_bytes"] == pytest.approx(108 << 20, rel=0.1)


@pytest.mark.clusters("linuxproc")
def test_steps_too_short_to_follow_get_a_warning(login):
    write(login.folder / "short.py", "import time\nwhile time.process_time() < 0.05: pass")
    steps = "for i in $(seq 16); do srun /usr/bin/python3 -S short.py; done"
    login.batch("-N1 -n3", f"jobwatt run -- sh -c '{steps}'")
    report = login.report()
    assert report["cpu_s"] > 0.9 * 48 * 0.05 or "cpu-time-incomplete" in codes(report)


@pytest.mark.clusters("linuxproc")
def test_in_a_container_that_hides_the_steps_it_says_so(login):
    login.batch("-N1", "unshare --pid --fork --mount-proc jobwatt run -- srun sleep 0.2")
    assert "steps-unseen" in codes(login.report())
