"""Passes samples to the live callbacks."""

from __future__ import annotations

import contextlib
import json
import socket
import subprocess
import sys
import threading
import traceback
from collections.abc import Iterable

from ._state import LiveCallback, state


def feed_command(program: str, recording: str, since_ns: int) -> list[str]:
    """It prints a line for each sample until its input ends."""
    return [program, "perun", "live", recording, str(since_ns)]


def pass_on(lines: Iterable[bytes]) -> None:
    """A callback that raises is not called again, and the application goes on."""
    callbacks: dict[str, LiveCallback | None] = {}
    for line in lines:
        sample = json.loads(line)
        for name, init in list(state.live_inits.items()):
            try:
                if name not in callbacks:
                    callbacks[name] = init()
                if callback := callbacks[name]:
                    callback(dict(sample))
            except BaseException:  # even SystemExit, which would end only this thread
                callbacks[name] = None
                problem = f"the live callback {name} failed, and is not called again"
                print(f"jobwatt: {problem}:\n{traceback.format_exc()}", end="", file=sys.stderr)


class Feed:
    """Calls the live callbacks on a thread of its own, until it is closed."""

    def __init__(self, command: list[str]) -> None:
        # Not a pipe, which a child that the application forks would keep open.
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                command, stdin=theirs.fileno(), stdout=theirs.fileno(), start_new_session=True
            )
        lines = self._socket.makefile("rb")
        self._thread = threading.Thread(target=pass_on, args=(lines,), name="perun", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Returns once the last sample has been passed on."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
        self._thread.join()
        self._process.wait()
        self._socket.close()
