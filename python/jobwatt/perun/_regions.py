"""libjobwatt's regions: through jobwatt's extension if this Python has it, or else ctypes."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

_SONAME = "libjobwatt.so.0"

try:
    from jobwatt import region as _compiled_region

    _IS_COMPILED = True
except ImportError:
    _IS_COMPILED = False


@functools.cache
def _library() -> Any:
    import ctypes
    from pathlib import Path

    if _IS_COMPILED:
        return ctypes.PyDLL(_SONAME)  # the one that is loaded
    prefix = Path(__file__).absolute().parents[4]  # of share/jobwatt/python/perun
    folders = ("lib*", "lib/*", "lib*/python*/site-packages/jobwatt/lib")
    found = (path for folder in folders for path in prefix.glob(f"{folder}/{_SONAME}"))
    return ctypes.PyDLL(str(next(found, _SONAME)))


class _Region:
    def __init__(self, name: str) -> None:
        # A handle is a struct of one integer, and is passed as that integer would be.
        self._handle = _library().jobwatt_region_get(name.encode(errors="replace"))
        self._begin = _library().jobwatt_region_begin
        self._end = _library().jobwatt_region_end

    def __enter__(self) -> None:
        self._begin(self._handle)

    def __exit__(self, *exception: object) -> None:
        self._end(self._handle)


def region(name: str) -> contextlib.AbstractContextManager[object, None]:
    return _compiled_region(name) if _IS_COMPILED else _Region(name)


@contextlib.contextmanager
def unmarked() -> Iterator[None]:
    """For a warm-up: no marker of this process, or of one that it starts, is recorded."""
    import ctypes
    import os

    is_active = ctypes.c_int.in_dll(_library(), "jobwatt_active")
    was_active, is_active.value = is_active.value, 0
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if "JOBWATT_MARKERS" in name}
    try:
        yield
    finally:
        os.environ.update(hidden)
        is_active.value = was_active
