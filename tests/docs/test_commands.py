"""The manual's commands work as they stand.

Those after a prompt in a `console` block are run. Those in an `sh` block need a cluster, root or a
terminal, so only their flags are checked here.
"""

import functools
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness.hardware import write
from harness.manual import PAGES, code_blocks, file_name, name_of, prompted_commands
from harness.tool import BINARY, BUILD, ROOT


def script_of(page):
    """What a reader types who follows the page."""
    lines = []
    for block in code_blocks(page):
        if name := file_name(block):
            mode = "755" if block.content.startswith("#!") else "644"
            lines.append(
                f"printf %s {shlex.quote(block.content)} | install -D -m {mode} /dev/stdin {name}"
            )
        elif block.info == "console":
            assert block.content.startswith("$ "), f"{name_of(page)}: a console block has no prompt"
            for command in prompted_commands(block):
                lines += [f"echo {shlex.quote('$ ' + command)} >&2", command]
    return "\n".join(lines)


def has_commands(page):
    return any(block.info == "console" for block in code_blocks(page))


@pytest.mark.parametrize("page", [page for page in PAGES if has_commands(page)], ids=name_of)
def test_commands_succeed(jobwatt, page, tmp_path_factory):
    for sample in re.findall(r"/usr/share/\S+", script_of(page)):
        if not Path(sample).exists():
            pytest.skip(f"there is no {sample}")
    shutil.copytree(ROOT / "examples", jobwatt.folder / "examples")
    library = tmp_path_factory.mktemp("pkgconfig")
    write(
        library / "jobwatt.pc",
        f"""fortran_module={ROOT}/include/jobwatt/jobwatt.f90
Name: jobwatt
Description: The library of the build under test
Version: 0
Cflags: -I{ROOT}/include
Libs: -L{BUILD}/lib -Wl,-rpath,{BUILD}/lib -ljobwatt
""",
    )
    environment = {
        "PATH": f"{BINARY.parent}:{Path(sys.executable).parent}:{jobwatt.env['PATH']}",
        "PYTHONPATH": str(BUILD / "python"),
        "PYTEST_PLUGINS": "jobwatt.pytest_plugin",  # an installation has an entry point for it
        "PKG_CONFIG_PATH": str(library),
    }
    # The output goes to a file, since a command in the background would hold a pipe open.
    log = library / "log"
    done = jobwatt.shell(f"exec >{log} 2>&1\nset -e\n{script_of(page)}", env=environment)
    assert done.returncode == 0, log.read_text()[-4000:]


@functools.cache
def help_of(*command):
    done = subprocess.run([BINARY, *command, "--help"], capture_output=True, text=True)
    return done.stdout if done.returncode == 0 else None


def unknown_words(text):
    """The commands and flags that `text` gives to jobwatt, and jobwatt does not have."""
    text = re.sub(r"(^|\s)#.*", "", text.replace("\\\n", " "))
    for arguments in re.findall(r"(?:^|[\s(])jobwatt +([a-z][^|;&\n)]*)", text, re.M):
        words = arguments.partition(" -- ")[0].split()
        has_subcommand = f"jobwatt {' '.join(words[:2])} " in (help_of(*words[:2]) or "")
        usage = help_of(*words[: 1 + has_subcommand])
        if usage is None:
            yield words[0]
        elif words[0] not in ("perun", "ear"):  # they take other tools' flags
            flags = [word.partition("=")[0] for word in words if word.startswith("--")]
            yield from (flag for flag in flags if not re.search(rf"{flag}(?![\w-])", usage))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_flags_of_commands_that_are_not_run(page):
    for block in code_blocks(page):
        if block.info.split()[:1] == ["sh"]:
            assert list(unknown_words(block.content)) == [], block.content


def test_a_wrong_command_or_flag_is_found():
    script = "srun jobwatt run --round 3 --quiet -- app --own\njobwatt acct add --no\njobwatt walk"
    assert list(unknown_words(script)) == ["--round", "--no", "walk"]
