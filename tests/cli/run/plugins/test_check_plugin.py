"""`jobwatt site check-plugin`, and the Python module by itself."""

import importlib
import shutil

import pytest
from harness.hardware import write
from harness.plugins import script
from harness.tool import ROOT

GOOD = 'echo 1 >"$out"'


def test_the_examples_pass_and_no_declared_output_is_written(unprivileged):
    examples = shutil.copytree(ROOT / "examples/plugins", unprivileged.folder / "examples")
    said = unprivileged.run("site", "check-plugin", "--rur-conf", examples / "rur.conf").stdout
    assert said.count("  ok ") == 7
    assert "plugin: switches ['context_switches', " in said
    assert "plugin: vmstat ['pgfault', " in said
    assert f"a site would not run vmstat_post.py, because {unprivileged.folder} belongs to" in said
    assert not (unprivileged.folder / "rur.log").exists()
    flags = ["--as-site", examples / "switches_stage.sh"]
    assert (
        "is not run, because" in unprivileged.run("site", "check-plugin", *flags, status=1).stdout
    )


@pytest.mark.parametrize(
    ("stage", "post", "explanation"),
    [
        ("echo 1", GOOD, "--outputfile names instead of printing"),
        ('echo 1 >"${out%.*}"', GOOD, 'whose name holds "disk" and ".APID"'),
        ("echo what is $1; exit 2", GOOD, "it must accept --apid=, --timeout=, --pre or --post"),
        (GOOD, "true", "post-processing left no file"),
        (GOOD, ': >"$out"', "its summary is empty"),
    ],
)
def test_mistakes_are_explained(jobwatt, stage, post, explanation):
    programs = (
        script(jobwatt.folder / "disk_stage.sh", stage),
        script(jobwatt.folder / "post", post),
    )
    said = jobwatt("site", "check-plugin", *programs, status=1).stdout
    assert said.count("WRONG") == 1
    assert explanation in said


def test_python_2_is_recognised(jobwatt, conf):
    conf.enable("old", stage=write(jobwatt.folder / "old", "#!/usr/bin/python2\nprint 'x'"))
    said = jobwatt("site", "check-plugin", "old", status=1).stdout
    assert "line 2" in said
    assert "if it is Python 2" in said
    assert '"new" is neither' in jobwatt("site", "check-plugin", "new", status=2).stderr


def test_a_site_gives_plugins_nothing_of_the_callers(jobwatt, as_root):
    stage = script(jobwatt.folder / "env_stage", 'echo "$PWD,$SECRET,$HOME,$arg" >"$out"')
    output = script(jobwatt.folder / "copy", f'cp "$in" {jobwatt.folder}/got')
    flags = ["--as-site", stage, "--output", output, "--arg", "a"]
    jobwatt("site", "check-plugin", *flags, env={"SECRET": "x"})
    assert (jobwatt.folder / "got").read_text() == "/,,,a\n" * 2


def test_post_compute_reads_every_known_form(tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "python")
    module = importlib.import_module("rur_plugins")
    lines = [
        "n1 reads 1 heat 1.5",
        "reads=2, heat: 2.5",
        "['reads', 4]",
        '{"reads": 8, "on": true}',
        "",
        "reads nan",
    ]
    nodes = module.PostCompute()
    nodes.process_file(write(tmp_path / "gathered", "\n".join(lines)))
    entries = [("reads", "sum"), ("reads", "max"), ("heat", "mean"), ("absent", "sum")]
    assert str(nodes.present_entries(entries)) == "['reads', 15, 'reads', 8, 'heat', 2.0]"
    assert "no node has staged a number for 'absent'" in capsys.readouterr().err
    assert module.rur_plugin_args(["--apid", "7", "--pre"]) == ("7", "", "", 0, 1, 0, "")
