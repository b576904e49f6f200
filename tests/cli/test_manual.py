import re
import subprocess

import pytest
from harness.tool import ROOT, WARNING_CODES


def commands(jobwatt):
    return re.findall(r"^  (\w\S*(?: \S+)?)  ", jobwatt("--help").stdout, re.M)


def test_commands_are_grouped_by_task_with_a_line_each(jobwatt):
    jobwatt.shell("jobwatt --help > help")
    text = (jobwatt.folder / "help").read_text()
    assert text == jobwatt("--help").stdout, "a summary takes more than one line"
    groups = dict(re.findall(r"^(\w.*):\n((?:  .*\n)+)", text, re.M))
    assert groups["Measure a job"].startswith("  run ")
    assert "  tune " in groups["Use less energy"]
    assert "Hidden" not in groups


def test_help_opens_with_an_example_and_fits_80_columns(jobwatt):
    for command in ["", *commands(jobwatt), "perun monitor", "perun export"]:
        jobwatt.shell(f"jobwatt {command} --help > help")
        text = (jobwatt.folder / "help").read_text()
        assert max(map(len, text.splitlines())) <= 80, text
        example = re.match(r".+\n\nExamples?:\n((?:  .*\n)+)\nUsage: ", text)
        assert example, text
        assert f"jobwatt {command}" in example[1]


def test_common_options_come_first(jobwatt):
    text = jobwatt("run", "--help").stdout
    assert re.findall(r"^(\w+ options):", text, re.M) == ["Common options", "Other options"]
    flags = re.findall(r"^  (--[\w-]+)", text, re.M)
    assert flags[:4] == ["--name", "--tag", "--rounds", "--profile"]
    assert len(flags) == len(set(flags))


@pytest.mark.parametrize("name", ["commands", "settings", "warnings"])
def test_the_generated_pages_are_current(jobwatt, name):
    jobwatt.shell(f"jobwatt help --format {name} > page")
    page = f"docs/reference/{name}.md"
    assert (ROOT / page).read_text() == (jobwatt.folder / "page").read_text(), (
        f"run: jobwatt help --format {name} > {page}"
    )


def test_every_warning_says_what_happened_what_that_means_and_what_to_do(jobwatt):
    page = jobwatt("help", "--format", "warnings").stdout
    rows = re.findall(r"^\| `(\S+)` \| \S.*\. \| \S.*\. \| \S.*\. \|$", page, re.M)
    assert set(rows) == WARNING_CODES, "see src/views/report/warning_help.cpp"


def test_every_command_is_in_the_man_page(jobwatt):
    page = subprocess.run(
        ["groff", "-man", "-Tutf8", "-ww", "-P-cbou"],
        input=jobwatt("help", "--format", "man").stdout,
        capture_output=True,
        text=True,
    )
    assert page.stderr == ""
    assert {"run", "export", "acct add"} <= set(commands(jobwatt))
    for command in commands(jobwatt):
        assert f"jobwatt {command} [OPTIONS]" in page.stdout
    assert "--warmup-rounds" in page.stdout


# Each calls the completion as its shell would, and prints what it offers for the last word.
DRIVERS = {
    "bash": """source ./script; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _jobwatt jobwatt "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}" """,
    "zsh": """compadd() { shift; echo ${(M)@:#$words[CURRENT]*} }; _files() { }; _normal() { }
        words=("$@"); CURRENT=$#; () { source ./script }""",
}


@pytest.mark.parametrize("shell", DRIVERS)
def test_completion(jobwatt, shell):
    (jobwatt.folder / "script").write_text(jobwatt("help", "--format", shell).stdout)

    def offers(line):
        command = [shell, "-c", DRIVERS[shell], "-", "jobwatt", *line.split(" ")]
        return subprocess.check_output(command, cwd=jobwatt.folder, text=True).split()

    assert offers("rep") == ["report"]
    assert offers("acct fl") == ["flush"]
    assert offers("run --quiet --warm") == ["--warmup-rounds"]
    assert offers("report --format m") == ["markdown"]
    assert offers("report some") == offers("run -- ./app --warm") == []
