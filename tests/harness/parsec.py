"""Writes shared memory segments in the way and the order in which PaRSEC does."""

import itertools
import mmap
import os
import struct
from pathlib import Path

PAGE = 4096


def parameter(key):
    return os.environ[f"PARSEC_MCA_{key}"]


def own_segment():
    """Where PaRSEC would export in this environment."""
    assert parameter("pins_shmem_activate") == "1"
    assert "alperf" in parameter("mca_pins").split(",")
    Path(parameter("profile_filename") + "-0.prof").touch()
    return Path("/dev/shm", parameter("pins_shmem_name"))


class Writer:
    def __init__(self, path, *, units=2, rank=0, ranks=1):
        self.path, self.units, self.rank, self.ranks = path, units, rank, ranks
        self.types, self.offsets, self.version, self.memory = {}, {}, 0, None

    def xml(self):
        lines, offset = [], 0
        for space, in_space in itertools.groupby(sorted(self.types), lambda n: n.split(":")[0]):
            lines.append(f"    <{space}>")
            for task, names in itertools.groupby(in_space, lambda n: n.split(":")[1]):
                lines.append(f"      <{task}>")
                for name in names:
                    tag, letter = name.split(":")[2], self.types[name]
                    lines.append(f"        <{tag}><t>{letter}</t><o>{offset}</o></{tag}>")
                    self.offsets[name] = offset
                    offset += struct.calcsize(letter)
                lines.append(f"      </{task}>")
            lines.append(f"    </{space}>")
        numbers = {"prank": self.rank, "psize": self.ranks, "nb_vp": 1, "nb_eu": self.units}
        numbers.update(pages_per_nd=0, pages_per_vp=0)
        return "\n".join(
            [
                '<?xml version="1.0"?>\n<root>\n<application>',
                *(f"  <{tag}>{number}</{tag}>" for tag, number in numbers.items()),
                *(["  <per_eu_properties>", *lines, "  </per_eu_properties>"] if lines else []),
                f"  <pages_per_eu>{int(bool(lines))}</pages_per_eu>",
                "</application>\n</root>\n",
            ]
        )

    def add_taskpool(self, types):
        """`types` has a letter for each full name. All values are zeroed."""
        self.types.update(types)
        self.version += 1
        text = self.xml().encode()
        self.first_unit = -(-(12 + len(text)) // PAGE)
        pages = self.first_unit + self.units * bool(self.types)
        descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o666)
        os.ftruncate(descriptor, pages * PAGE)
        self.memory = mmap.mmap(descriptor, pages * PAGE)
        os.close(descriptor)
        self.memory[:] = bytes(pages * PAGE)
        self.memory[:12] = struct.pack("iii", pages, 1, self.version)
        self.memory[12 : 12 + len(text)] = text
        return self

    def add(self, unit, name, amount):
        letter = self.types[name]
        place = (self.first_unit + unit) * PAGE + self.offsets[name]
        value = struct.unpack_from(letter, self.memory, place)[0] + amount
        if letter == "i":
            value = (value + 2**31) % 2**32 - 2**31
        packed = struct.pack(letter, value)  # pack_into would first zero the bytes
        self.memory[place : place + len(packed)] = packed
        return self

    def exit(self):
        self.memory.close()
