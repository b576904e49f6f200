"""Finds and starts the jobwatt executable, which does all the measuring and analysis."""

from __future__ import annotations

import contextlib
import csv
import functools
import itertools
import json
import os
import signal
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Union

Setting = Union[str, float, bool, Sequence[str], Mapping[str, object], "os.PathLike[str]", None]


class Error(Exception):
    """jobwatt could not do what was asked. The message says why."""


def _candidates() -> Iterator[Path]:
    site = Path(__file__).absolute().parents[1]
    # importlib.metadata takes longer to import than a whole measurement.
    for record in site.glob("jobwatt-*.dist-info/RECORD"):
        with record.open(encoding="utf-8", newline="") as lines:
            yield from (
                site / row[0] for row in csv.reader(lines) if row and row[0].endswith("/jobwatt")
            )
    yield site / "bin/jobwatt"  # pip install --target
    yield site.parent / "bin/jobwatt"  # a build folder
    yield site.parent.parent.parent / "bin/jobwatt"  # cmake --install


@functools.cache
def executable() -> str:
    """The one that came with this package, even if its environment is not activated."""
    on_path = (Path(folder, "jobwatt") for folder in os.get_exec_path())
    paths = itertools.chain(_candidates(), on_path)
    # In this order, since is_file raises in a folder of the PATH that we may not enter.
    found = next((str(path) for path in paths if os.access(path, os.X_OK) and path.is_file()), None)
    if found is None:
        raise Error("the jobwatt command is neither installed with this package nor on the PATH")
    return found


def assignments(values: Mapping[str, object]) -> list[str]:
    """NAME=VALUE for each. None becomes the empty value, which removes a tag."""
    words = [f"{name}={'' if value is None else value}" for name, value in values.items()]
    if any("=" in name for name in values) or any("\n" in word for word in words):
        raise Error("a tag cannot have a line break, nor its name an equals sign")
    return words


def flags(settings: Mapping[str, Setting]) -> list[str]:
    """``exclude_sources=["a", "b"]`` becomes ``--exclude-sources a,b``."""
    words = []
    for key, value in settings.items():
        name = key.replace("_", "-")
        if name in ("tag", "tags") and isinstance(value, (Mapping, list, tuple)):
            tags = assignments(value) if isinstance(value, Mapping) else value
            words += [f"--tag={each}" for each in tags]
        elif isinstance(value, bool) and name.startswith("no-"):
            words.append(f"--{name}" if value else f"--{name.removeprefix('no-')}")
        elif isinstance(value, bool):
            words.append(f"--{name}" if value else f"--no-{name}")
        elif isinstance(value, (list, tuple)):
            words += [f"--{name}", ",".join(value)]
        elif value is not None:
            words += [
                f"--{name}",
                str(os.fspath(value) if isinstance(value, os.PathLike) else value),
            ]
    return words


def message_in(line: bytes) -> str | None:
    """What a line says, if it is one of jobwatt's messages."""
    if line.startswith(b"jobwatt: "):
        return line.decode(errors="replace").strip().removeprefix("jobwatt: ")
    if not line.startswith(b'{"error":') or not line.endswith(b"\n"):
        return None
    error = json.loads(line)["error"]
    if error["code"] == "unknown-flag":
        given, meant = (error[key].lstrip("-").replace("-", "_") for key in ("given", "meant"))
        return f"there is no keyword {given} here" + (f"; did you mean {meant}?" if meant else "")
    return str(error["message"])


def answers_in(lines: Iterable[bytes], on_message: Callable[[str], object]) -> Iterator[Any]:
    """Each line of JSON. Whatever else is printed goes to `on_message`."""
    for line in lines:
        if (message := message_in(line)) or not line.startswith(b"{"):
            on_message(message or line.decode(errors="replace").strip())
        elif line.endswith(b"\n"):
            yield json.loads(line)


def _spawn(command: list[str], redirections: list[tuple[int, int]]) -> int:
    actions = [(os.POSIX_SPAWN_DUP2, *pair) for pair in redirections]
    try:
        return os.posix_spawn(command[0], command, os.environ, file_actions=actions, setsid=True)
    except NotImplementedError:  # in a Python that was built for an old C library, as conda's is
        return os.posix_spawn(command[0], command, os.environ, file_actions=actions, setpgroup=0)


class Child:
    """A running jobwatt, whose messages come among its output.

    It is spawned, since a fork is unsafe with MPI, CUDA or threads, and slow with much memory. It
    has a process group of its own, so that Ctrl-C and a notebook's interrupt reach only Python.
    """

    def __init__(self, arguments: Sequence[str]) -> None:
        program = executable()
        its_input, our_input = os.pipe()
        our_output, its_output = os.pipe()
        self.input = os.fdopen(our_input, "wb", buffering=0)
        # Not a buffered file: its lock would stay taken in a child that the program forks.
        self._output = os.fdopen(our_output, "rb", buffering=0)
        redirections = [(its_input, 0), (its_output, 1), (its_output, 2)]
        try:
            self._pid = _spawn([program, "--json-errors", *arguments], redirections)
        except OSError as error:
            self.input.close()
            self._output.close()
            raise Error(f"cannot start {program}: {error.strerror}") from error
        finally:
            os.close(its_input)
            os.close(its_output)

    def lines(self) -> Iterator[bytes]:
        """Until it closes its output. The last may lack its line feed."""
        pieces: list[bytes] = []
        with self._output:
            while chunk := self._output.read(1 << 16):
                *ends, rest = chunk.split(b"\n")
                for end in ends:
                    yield b"".join([*pieces, end, b"\n"])
                    pieces.clear()
                pieces.append(rest)
        if any(pieces):
            yield b"".join(pieces)

    def give(self, data: bytes) -> None:
        """All of its input."""
        with self.input, contextlib.suppress(BrokenPipeError):  # its output says why it ended
            rest = memoryview(data)
            while rest:
                rest = rest[self.input.write(rest) :]

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.kill(self._pid, signal.SIGKILL)

    def wait(self) -> int:
        """Its exit status, or 0 if the program ignores SIGCHLD or reaps every child itself."""
        self.input.close()
        try:
            return os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        except ChildProcessError:
            return 0


def output_of(*arguments: str, given: bytes = b"") -> list[bytes]:
    """The lines that a command prints, once it has read what is `given`."""
    child = Child(arguments)
    try:
        child.give(given)
        lines = list(child.lines())
    except BaseException:
        child.kill()
        raise
    finally:
        status = child.wait()
    messages = [message for line in lines if (message := message_in(line))]
    output = [line for line in lines if message_in(line) is None]
    if status != 0 or (messages and not output):
        raise Error("; ".join(messages) or f"jobwatt {arguments[0]} ended with status {status}")
    return output
