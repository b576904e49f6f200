"""Reads runs."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jobwatt._command import Setting, assignments, flags, output_of
from jobwatt._results import Summarised

if TYPE_CHECKING:
    import pandas


_USE_COLUMNS = ("cpu_s", "joules", "low_joules", "high_joules")


def _use(entry: dict[str, Any]) -> list[float | None]:
    return [entry["cpu_s"], *(entry["job_share"]["energy"][key] for key in _USE_COLUMNS[1:])]


def data_frame(rows: list[list[Any]], columns: list[str]) -> pandas.DataFrame:
    try:
        import pandas
    except ImportError as error:
        raise ImportError("jobwatt's tables are DataFrames: pip install pandas") from error
    return pandas.DataFrame(rows, columns=columns)


class Run(Summarised):
    """A run's summary as it was when loaded, and its series as they are when first asked for."""

    def __init__(self, folder: Path, summary: dict[str, Any]) -> None:
        self.folder = folder
        self._summary = summary
        self._flags: list[str] = []

    @property
    def summary(self) -> dict[str, Any]:
        return self._summary

    def _words(self) -> dict[str, Any]:
        printed = output_of("series", "--words", *self._flags, str(self.folder))
        words: dict[str, Any] = json.loads(b"".join(printed))
        return words

    def tag(self, tags: Mapping[str, object] | None = None, /, **more: object) -> None:
        """Label this run. Its recordings stay as they are, and None removes a tag."""
        output_of("tag", "--run", str(self.folder), "--", *assignments({**(tags or {}), **more}))
        listed = json.loads(b"".join(output_of("list", "--format", "json", str(self.folder))))
        self._summary["tags"] = listed[0]["tags"]

    @functools.cached_property
    def series(self) -> pandas.DataFrame:
        """A row for each reading of each sensor. `raw`, `value` and `rate` are as in `Sensor`."""
        labels = dict.fromkeys(("host", "source", "device", "quantity", "unit"), "category")
        lists = {"raw": ("raw", "Int64"), "value": ("values", "float"), "rate": ("rates", "float")}
        return self._table([], labels, lists)

    @functools.cached_property
    def counters(self) -> pandas.DataFrame:
        """A row for each change of one of the job's counters in one thread."""
        labels = dict.fromkeys(("host", "name"), "category")
        labels.update(dict.fromkeys(("round", "rank", "process", "thread"), "int64"))
        return self._table(["--counters"], labels, {"value": ("values", "float")})

    @property
    def programs(self) -> pandas.DataFrame:
        """A row for each program, with its part of the job's share."""
        rows = [[each["name"], each["processes"], *_use(each)] for each in self.summary["programs"]]
        return data_frame(rows, ["name", "processes", *_USE_COLUMNS])

    @property
    def functions(self) -> pandas.DataFrame:
        """A row for each function of a run with ``--profile``, alone and with what it calls."""
        rows = [
            [each["name"], each["library"], *_use(each["own"]), *_use(each["inclusive"])]
            for each in self.summary["functions"]
        ]
        columns = [f"{part}_{name}" for part in ("own", "inclusive") for name in _USE_COLUMNS]
        return data_frame(rows, ["name", "library", *columns])

    @property
    def activities(self) -> pandas.DataFrame:
        """A row for each of compute, mpi, spin and kernel in a run with ``--profile``."""
        rows = [[each["name"], *_use(each)] for each in self.summary["activities"]]
        return data_frame(rows, ["name", *_USE_COLUMNS])

    def _table(
        self, options: list[str], labels: dict[str, str], lists: dict[str, tuple[str, str]]
    ) -> pandas.DataFrame:
        """`labels` has each column's type, and `lists` also the key of the list that fills it."""
        try:
            import pandas
        except ImportError as error:
            raise ImportError("a run's series are DataFrames: pip install pandas") from error
        lines = [json.loads(line) for line in output_of("series", *options, str(self.folder))]
        counts = [len(line["times_s"]) for line in lines]

        def repeated(key: str, dtype: str) -> pandas.Series[Any]:
            once: pandas.Series[Any] = pandas.Series([line[key] for line in lines], dtype=dtype)
            return once.repeat(counts).reset_index(drop=True)

        def joined(key: str, dtype: str) -> pandas.Series[Any]:
            return pandas.Series([item for line in lines for item in line[key]], dtype=dtype)

        origins = repeated("origin_unix_ns", "int64")
        times_ns = origins + (joined("times_s", "float") * 1e9).round().astype("int64")
        return pandas.DataFrame(
            {
                "time": pandas.to_datetime(times_ns, unit="ns", utc=True),
                "time_s": (times_ns - origins.min()) / 1e9,
                **{name: repeated(name, dtype) for name, dtype in labels.items()},
                **{name: joined(key, dtype) for name, (key, dtype) in lists.items()},
            }
        )


def load(run: str | os.PathLike[str] | None = None, **settings: Setting) -> Run:
    """Read a run: a folder, an id or, as by default, the latest in a folder of runs.

    Keywords are the settings of ``jobwatt report``, such as ``out``, ``pue`` or ``price``.
    """
    place = [] if run is None else ["--", os.fspath(run)]
    where = flags({key: settings.get(key) for key in ("out", "config")})
    folder = os.fsdecode(b"".join(output_of("series", "--folder", *where, *place)))
    report = output_of("report", "--format", "json", *flags(settings), folder)
    loaded = Run(Path(folder), json.loads(b"".join(report)))
    loaded._flags = flags({key: value for key, value in settings.items() if key != "all"})
    return loaded
