"""Lets this process's markers count in the rounds that its ancestors measure, now or later."""

from __future__ import annotations

import os

from jobwatt._markers import JOBWATT_FIRST_KEPT_DESCRIPTOR, _after_fork, _follow, measured

#: Whether a sampler was listening when the process started, as under ``jobwatt run``.
WAS_MEASURED = measured()


def _parent_of(process: str) -> str:
    with open(f"/proc/{process}/stat", "rb") as stat:
        return stat.read().rpartition(b")")[2].split()[1].decode()


def _is_list_of_rounds(descriptor: str) -> bool:
    try:
        return os.readlink(descriptor).startswith("/memfd:jobwatt-rounds ")
    except FileNotFoundError:  # closed since the folder was read
        return False


def _follow_rounds_of(process: str) -> None:
    folder = f"/proc/{process}/fd"
    for number in os.listdir(folder):
        path = f"{folder}/{number}"
        if int(number) >= JOBWATT_FIRST_KEPT_DESCRIPTOR and _is_list_of_rounds(path):
            with open(path, "rb", buffering=0) as rounds:
                _follow(rounds.fileno())
            return


def follow_ancestors() -> None:
    os.register_at_fork(after_in_child=_after_fork)
    try:
        process = _parent_of("self")
        while os.stat(f"/proc/{process}").st_uid == os.geteuid():
            _follow_rounds_of(process)
            process = _parent_of(process)
    except OSError:  # above the first process, or one that we may not look at
        pass
