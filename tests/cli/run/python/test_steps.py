"""jobwatt.steps, jobwatt.step and jobwatt.log."""

import asyncio
import math
import shutil
import time

import numpy
import pytest
from harness.python import script
from harness.tool import BINARY, wait_until


def test_each_step_gets_the_energy_that_was_drawn_in_it(idle_node, module, simulator, sysfs):
    package = simulator.package(sysfs, 100)
    with module.measure(period="20ms") as m:
        for watts in module.steps([100, 400, 200], "epoch"):
            package.rate = watts
            time.sleep(0.4)
            module.log(loss=10 / watts)
    steps = m.steps
    assert steps[["name", "step", "loss", "basis", "finished"]].values.tolist() == [
        ["epoch", number, loss, "measured", True] for number, loss in enumerate([0.1, 0.025, 0.05])
    ]
    assert list(steps.mean_watts) == pytest.approx([100, 400, 200], rel=0.1)
    before_s = steps.start_s[0]
    after_s = m.duration_s - before_s - steps.duration_s.sum()
    outside = 100 * before_s + 200 * after_s
    assert steps.joules.sum() + outside == pytest.approx(m.job_share.joules, rel=0.02)
    assert list(steps.mean_watts) == pytest.approx(list(steps.joules / steps.duration_s))
    assert list(steps.start_s[1:]) == pytest.approx(list((steps.start_s + steps.duration_s)[:-1]))
    assert module.load(m.folder).steps.equals(steps)


def test_the_steps_of_an_estimate_add_up_and_have_a_range(module):
    turns = module.steps(range(3))
    with module.measure() as m:
        for _ in turns:
            sum(range(5_000_000))
    steps = m.steps
    assert steps.joules.sum() == pytest.approx(m.job_share.joules, rel=0.1)
    assert set(steps.basis) == {"estimated"}
    assert ((steps.low_joules < steps.joules) & (steps.joules < steps.high_joules)).all()


def test_without_a_sensor_a_step_has_no_energy(module):
    with module.measure(estimate=False) as m, module.step():
        time.sleep(0.05)
    (row,) = m.steps.itertuples()
    assert (math.isnan(row.joules), row.basis, row.duration_s >= 0.05) == (
        True,
        "unavailable",
        True,
    )


def test_values_go_to_the_innermost_step(module):
    with module.measure() as m:
        for epoch in module.steps(range(2), "epoch"):
            for batch in module.steps(range(9), "batch"):
                module.log({"size/MB": numpy.int64(batch)})
                if batch == 1:
                    break
            with module.step("check", joules="mine"):
                module.log(loss=math.nan, shape=numpy.zeros(2))
            module.log(loss=5)
            module.log(loss=epoch)
    steps = m.steps.set_index(["name", "step"]).sort_index()
    assert list(steps.loc["batch", "size/MB"]) == [0, 1, 0, 1]
    assert list(steps.loc["epoch", "loss"]) == [0, 1]
    assert list(steps.loc[("check", 1), ["logged_joules", "shape"]]) == ["mine", "[0. 0.]"]
    assert steps.finished.all()


def test_tasks_log_to_their_own_steps(module):
    async def task(name):
        with module.step(name):
            await asyncio.sleep(0)
            module.log(owner=name)

    async def both():
        await asyncio.gather(task("a"), task("b"))

    with module.measure() as m:
        asyncio.run(both())
    assert list(m.steps.name) == list(m.steps.owner) == ["a", "b"]


def test_a_round_has_its_own_steps_and_the_run_has_all(module):
    rounds = []
    with module.Sampler(on_result=rounds.append) as sampler:
        for count in (2, 0, 3):
            sampler.start()
            list(module.steps(range(count)))
            sampler.stop()
            list(module.steps(range(7)))
    assert [list(each.steps.step) for each in rounds] == [[0, 1], [], [0, 1, 2]]
    assert list(module.load(sampler.folder).steps.step) == [0, 1, 2, 3, 4]


def test_a_step_that_outlasts_its_round_lacks_the_next_one(module):
    with module.Sampler() as sampler:
        sampler.start()
        with module.step():
            first = sampler.stop()
            sampler.start()
            sum(range(5_000_000))
            sampler.stop()
    assert first.steps.duration_s[0] <= first.duration_s


def test_a_step_that_one_node_missed_has_joules_but_no_power(jobwatt, module):
    def rank(number):
        variables = f"JOBWATT_RUN_ID=two PMI_SIZE=2 PMI_RANK={number} JOBWATT_NODE_NAME=n{number}"
        return ["env", *variables.split(), BINARY, "run", "--"]

    work = "sum(range(9_000_000))"
    script(jobwatt, work, *rank(1)).communicate()
    script(jobwatt, f"with jobwatt.step(): {work}", *rank(0)).communicate()
    (row,) = module.load().steps.itertuples()
    assert row.missing_s == pytest.approx(row.duration_s)
    assert row.joules > 0
    assert math.isnan(row.mean_watts)


def test_a_step_can_be_named_by_keyword(module):
    with module.measure() as m, module.step(name="validation"):
        pass
    assert list(m.steps.name) == ["validation"]


def test_values_for_a_step_that_is_older_than_the_run_give_a_warning(module):
    with module.step(), module.measure(), pytest.warns(RuntimeWarning, match="began in the run"):
        module.log(loss=1)


def test_a_child_that_closes_its_descriptors_keeps_its_own_files_clean(jobwatt, module):
    code = """
        with jobwatt.step():
            if os.fork() == 0:
                os.closerange(3, 100)
                files = [open("own", "a") for _ in range(20)]
                jobwatt.log(loss=1)
                os._exit(0)
            os.wait()
    """
    script(jobwatt, code, BINARY, "run", "--").communicate()
    assert (jobwatt.folder / "own").read_text() == ""
    assert list(module.load().steps.loss) == [1]


def test_outside_a_run_nothing_is_read_or_kept(jobwatt, module):
    reads = []

    class Tensor:
        def item(self):
            reads.append(self)

    for _ in module.steps(range(2)):
        module.log(loss=Tensor())
    module.log(loss=1)
    assert (reads, jobwatt.runs.exists()) == ([], False)


@pytest.mark.parametrize("wrapper", [(), (BINARY, "run", "--")], ids=["measure", "run"])
def test_steps_survive_a_kill(jobwatt, module, wrapper):
    code = """
        if not jobwatt.measured():
            block = jobwatt.measure()
            block.__enter__()
        for epoch in jobwatt.steps(range(9)):
            jobwatt.log(loss=epoch)
            sum(range(5_000_000))
            if epoch == 2:
                os.kill(os.getpid(), 9)
    """
    script(jobwatt, code, *wrapper).communicate()
    wait_until(lambda: not jobwatt.processes())
    run = module.load()
    (file,) = run.folder.glob("steps-*")
    with file.open("ab") as lines:
        lines.write(b'[]\n{"id": 7, "begin_ns": "soon"}\n\xff\n{"id": 2, "val')
    assert (list(run.steps.loss), list(run.steps.finished)) == ([0, 1, 2], [True, True, False])
    assert 0 < run.steps.joules.min() < run.steps.joules.sum() < run.job_share.joules + 1e-9


def test_a_program_that_the_block_starts_adds_its_steps(jobwatt, module):
    with module.measure() as m:
        assert script(jobwatt, "list(jobwatt.steps('abc'))").communicate() == ("", "")
    assert list(m.steps.step) == [0, 1, 2]


def test_mistakes_and_failures_are_named(module):
    with pytest.raises(TypeError, match="named by a text"):
        module.steps(range(3), 3)
    with module.measure(), pytest.warns(RuntimeWarning, match="in no step"):
        module.log(loss=1)
    with module.Sampler() as sampler:
        sampler.start()
        shutil.rmtree(sampler.folder)
        with pytest.warns(RuntimeWarning) as caught:
            assert list(module.steps(range(3))) == [0, 1, 2]
        assert ["further steps are not stored" in str(each.message) for each in caught] == [True]
