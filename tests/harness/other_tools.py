"""Installs large programs of other projects, each in a folder of its own."""

import subprocess

from harness.tool import ROOT

TOOLS = ROOT / "build/other-tools"


def installed(name, *commands):
    """The folder that these commands fill. It is kept until they change."""
    folder = TOOLS / name
    commands = [[word.format(folder) for word in command] for command in commands]
    stamp = folder / "installed-by"
    if not stamp.exists() or stamp.read_text() != str(commands):
        for command in commands:
            subprocess.run(command, check=True)
        stamp.write_text(str(commands))
    return folder


def from_conda_forge(*packages):
    channel = ["--override-channels", "--channel", "conda-forge"]
    return ["micromamba", "create", "--quiet", "--yes", *channel, "--prefix", "{}", *packages]


def from_pypi(packages):
    return ["{}/bin/python", "-m", "pip", "install", "--quiet", "--no-compile", *packages.split()]
