"""The tree that a callback gets, under the names that perun's callbacks use."""

from __future__ import annotations

import enum
import json
import math
from dataclasses import dataclass, field
from typing import Any

from .measurement_type import MetricMetaData, Number
from .sensor import DeviceType


class NodeType(enum.Enum):
    APP = 1
    MULTI_RUN = 2
    RUN = 3
    NODE = 4
    DEVICE_GROUP = 5
    SENSOR = 6


class MetricType(str, enum.Enum):
    """Each is also its text, so ``metrics["energy"]`` works as well."""

    RUNTIME = "runtime"
    ENERGY = "energy"
    CPU_ENERGY = "cpu_energy"
    DRAM_ENERGY = "dram_energy"
    GPU_ENERGY = "gpu_energy"
    OTHER_ENERGY = "other_energy"
    POWER = "power"
    CPU_POWER = "cpu_power"
    DRAM_POWER = "dram_power"
    GPU_POWER = "gpu_power"
    OTHER_POWER = "other_power"
    CPU_UTIL = "cpu_util"
    GPU_UTIL = "gpu_util"
    OTHER_UTIL = "other_util"
    DRAM_MEM = "dram_mem"
    GPU_MEM = "gpu_mem"
    OTHER_MEM = "other_memory"
    CPU_CLOCK = "cpu_clock"
    GPU_CLOCK = "gpu_clock"
    DISK_READ = "disk_read"
    DISK_WRITE = "disk_write"
    NET_READ = "net_read"
    NET_WRITE = "net_write"
    N_RUNS = "n_runs"
    MONEY = "money"
    CO2 = "co2"

    def __str__(self) -> str:
        return self.value


class AggregateType(str, enum.Enum):
    SUM = "sum"
    MEAN = "mean"
    MAX = "max"
    MIN = "min"


@dataclass
class Metric:
    type: MetricType
    value: Number
    metric_md: MetricMetaData
    agg: AggregateType


@dataclass
class Stats:
    """Over the rounds of a run, or over the calls of a region."""

    type: MetricType
    metric_md: MetricMetaData
    sum: Number
    mean: Number
    std: Number
    max: Number
    min: Number

    @property
    def value(self) -> Number:
        return self.mean


def _metric(entries: dict[str, Any]) -> Metric | Stats:
    kind, measure = MetricType(entries["type"]), MetricMetaData.fromDict(entries["metric_md"])
    if "value" in entries:
        return Metric(kind, entries["value"], measure, AggregateType(entries["agg"]))
    return Stats(**{**entries, "type": kind, "metric_md": measure})


def _array(values: list[float | None]) -> Any:
    """NumPy's, as in perun, or a list where there is no NumPy."""
    numbers = [math.nan if each is None else each for each in values]
    try:
        import numpy
    except ImportError:
        return numbers
    return numpy.array(numbers)


@dataclass
class RawData:
    """A meter has watts in `values`, and its running total in `alt_values`."""

    timesteps: Any
    values: Any
    t_md: MetricMetaData
    v_md: MetricMetaData
    alt_values: Any = None
    alt_v_md: MetricMetaData | None = None

    @classmethod
    def fromDict(cls, entries: dict[str, Any]) -> RawData:
        fields: dict[str, Any] = {
            name: MetricMetaData.fromDict(value) if name.endswith("_md") else _array(value)
            for name, value in entries.items()
            if value is not None
        }
        return cls(**fields)


@dataclass
class Region:
    id: str
    raw_data: dict[int, Any] = field(repr=False)  #: By rank: begins and ends, in seconds.
    runs_per_rank: Metric | Stats
    metrics: dict[MetricType, Metric | Stats]
    processed: bool = True

    @classmethod
    def fromDict(cls, entries: dict[str, Any]) -> Region:
        return cls(
            entries["id"],
            {int(rank): _array(edges) for rank, edges in entries["raw_data"].items()},
            _metric(entries["runs_per_rank"]),
            {metric.type: metric for metric in map(_metric, entries["metrics"])},
        )


@dataclass
class DataNode:
    """A run, one of its rounds, a host in that, a group of its devices, or a sensor."""

    id: str
    type: NodeType
    metadata: dict[str, Any] = field(repr=False)
    nodes: dict[str, DataNode] = field(repr=False)
    metrics: dict[MetricType, Metric | Stats] = field(repr=False)
    deviceType: DeviceType | None = None
    raw_data: RawData | None = field(default=None, repr=False)
    regions: dict[str, Region] | None = field(default=None, repr=False)
    processed: bool = True

    @classmethod
    def fromDict(cls, entries: dict[str, Any]) -> DataNode:
        """From the layout of perun's JSON."""
        node = cls(
            entries["id"],
            NodeType(entries["type"]),
            dict(entries["metadata"]),
            {name: cls.fromDict(child) for name, child in entries["nodes"][0].items()},
            {metric.type: metric for metric in map(_metric, entries["metrics"].values())},
        )
        if "mpi_ranks" in node.metadata:
            node.metadata["mpi_ranks"] = json.loads(node.metadata["mpi_ranks"])
        if entries["deviceType"]:
            node.deviceType = DeviceType(entries["deviceType"])
        if "raw_data" in entries:
            node.raw_data = RawData.fromDict(entries["raw_data"])
        if node.type is NodeType.RUN:
            regions = entries["regions"] or {}
            node.regions = {name: Region.fromDict(each) for name, each in regions.items()}
        return node
