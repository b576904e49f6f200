"""What ``jobwatt perun monitor`` starts Python with."""

from __future__ import annotations

import functools
import json
import os
import sys
import types
from collections.abc import Sequence

from ._rounds import Rounds
from ._session import Session, exit_status


def _execute(path: str, module: types.ModuleType) -> None:
    module.__file__ = os.path.abspath(path)
    with open(path, "rb") as file:
        code = compile(file.read(), module.__file__, "exec", dont_inherit=True)
    exec(code, vars(module))


def _show(error: BaseException) -> None:
    """As the interpreter would, without our own frames."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__package__") == __package__:
        frames = frames.tb_next
    sys.excepthook(type(error), error.with_traceback(frames), frames)


def _load_callbacks(files: Sequence[str]) -> None:
    for path in files:
        try:
            _execute(path, types.ModuleType("perun_callbacks"))
        except Exception as error:
            print(f"jobwatt: {path} failed, and the application runs without it:", file=sys.stderr)
            _show(error)


def _run_script(arguments: Sequence[str], folder: str) -> None:
    os.chdir(folder)
    sys.argv = list(arguments)
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    try:
        _execute(arguments[0], module)
    except SystemExit as ending:
        if exit_status(ending) != 0:
            raise


def main() -> None:
    """The arguments: our folder, a socket, files of callbacks, "--", the script and its own."""
    descriptor = int(sys.argv[2])
    os.set_inheritable(descriptor, False)
    separator = sys.argv.index("--")
    files, arguments = sys.argv[3:separator], sys.argv[separator + 1 :]
    answers = map(json.loads, os.fdopen(descriptor, "rb", closefd=False))
    rounds = Rounds(functools.partial(os.write, descriptor), answers)
    session = Session(rounds, rounds.greeting(), holds_markers=True)
    sys.path[0] = os.path.dirname(os.path.realpath(arguments[0]))
    _load_callbacks(files)
    try:
        session.run(functools.partial(_run_script, arguments, os.getcwd()))
    except Exception as error:
        _show(error)
        sys.exit(1)


def listen() -> None:
    """Beside a program. The arguments: our folder, jobwatt, the recording, files of callbacks."""
    import subprocess

    from ._live import feed_command, pass_on

    _load_callbacks(sys.argv[4:])
    command = feed_command(sys.argv[2], sys.argv[3], 0)
    with subprocess.Popen(command, stdout=subprocess.PIPE) as feed:
        pass_on(feed.stdout or [])
