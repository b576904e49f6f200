"""The table of runs."""

from __future__ import annotations

import csv
import json
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from jobwatt._command import Setting, assignments, flags, output_of
from jobwatt._run import data_frame

if TYPE_CHECKING:
    import pandas


def table(
    folder: str | os.PathLike[str] | None = None,
    *,
    where: Mapping[str, object] | Sequence[str] = (),
    **options: Setting,
) -> pandas.DataFrame:
    """A row for each run in a folder, with the columns of ``jobwatt list --format csv``.

        jobwatt.table(where={"solver": "cg"}, by="size")

    `where` gives tags a value or a list of values, or holds conditions such as ``"time<60"``. The
    other keywords are the flags of ``jobwatt list``. A tag whose values are all numbers is a column
    of numbers.
    """
    if isinstance(where, Mapping):
        where = [
            condition
            for name, values in where.items()
            for value in (values if isinstance(values, (list, tuple, set)) else [values])
            for condition in assignments({name: value})
        ]
    conditions = [f"--where={each}" for each in ([where] if isinstance(where, str) else where)]
    place = [] if folder is None else ["--", os.fspath(folder)]

    def listed(kind: str) -> str:
        arguments = ("list", "--format", kind, *conditions, *flags(options), *place)
        return b"".join(output_of(*arguments)).decode(errors="replace")

    records = json.loads(listed("records"))
    columns = list(records[0]) if records else next(csv.reader([listed("csv")]))
    frame = data_frame([list(record.values()) for record in records], columns)
    if "started_at" in frame:
        import pandas

        frame["started_at"] = pandas.to_datetime(frame["started_at"], utc=True)
    return frame
