"""The kinds of device."""

import enum


class DeviceType(str, enum.Enum):
    NODE = "node"
    CPU = "cpu"
    GPU = "gpu"
    RAM = "ram"
    DISK = "disk"
    NET = "net"
    OTHER = "other"
