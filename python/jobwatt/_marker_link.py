"""Gives this process's markers to a sampler that it has started itself."""

from __future__ import annotations

import contextlib
import os
import warnings
from collections.abc import Iterator

from jobwatt._markers import _attach, _detach, measured


@contextlib.contextmanager
def record_markers(variables: dict[str, str]) -> Iterator[bool]:
    """Yield whether the process has marked before."""
    # Programs that it starts can have only one sampler, and an outer measurement came first.
    added = {} if measured() or "JOBWATT_MARKERS" in os.environ else variables
    attached = _attach(variables["JOBWATT_MARKERS"])
    if attached is None:
        message = (
            "jobwatt: this measurement lacks the process's regions and counters; import jobwatt "
            "before the first marker, leave its descriptor open, and nest at most 16 measurements"
        )
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    os.environ.update(added)
    try:
        yield attached is not None and attached[1]
    finally:
        for name in added:
            os.environ.pop(name, None)
        if attached:
            _detach(attached[0])
