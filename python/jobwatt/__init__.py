"""Measure what code costs in energy, mark its regions and count its work.

Outside a measurement the markers do nothing, so they can stay in the code. `measure` and
`Sampler` need no launcher, and `load` reads any run.
"""

import importlib
import sys
from typing import TYPE_CHECKING

from jobwatt._ancestors import follow_ancestors as _follow_ancestors
from jobwatt._markers import Counter, Region, Worker, measured, region

if TYPE_CHECKING:
    from jobwatt._command import Error
    from jobwatt._measure import Measurement, measure
    from jobwatt._open_runs import tag
    from jobwatt._results import (
        CounterResult,
        Device,
        Energy,
        Node,
        RegionResult,
        Round,
        Sample,
        Sensor,
    )
    from jobwatt._run import Run, load
    from jobwatt._sampler import Sampler
    from jobwatt._steps import log, step, steps
    from jobwatt._table import table
else:
    _PARTS = {
        "_command": "Error",
        "_measure": "Measurement measure",
        "_open_runs": "tag",
        "_results": "CounterResult Device Energy Node RegionResult Round Sample Sensor",
        "_run": "Run load",
        "_sampler": "Sampler",
        "_steps": "log step steps",
        "_table": "table",
    }

    def __getattr__(name: str) -> object:
        """Every rank of a job imports this package, mostly for the markers alone."""
        if name == "perun":
            return importlib.import_module(f"{__name__}.perun")
        for part, names in _PARTS.items():
            if name in names.split():
                globals()[name] = getattr(importlib.import_module(f"{__name__}.{part}"), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


def load_ipython_extension(shell: object) -> None:
    """Add ``%%jobwatt``, for ``%load_ext jobwatt``. Importing this package does that too."""
    importlib.import_module(f"{__name__}._magic").register(shell)


_follow_ancestors()
if _shell := getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)():
    load_ipython_extension(_shell)


__all__ = [
    "Counter",
    "CounterResult",
    "Device",
    "Energy",
    "Error",
    "Measurement",
    "Node",
    "Region",
    "RegionResult",
    "Round",
    "Run",
    "Sample",
    "Sampler",
    "Sensor",
    "Worker",
    "load",
    "log",
    "measure",
    "measured",
    "region",
    "step",
    "steps",
    "table",
    "tag",
]
