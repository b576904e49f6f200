"""Makes an installation independent of the conda environment whose Python runs this script.

Usage: bundle.py PREFIX INSTALLED_FILE...

It copies the shared libraries that those files need, the data that the libraries need, and the
licences.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

ENVIRONMENT = Path(sys.prefix)
FONT = ENVIRONMENT / "fonts/DejaVuSans.ttf"
TERMINALS = re.compile(
    r"(alacritty|ansi|dumb|foot|ghostty|gnome|kitty|konsole|linux|putty|rxvt(-unicode)?|st|tmux|vte"
    r"|screen(\.xterm)?|vt100|vt102|wezterm|xterm)(-\d*color|-direct)?"
)
# As with glibc, manylinux leaves these to the system.
SYSTEM_LIBRARIES = {"libgcc_s.so.1", "libstdc++.so.6"}
# Packages whose code is in our programs, from headers or static libraries.
COMPILED_IN = {
    "cereal",
    "cli11",
    "eigen",
    "fmt",
    "libboost-headers",
    "libgcc",
    "libstdcxx",
    "nlohmann_json",
    "tomlplusplus",
    "xxhash",
}
# Packages whose licence is in another package of the same recipe.
LICENCE_PACKAGES = {"libfreetype6": "freetype"}
INDEX_TITLE = """\
This jobwatt holds code from the conda-forge packages below, and uPlot (MIT). Each folder here has
the licence of one. The recipe of a package at conda-forge names its source and has its patches.
You may replace a library in libexec/jobwatt/lib with your own build of it.
The Slurm plugin was compiled against Slurm's spank.h (GPL-2.0-or-later).

"""


def run_tool(name: str, *arguments: str | Path) -> str:
    return subprocess.check_output([ENVIRONMENT / "bin" / name, *arguments], text=True)


def is_program_or_library(file: Path) -> bool:
    if file.is_symlink():
        return False
    with file.open("rb") as opened:
        return opened.read(4) == b"\x7fELF"


def needed_by(file: Path) -> set[Path]:
    names = set(run_tool("patchelf", "--print-needed", file).split()) - SYSTEM_LIBRARIES
    return {library for name in names if (library := ENVIRONMENT / "lib" / name).exists()}


def all_needed_by(files: Iterable[Path]) -> set[Path]:
    found: set[Path] = set()
    while files := set().union(*map(needed_by, files)) - found:
        found |= files
    return found


def detach(file: Path, libraries: Path) -> None:
    """Strips a file, and makes it look for its libraries only relative to itself."""
    old = run_tool("patchelf", "--print-rpath", file).strip().split(":")
    folders = [folder for folder in old if folder.startswith("$ORIGIN")]
    if needed_by(file):
        folders = ["$ORIGIN/" + os.path.relpath(libraries, file.parent)]
    run_tool("strip", "--strip-unneeded", file)
    # RPATH, unlike RUNPATH, wins over the LD_LIBRARY_PATH of a cluster's modules.
    change = ["--force-rpath", "--set-rpath", ":".join(folders)] if folders else ["--remove-rpath"]
    run_tool("patchelf", *change, file)

    # conda writes the environment's path into libraries, for their settings and plugins. On another
    # machine anyone might own that path, so it becomes the root folder, at the same length.
    path = bytes(ENVIRONMENT)
    file.write_bytes(file.read_bytes().replace(path, b"/" * len(path)))


def copy_licence(package: dict[str, Any], folder: Path) -> None:
    unpacked = Path(package["extracted_package_dir"])
    for texts in (unpacked / "info/licenses", unpacked / "share/licenses"):
        if texts.is_dir():
            shutil.copytree(texts, folder, dirs_exist_ok=True)
            return
    if package["license"] != "blessing":  # SQLite is in the public domain
        sys.exit(
            f"bundle.py: {unpacked} has no licence. If conda's cache was cleaned, "
            f"remove {ENVIRONMENT} and try again"
        )


def write_licences(files: Iterable[Path], folder: Path) -> None:
    """Of the packages that these files came from, and of those that are compiled in."""
    paths = {str(file.resolve().relative_to(ENVIRONMENT.resolve())) for file in files}
    records = (json.loads(file.read_text()) for file in ENVIRONMENT.glob("conda-meta/*.json"))
    packages = {record["name"]: record for record in records}
    owners = {name for name, package in packages.items() if paths & set(package["files"])}
    index = INDEX_TITLE
    for name in sorted(owners | COMPILED_IN):
        copy_licence(packages[LICENCE_PACKAGES.get(name, name)], folder / name)
        index += "{name} {version} {build}: {license}\n".format_map(packages[name])
    (folder / "README").write_text(index)


def copy_terminfo(folder: Path) -> None:
    """conda-forge's ncurses looks for 78/xterm, where distributions have x/xterm."""
    for file in ENVIRONMENT.glob("share/terminfo/*/*"):
        if TERMINALS.fullmatch(file.name):
            (folder / file.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, folder / file.parent.name / file.name)


def bundle(prefix: Path, installed: list[Path]) -> None:
    ours = [file for file in installed if is_program_or_library(file)]
    needed = all_needed_by(ours)
    libraries = prefix / "libexec/jobwatt/lib"
    # Not written over, since a running job may have the old ones mapped.
    shutil.rmtree(libraries, ignore_errors=True)
    libraries.mkdir(parents=True)
    copies = [Path(shutil.copyfile(library, libraries / library.name)) for library in needed]
    for file in ours + copies:
        detach(file, libraries)

    fonts = prefix / "share/jobwatt/fonts"
    fonts.mkdir(parents=True, exist_ok=True)
    for file in (FONT, Path(__file__).with_name("fonts.conf")):
        shutil.copyfile(file, fonts / file.name)
    copy_terminfo(prefix / "share/jobwatt/terminfo")
    write_licences([*needed, FONT], prefix / "share/jobwatt/licenses")


if __name__ == "__main__":
    bundle(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]])
