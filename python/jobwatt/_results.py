"""What a measurement gives. Every figure is jobwatt's own; these classes only hold them."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from jobwatt._shares import Span

if TYPE_CHECKING:
    import pandas

_Record = TypeVar("_Record", "CounterResult", "Energy", "Sensor")


@dataclass(frozen=True)
class Energy:
    """Joules, with what they rest on."""

    joules: float | None
    estimated_joules: float | None  #: The part of `joules` that is an estimate.
    low_joules: float | None
    high_joules: float | None
    basis: str  #: "measured", "estimated", "mixed" or "unavailable"
    covers: list[str]  #: Of "cpu", "dram", "gpu" and "node".
    missing_s: float

    def __str__(self) -> str:
        if self.joules is None:
            return "energy unavailable"
        if self.low_joules == 0 and self.high_joules:
            return f"under {self.high_joules:.3g} J (too small to resolve)"
        return f"{self.joules:.4g} J ({self.basis}: {', '.join(self.covers)})"


@dataclass(frozen=True)
class Sensor:
    """One quantity of one device. The lists have an entry for each reading, None where it failed.

    The first and the last reading lie just outside the round.
    """

    source: str
    device: str
    quantity: str
    unit: str
    is_counter: bool
    #: ``total`` and ``per_second`` of a counter, ``mean`` and ``peak`` of a gauge; ``missing_s``.
    metrics: dict[str, float | None]
    scale: float  #: A raw value times this is in `unit`.
    times_s: list[float] = field(repr=False)
    raw: list[int | None] = field(repr=False)
    #: In `unit`. For a counter, its gain since the round began, with wraps undone.
    values: list[float | None] = field(repr=False)
    #: A counter's gain per second since the reading before: watts, for energy.
    rates: list[float | None] = field(repr=False)

    @property
    def name(self) -> str:
        return f"{self.source}/{self.device}/{self.quantity}"


@dataclass(frozen=True)
class Device:
    """A piece of hardware, the whole host or the job, as one source sees it."""

    source: str
    name: str
    kind: str = "other"
    model: str | None = None
    within: str | None = None  #: The device of the same source that contains this one.
    counted: bool = False  #: Whether its energy is part of the node's.
    energy: Energy | None = None
    sensors: dict[str, Sensor] = field(default_factory=dict)  #: By quantity.


@dataclass(frozen=True)
class Node:
    host: str
    energy: Energy  #: What the hardware drew, whoever used it.
    #: ``duration_s``, ``peak_watts``, and the job's ``cpu_s``, ``max_rss_bytes`` and so on.
    metrics: dict[str, float | None]
    devices: dict[str, Device] = field(repr=False)  #: By "source/name".
    job_share: Energy | None = None  #: The job's part of `energy`.

    @property
    def sensors(self) -> dict[str, Sensor]:
        """Those of all devices, by "source/device/quantity"."""
        devices = self.devices.values()
        return {each.name: each for device in devices for each in device.sensors.values()}


@dataclass(frozen=True)
class Sample:
    """What one source read at one instant, by "source/device/quantity"."""

    time_s: float  #: Since the round began.
    values: dict[str, float | None]  #: As `Sensor.values`.
    rates: dict[str, float | None]  #: As `Sensor.rates`.


@dataclass(frozen=True)
class RegionResult:
    """What a region cost: with the regions inside it, and, as ``own``, without them."""

    name: str
    calls: int
    duration_s: float  #: Summed over threads and processes.
    job_share: Energy
    own_duration_s: float
    own_job_share: Energy
    attribution: str  #: "interval", "fit" or "time-share"


@dataclass(frozen=True)
class CounterResult:
    """The first three figures are those of `Counter.add`, and the rest those of `Counter.set`."""

    name: str
    total: float | None
    per_second: float | None
    per_joule: float | None
    last: float | None
    mean: float | None
    max: float | None


class Summarised:
    """The headline figures of a summary."""

    folder: Path

    def _words(self) -> dict[str, Any]:
        """As in summary_words.hpp."""
        raise NotImplementedError

    def _span(self) -> Span:
        """The part of the stored run that the summary is of."""
        return Span()

    @property
    def summary(self) -> dict[str, Any]:
        """What ``jobwatt report --format json`` prints."""
        raise NotImplementedError

    @property
    def job_share(self) -> Energy:
        """What the job cost: its part of `energy`, which is all of it on a machine of its own."""
        return _record(Energy, self.summary["job_share"]["energy"])

    @property
    def energy(self) -> Energy:
        """What the hardware drew, whoever used it."""
        return _record(Energy, self.summary["energy"])

    @property
    def tags(self) -> dict[str, str]:
        return dict(self.summary["tags"])

    @property
    def duration_s(self) -> float:
        return float(self.summary["duration_s"])

    @property
    def mean_watts(self) -> float | None:
        watts: float | None = self.summary["mean_watts"]
        return watts

    @property
    def co2e_g(self) -> float | None:
        """The footprint of the job's share, in grams of CO2 equivalent."""
        grams: float | None = self.summary["facility"]["co2e_g"]
        return grams

    @property
    def cost(self) -> float | None:
        """The price of the job's share, in `currency`."""
        cost: float | None = self.summary["facility"]["cost"]
        return cost

    @property
    def currency(self) -> str:
        return str(self.summary["facility"]["currency"])

    @property
    def regions(self) -> dict[str, RegionResult]:
        return {each["name"]: _region_of(each) for each in self.summary["regions"]}

    @property
    def steps(self) -> pandas.DataFrame:
        """A row for each step of `jobwatt.steps` and `jobwatt.step`, with what was logged in it."""
        from jobwatt._step_table import step_table

        return step_table(self.folder, self._span())

    def __str__(self) -> str:
        """The summary that ends ``jobwatt run``."""
        return str(self._words()["text"]).rstrip("\n")

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str | None:
        from jobwatt._html import html_of

        return html_of(self._words(), self.folder, self._span(), self.duration_s)

    def __repr__(self) -> str:
        figures = f"{self.job_share} in {self.duration_s:.3g} s"
        if str(self.job_share) != str(self.energy):
            figures = f"job's share {figures}; with others {self.energy}"
        return f"<jobwatt.{type(self).__name__}: {figures}>"


class Round(Summarised):
    """What a `Sampler` measured between a start and a stop."""

    def __init__(self, answer: dict[str, Any], folder: Path) -> None:
        self._summary: dict[str, Any] = answer["summary"]
        self.folder = folder  #: The run that has all the sampler's rounds.
        self.node = _node_of(self._summary["nodes"][0], answer["series"])
        self._worded: dict[str, Any] = answer["words"]
        self._measured: Span = answer["span"]

    @property
    def summary(self) -> dict[str, Any]:
        return self._summary

    @property
    def counters(self) -> dict[str, CounterResult]:
        return {each["name"]: _record(CounterResult, each) for each in self.summary["counters"]}

    def _words(self) -> dict[str, Any]:
        return self._worded

    def _span(self) -> Span:
        return self._measured


def _record(kind: type[_Record], entries: dict[str, Any]) -> _Record:
    """Keys that a later jobwatt has added are passed over."""
    return kind(**{each.name: entries[each.name] for each in fields(kind)})


def _region_of(region: dict[str, Any]) -> RegionResult:
    inclusive, own = region["inclusive"], region["own"]
    return RegionResult(
        name=region["name"],
        calls=region["calls"],
        duration_s=inclusive["duration_s"],
        job_share=_record(Energy, inclusive["job_share"]["energy"]),
        own_duration_s=own["duration_s"],
        own_job_share=_record(Energy, own["job_share"]["energy"]),
        attribution=region["attribution"],
    )


def _node_of(node: dict[str, Any], series: list[dict[str, Any]]) -> Node:
    devices = {
        f"{each['source']}/{each['name']}": Device(
            **{key: each[key] for key in ("source", "name", "kind", "model", "within", "counted")},
            energy=_record(Energy, each["energy"]),
        )
        for each in node["devices"]
    }
    for sensor in (_record(Sensor, each) for each in series):
        unmetered = Device(sensor.source, sensor.device)
        device = devices.setdefault(f"{sensor.source}/{sensor.device}", unmetered)
        device.sensors[sensor.quantity] = sensor
    metrics = {
        key: value for key, value in node.items() if not isinstance(value, (str, list, dict))
    }
    share = _record(Energy, node["job_share"]["energy"])
    return Node(node["host"], _record(Energy, node["energy"]), metrics, devices, share)
