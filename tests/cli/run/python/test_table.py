"""Tags and the table of runs, from Python."""

import sys

import pytest
from harness.sweep import import_runs


def test_the_table_is_a_data_frame(module, jobwatt):
    import_runs(
        jobwatt, [(10, 100, {"size": 64, "kind": "=a"}), (10, 300, {"size": 8, "kind": "b"})]
    )
    frame = module.table()
    assert list(frame["size"]) == [64, 8]
    assert list(frame["kind"]) == ["=a", "b"]
    assert list(frame["job_share_joules"]) == pytest.approx([1000, 3000])
    assert frame["started_at"].dt.year[0] == 2023
    assert list(module.table(jobwatt.runs, where={"size": 8}, columns=["kind"])["kind"]) == ["b"]
    assert list(module.table(where="share<2000", sort="-size", by="size")["runs"]) == [1]
    assert len(module.table(where={"size": [8.0, 64], "succeeded": True})) == 2
    assert list(module.table(where={"size": 1})["job_share_joules"]) == []
    with pytest.raises(module.Error, match='did you mean "size"'):
        module.table(by="sise")


def test_a_block_and_a_finished_run_are_tagged(module):
    with module.measure(tags={"size": 64, "list": "a=1,b=2", "commit": None}) as measured:
        module.tag({"top 1": 0.9}, loss=2)
    module.tag(outside=1)
    assert measured.tags == {"size": "64", "list": "a=1,b=2", "top 1": "0.9", "loss": "2"}
    run = module.load()
    run.tag(size=None, seen=True)
    assert (
        run.tags
        == module.load().tags
        == {"list": "a=1,b=2", "top 1": "0.9", "loss": "2", "seen": "True"}
    )
    with pytest.warns(RuntimeWarning, match="a name of 1 to 64 bytes"):
        module.tag({"a,b": 1})


@pytest.mark.usefixtures("module")
def test_a_wrapped_script_tags_its_run(jobwatt):
    report = jobwatt.measure(
        "--", sys.executable, "-c", "import jobwatt; jobwatt.tag(accuracy=0.93)"
    )
    assert report["tags"] == {"accuracy": "0.93"}
