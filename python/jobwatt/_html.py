"""A measurement as a notebook shows it: the rows of its summary, and a chart of its power."""

from __future__ import annotations

from html import escape
from pathlib import Path
from typing import Any

from jobwatt._command import Error
from jobwatt._shares import Share, Span, shares_of

_WIDTH, _HEIGHT, _MARGIN = 480, 80, 18
_MOST_BARS = 120
_SHORTEST_BAR_S = 0.02
_CELL = "text-align:left;vertical-align:top;padding:2px 8px"


def _table(words: dict[str, Any]) -> str:
    rows = "".join(
        f'<tr><th style="{_CELL};white-space:nowrap">{escape(label)}</th>'
        f'<td style="{_CELL};white-space:pre-line">{escape(line)}</td></tr>'
        for label, line in words["rows"]
    )
    return f'<b>{escape(words["headline"])}</b><table style="margin:4px 0">{rows}</table>'


def _chart(shares: list[Share]) -> str:
    """A bar for each share. Time that was not measured has none."""
    known = [(place, share) for place, share in enumerate(shares) if share.mean_watts]
    if not known:
        return ""
    highest = max(share.mean_watts or 0 for _, share in known)
    width, floor = _WIDTH / len(shares), _MARGIN + _HEIGHT
    bars = "".join(
        f"M{place * width:.1f} {floor}v-{(share.mean_watts or 0) / highest * _HEIGHT:.1f}"
        f"H{(place + 1) * width:.1f}V{floor}z"
        for place, share in known
    )
    title = f"power of the job's share ({known[0][1].energy['basis']}), up to {highest:.3g} W"
    seconds = float(f"{sum(share.duration_s or 0 for share in shares):.3g}")
    return (
        f'<svg role="img" aria-label="{escape(title)}" viewBox="0 0 {_WIDTH} {floor + _MARGIN}" '
        f'width="{_WIDTH}" style="max-width:100%" font-size="12" fill="currentColor">'
        f'<text y="12">{escape(title)}</text><path fill="#3b82c4" d="{bars}"/>'
        f'<path stroke="currentColor" d="M0 {floor}H{_WIDTH}"/><text y="{floor + 14}">0</text>'
        f'<text x="{_WIDTH}" y="{floor + 14}" text-anchor="end">{seconds:g} s</text>'
        "</svg>"
    )


def html_of(words: dict[str, Any], run: Path, span: Span, duration_s: float) -> str:
    bars = max(1, min(_MOST_BARS, int(duration_s / _SHORTEST_BAR_S)))
    try:
        chart = _chart(shares_of(run, [span], bars))
    except Error:  # the run has been moved or removed
        chart = ""
    # The classes keep a notebook from taking dollar signs for mathematics.
    return f'<div class="jobwatt tex2jax_ignore mathjax_ignore">{_table(words)}{chart}</div>'
