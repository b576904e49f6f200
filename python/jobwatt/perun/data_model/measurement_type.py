"""How to read a number."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import Any, Union

Number = Union[int, float]


class Unit(str, enum.Enum):
    JOULE = "J"
    WATT = "W"
    BYTE = "B"
    SECOND = "s"
    PERCENT = "%"
    SCALAR = ""
    GRAM = "g"
    HZ = "Hz"

    @property
    def symbol(self) -> str:
        return self.value

    def __str__(self) -> str:
        return self.value


class Magnitude(float, enum.Enum):
    MICRO = 1e-6
    MILLI = MILI = 1e-3
    ONE = 1.0
    KILO = 1e3
    MEGA = 1e6
    GIGA = 1e9

    @property
    def symbol(self) -> str:
        return ("µ", "m", "", "k", "M", "G")[list(Magnitude).index(self)]

    def __str__(self) -> str:
        return self.symbol


@dataclass
class MetricMetaData:
    """A number times `mag` is in `unit`."""

    unit: Unit
    mag: Magnitude
    dtype: str
    min: Number
    max: Number
    fill: Number

    @classmethod
    def fromDict(cls, entries: dict[str, Any]) -> MetricMetaData:
        return cls(**{**entries, "unit": Unit(entries["unit"]), "mag": Magnitude(entries["mag"])})
