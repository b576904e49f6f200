import re
import subprocess

import pytest


def commands(jobwatt):
    listed = jobwatt("--help").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    return [re.split(r"  +", line.strip())[0] for line in listed.splitlines()]


def test_every_command_has_an_example_and_is_in_the_man_page(jobwatt):
    page = subprocess.run(
        ["groff", "-man", "-Tutf8", "-ww", "-P-cbou"],
        input=jobwatt("help", "--format", "man").stdout,
        capture_output=True,
        text=True,
    )
    assert page.stderr == ""
    assert {"run", "export", "acct add"} <= set(commands(jobwatt))
    for command in commands(jobwatt):
        assert "jobwatt " in jobwatt(*command.split(), "--help").stdout.partition("Example")[2]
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
