"""What a benchmark finds, as rows of a Markdown table."""

from __future__ import annotations

from dataclasses import dataclass

TABLE_HEAD = "| What | Measured | Target | Result |\n|---|---|---|---|"


@dataclass(frozen=True)
class Figure:
    """Without a target, it is only shown."""

    what: str
    measured: str
    target: str = ""
    met: bool | None = None

    def row(self) -> str:
        verdict = {None: "", True: "met", False: "MISSED"}[self.met]
        return f"| {self.what} | {self.measured} | {self.target} | {verdict} |"


def number(value: float) -> str:
    """Three significant digits, and no exponent."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"


def shown(what: str, value: float, unit: str, detail: str = "") -> Figure:
    return Figure(what, _spell(value, unit, detail))


def at_most(what: str, value: float, limit: float, unit: str, detail: str = "") -> Figure:
    return Figure(what, _spell(value, unit, detail), f"{limit:g}{unit} or less", value <= limit)


def at_least(what: str, value: float, limit: float, unit: str, detail: str = "") -> Figure:
    return Figure(what, _spell(value, unit, detail), f"{limit:g}{unit} or more", value >= limit)


def _spell(value: float, unit: str, detail: str) -> str:
    return number(value) + unit + (f" ({detail})" if detail else "")
