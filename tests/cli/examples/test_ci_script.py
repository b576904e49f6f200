import pytest
from harness.tool import ROOT

SCRIPT = ROOT / "examples/ci/check-energy.sh"


@pytest.mark.usefixtures("idle_node")
def test_the_baseline_is_kept_and_a_regression_fails(jobwatt, simulator, sysfs):
    simulator.package(sysfs, 100)

    def check(arguments, status=0, **more):
        limits = {"ENERGY_LIMITS": "energy=100%", "ENERGY_ROUNDS": "4"}
        done = jobwatt.shell(f"{SCRIPT} {arguments}", env={**limits, **more})
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    def baseline():
        return jobwatt.report("the runs/baseline")["command"]

    assert "no baseline yet" in check("--update 'the runs' sleep 0.1")
    assert "| energy" in check("'the runs' sleep 0.10")
    assert "| energy" in check("'the runs' sleep 0.5", status=3)
    check("--update 'the runs' sh -c 'exit 7'", status=7)
    assert baseline() == ["sleep", "0.1"]

    without_sensors = {"JOBWATT_EXCLUDE_SOURCES": "powercap", "ENERGY_ROUNDS": "2"}
    assert "no limit was checked" in check("'the runs' sleep 0.2", **without_sensors)
    check("--update 'the runs' sleep 0.11", ENERGY_ROUNDS="2")
    assert baseline() == ["sleep", "0.11"]
    check("'the runs'", status=2)


def test_an_update_replaces_a_baseline_that_cannot_be_read(jobwatt):
    (jobwatt.folder / "energy/baseline").mkdir(parents=True)
    done = jobwatt.shell(f"{SCRIPT} --update energy true", env={"ENERGY_ROUNDS": "2"})
    assert (done.returncode, "is replaced" in done.stdout) == (0, True), done.stderr
    assert jobwatt.report("energy/baseline")["command"] == ["true"]
