"""Measure what code costs in energy, mark its regions and count its work.

Outside a measurement the markers do nothing, so they can stay in the code. `measure` and
`Sampler` need no launcher, and `load` reads any run.
"""

import importlib
from typing import TYPE_CHECKING

from jobwatt._markers import Counter, Region, Worker, measured, region

if TYPE_CHECKING:
    from jobwatt._command import Error
    from jobwatt._results import Device, Energy, Node, Round, Sample, Sensor
    from jobwatt._run import Run, load
    from jobwatt._sampler import Measurement, Sampler, measure, tag
    from jobwatt._table import table
else:

    def __getattr__(name: str) -> object:
        """Every rank of a job imports this package, mostly for the markers alone."""
        if name == "perun":
            return importlib.import_module(f"{__name__}.perun")
        if name in __all__:
            for part in ("_command", "_results", "_run", "_sampler", "_table"):
                module = importlib.import_module(f"{__name__}.{part}")
                if hasattr(module, name):
                    return getattr(module, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*globals(), *__all__]


__all__ = [
    "Counter",
    "Device",
    "Energy",
    "Error",
    "Measurement",
    "Node",
    "Region",
    "Round",
    "Run",
    "Sample",
    "Sampler",
    "Sensor",
    "Worker",
    "load",
    "measure",
    "measured",
    "region",
    "table",
    "tag",
]
