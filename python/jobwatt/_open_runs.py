"""The runs that this process is part of now."""

from __future__ import annotations

import functools
import os
import warnings
from collections.abc import Mapping
from pathlib import Path

from jobwatt._ancestors import WAS_MEASURED
from jobwatt._command import Error, assignments, output_of
from jobwatt._markers import _ancestors_runs

#: The runs of this process's samplers that are in a round.
measuring: list[Path] = []
os.register_at_fork(after_in_child=measuring.clear)


def _in_rounds() -> list[Path]:
    return [*measuring, *map(Path, _ancestors_runs())]


@functools.cache
def _around_the_process() -> list[Path]:
    """That of ``jobwatt run`` or ``jobwatt start``, if there is one."""
    if not WAS_MEASURED and "JOBWATT_RUN" not in os.environ:
        return []
    try:
        return [Path(os.fsdecode(line)) for line in output_of("series", "--current")]
    except Error as error:
        warnings.warn(f"jobwatt: no step is stored: {error}", RuntimeWarning, stacklevel=2)
        return []


def open_runs() -> set[Path]:
    return {*_in_rounds(), *_around_the_process()}


def tag(tags: Mapping[str, object] | None = None, /, **more: object) -> None:
    """Label the run that is going on, as in ``jobwatt.tag(accuracy=0.93)``.

    That is the run of ``jobwatt run`` or ``jobwatt start``, and that of each open `measure`
    block. Outside a run it does nothing. A tag that cannot be stored gives a warning.
    """
    places = [["--run", str(folder)] for folder in _in_rounds()]
    for place in [*places, ["--quiet"]]:
        try:
            output_of("tag", *place, "--", *assignments({**(tags or {}), **more}))
        except Error as error:
            warnings.warn(f"jobwatt: {error}", RuntimeWarning, stacklevel=2)
            return
