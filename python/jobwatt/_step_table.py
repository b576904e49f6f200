"""Reads the steps that a run's processes have noted."""

from __future__ import annotations

import collections
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jobwatt._run import data_frame
from jobwatt._shares import Share, Span, shares_of

if TYPE_CHECKING:
    import pandas

#: The logged values come between these two, where a narrow screen still shows them.
_FIRST_COLUMNS = ["name", "step", "duration_s", "joules", "mean_watts"]
_LAST_COLUMNS = ["basis", "low_joules", "high_joules", "missing_s", "start_s", "finished", "pid"]
_REALS = ["duration_s", "joules", "mean_watts", "low_joules", "high_joules", "missing_s", "start_s"]


def _steps_in(path: Path) -> Iterator[dict[str, Any]]:
    """A line that is damaged, or cut short by a kill, is passed over."""
    steps: dict[int, dict[str, Any]] = collections.defaultdict(lambda: {"values": {}})
    with path.open("rb") as lines:
        for line in lines:
            try:
                entries = json.loads(line)
                step = steps[entries["id"]]
                step["values"].update(entries.pop("values", {}))
            except (ValueError, LookupError, TypeError):
                continue
            step.update(entries)
    kinds = {"name": str, "pid": int, "boot_id": str, "begin_ns": int, "end_ns": int}
    for step in steps.values():
        if all(isinstance({"end_ns": 0, **step}.get(key), kind) for key, kind in kinds.items()):
            yield step


def _column_for(name: str) -> str:
    return f"logged_{name}" if name in _FIRST_COLUMNS or name in _LAST_COLUMNS else name


def _row(step: dict[str, Any], share: Share) -> dict[str, Any]:
    figures = {**step, **share.energy, **share._asdict(), "mean_watts": share.mean_watts}
    figures["finished"] = "end_ns" in step
    logged = {_column_for(name): value for name, value in step["values"].items()}
    return {**logged, **{key: figures[key] for key in (*_FIRST_COLUMNS, *_LAST_COLUMNS)}}


def _span_of(step: dict[str, Any], within: Span) -> Span:
    """A step that outlasts a round must not bring the energy of later rounds into it."""
    end_ns = step.get("end_ns")
    if end_ns and within.end_ns:
        end_ns = min(end_ns, within.end_ns)
    return Span(step["boot_id"], step["begin_ns"], end_ns)


def step_table(run: Path, within: Span) -> pandas.DataFrame:
    steps = []
    for path in sorted(run.glob("steps-*.jsonl")):
        counts: collections.Counter[str] = collections.Counter()
        for step in _steps_in(path):
            if (within.begin_ns or 0) <= step["begin_ns"] <= (within.end_ns or step["begin_ns"]):
                steps.append({**step, "step": counts[step["name"]]})
                counts[step["name"]] += 1
    spans = [_span_of(step, within) for step in steps]
    rows = list(map(_row, steps, shares_of(run, spans) if steps else []))
    logged = dict.fromkeys(_column_for(name) for each in steps for name in each["values"])
    columns = [*_FIRST_COLUMNS, *logged, *_LAST_COLUMNS]
    frame = data_frame([[row.get(column) for column in columns] for row in rows], columns)
    frame = frame.astype(dict.fromkeys(_REALS, "float"))
    return frame.sort_values("start_s", kind="stable", ignore_index=True)
