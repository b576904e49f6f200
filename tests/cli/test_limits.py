"""Input past each limit in the manual is refused by name, in little memory and CPU time."""

import ctypes
import gzip
import json
import os
import resource
import struct

import h5py
import pytest
from harness import ear
from harness.tool import ROOT, codes

MIB = 1 << 20
DEEP = "[" * 1_000_000 + "]" * 1_000_000
TRACE_HEAD = "#Paraver (01/01/2026 at 00:00):1000_ns:"
TRACE = TRACE_HEAD + "1(1):1:1(1:1)\n"


@pytest.fixture
def capped(jobwatt):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (384 * MIB, 384 * MIB))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    return lambda *arguments, **options: jobwatt(*arguments, preexec_fn=cap, **options)


def put(path, content):
    """A pair is the start of a file and its size; the rest takes no room."""
    if isinstance(content, tuple):
        put(path, content[0])
        os.truncate(path, content[1])
    else:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def lines(layout, count):
    return "".join(layout.format(n=n, next=n + 1) + "\n" for n in range(count))


def bomb(start, mebibytes):
    return gzip.compress(start.encode()) + gzip.compress(b"1" * MIB) * mebibytes


def segment(xml):
    return (struct.pack("=3i", 512, 0, 1) + xml.encode(), 2 * MIB)


def parsec_xml(units=1, properties=""):
    return (
        "<root><application><prank>0</prank><psize>1</psize><nb_vp>1</nb_vp>"
        f"<nb_eu>{units}</nb_eu><pages_per_nd>0</pages_per_nd><pages_per_vp>0</pages_per_vp>"
        f"<per_eu_properties><a><T>{properties}</T></a></per_eu_properties>"
        "<pages_per_eu>1</pages_per_eu></application></root>"
    )


TOML = "config --config f"
INI = "run --rur-conf f true"
IMPORT = "import f"
PEEK = "peek --parsec ./f header"
MERGE = "merge-trace jobwatt-runs f.prv"

# The command, what it must say, and the files, which are made only when their turn comes.
REFUSALS = {
    "toml size": (TOML, "larger than 1 MiB", lambda: {"f": ("pue = 1.2\n", 1 << 40)}),
    "toml arrays": (TOML, "nested value depth", lambda: {"f": "a = " + "[" * 500_000}),
    "toml keys": (TOML, "4096 dots", lambda: {"f": "a." * 400_000 + "a = 1"}),
    "ini size": (INI, "larger than 1", lambda: {"f": ("[plugins]\n", 1 << 40)}),
    "ini keys": (INI, "over 2048 keys", lambda: {"f": "[a]\n" + lines("k{n}=1", 100_000)}),
    "ini heading": (INI, "over 255 bytes", lambda: {"f": f"[{'a' * 500_000}]\nk=1"}),
    "ini depth": (INI, "never comes to an end", lambda: {"f": "[a]\nk=%(k)s"}),
    "ini expansion": (
        INI,
        "expand too far",
        lambda: {"f": "[a]\nk9=\n" + lines("k{n}=" + "%(k{next})s" * 100, 9)},
    ),
    "ear size": (IMPORT, "larger than 8", lambda: {"f": (ear.apps({}), 1 << 40)}),
    "ear cells": (IMPORT, "over 100000 cells", lambda: {"f": ear.apps() + ";" * 30 * MIB}),
    "perun size": (IMPORT, "larger than 8", lambda: {"f": ('{"creation_dt"', 1 << 40)}),
    "perun depth": (IMPORT, "more than 100 deep", lambda: {"f": '{"creation_dt":' + DEEP + "}"}),
    "parsec size": (PEEK, "no XML that ends", lambda: {"f": segment(parsec_xml(1, " " * MIB))}),
    "parsec depth": (
        PEEK,
        "<o> in <x>",
        lambda: {"f": segment(parsec_xml(1, "<x>" * 140_000 + "</x>" * 140_000))},
    ),
    "parsec units": (PEEK, "from 0 to 4096", lambda: {"f": segment(parsec_xml(2_000_000_000))}),
    "parsec values": (
        PEEK,
        "over 131072 values",
        lambda: {"f": segment(parsec_xml(4096, lines("<p{n}><o>0</o></p{n}>", 10_000)))},
    ),
    "trace line": (MERGE, "line 2: it has no end", lambda: {"f.prv": bomb(TRACE, 4096)}),
    "trace nodes": (MERGE, "a smaller count", lambda: {"f.prv": TRACE_HEAD + "1:1:1(1:3999999)"}),
    "trace threads": (MERGE, "a smaller count", lambda: {"f.prv": TRACE_HEAD + "1:1:1(4000000:1)"}),
    "trace time": (
        MERGE,
        "impossibly late",
        lambda: {"f.prv": TRACE + f"2:1:1:1:1:{'9' * 18}:1:1\n"},
    ),
    "pcf size": (MERGE, "larger than 1", lambda: {"f.prv": TRACE, "f.pcf": ("", 1 << 40)}),
    "pcf labels": (
        MERGE,
        "too many labels",
        lambda: {
            "f.prv": TRACE,
            "f.pcf": f"EVENT_TYPE\n{lines('0 {n} t', 20_000)}VALUES\n{lines('1 v', 20_000)}",
        },
    ),
    "rur line": (
        "acct add f --database a.db",
        "longer than 16 MiB",
        lambda: {"f": bomb("uid: 1, apid: 1, jobid: 1, cmdname: ", 40)},
    ),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_a_file_past_a_limit(jobwatt, capped, case):
    command, message, files = REFUSALS[case]
    for name, content in files().items():
        put(jobwatt.folder / name, content)
    if command == MERGE:
        jobwatt("run", "--node-name", "n1", "true")
    result = capped(*command.split(), status=None)
    assert result.returncode in (1, 2, 125), result.stderr
    assert message in result.stderr
    assert len(result.stderr) < 1000


def claim_values(count):
    def change(sensor):
        attributes = dict(sensor["raw_data/values"].attrs)
        del sensor["raw_data/values"]
        sensor.create_dataset("raw_data/values", (count,), "f8", chunks=True).attrs.update(
            attributes
        )

    return change


def share_a_group(sensor):
    sensor.parent["twin"] = sensor


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (claim_values(1 << 40), "claims 1099511627776 values"),
        (claim_values(1 << 27), "values in 0 bytes"),
        (share_a_group, "linked more than once"),
    ],
)
def test_hdf5_that_claims_more_than_it_holds(jobwatt, capped, change, message):
    jobwatt("import", ROOT / "tests/fuzz/inputs/ear/seed-without-clock")
    jobwatt("export", jobwatt.runs, "--to", "perun-hdf5", "--out", "files")
    (path,) = jobwatt.folder.glob("files/*.hdf5")
    with h5py.File(path, "r+") as file:
        values = file.visit(lambda name: name if name.endswith("raw_data/values") else None)
        change(file[values].parent.parent)
    assert message in capped("import", path, status=1).stderr


def frame(kind, payload):
    checksum = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    checksum.restype = ctypes.c_uint32
    checked = b"\xf7JW" + struct.pack("<BI", kind, len(payload)) + payload
    return checked + struct.pack("<I", checksum(checked, ctypes.c_size_t(len(checked))))


def zstd(payload):
    room = ctypes.create_string_buffer(MIB)
    sizes = ctypes.c_size_t(MIB), ctypes.c_size_t(len(payload))
    size = ctypes.CDLL("libzstd.so.1").ZSTD_compress(room, sizes[0], payload, sizes[1], 1)
    return room.raw[:size]


def constant_block(ticks):
    """With no series, and `ticks` as a varint."""
    return ticks + b"\x01\x00"


FORGED_FRAMES = {
    "length": lambda: b"\xf7JW\x03\xff\xff\xff\xff",
    "compression": lambda: frame(0x82, zstd(b"[" + b"{}," * 5_000_000 + b"{}]")) * 100,
    "depth": lambda: frame(2, DEEP.encode() * 8),
    "readings": lambda: frame(3, b"\x01" + constant_block(b"\xff\xff\xff\xff\x0f")),
    "time": lambda: frame(3, b"\x01\x01\x01" + b"\xfe" + b"\xff" * 8 + b"\x01"),
    "false heads": lambda: (b"\xf7JW\x03" + struct.pack("<I", MIB)) * 200_000,
}


@pytest.mark.parametrize("case", FORGED_FRAMES)
def test_a_frame_past_a_limit_is_damage_and_costs_nothing_else(jobwatt, capped, case):
    whole = jobwatt.measure("true")
    (recording,) = jobwatt.recordings()
    sound = recording.read_bytes()
    recording.write_bytes(sound + FORGED_FRAMES[case]() + frame(4, b""))
    report = json.loads(capped("report", "--format", "json").stdout)
    assert "recording-damaged" in codes(report)
    assert (report["energy"], report["ranks"]) == (whole["energy"], whole["ranks"])


@pytest.mark.parametrize(
    "hosts", ["n[1-4000000000]", "n[1-999999]" + "x" * 10_000, "[1-999][1-999]" + "[1]" * 200]
)
def test_a_header_with_absurd_counts_is_still_reported(jobwatt, capped, hosts):
    run = {"id": "big", "ranks": 2_000_000_000, "nodes": 2_000_000_000, "node_list": hosts}
    header = {"version": "0.1.0", "run": run, "node": {"host": "n1"}}
    description = {"format": 1, "header": header, "devices": [], "series": []}
    (jobwatt.runs / "big").mkdir(parents=True)
    put(jobwatt.runs / "big/n1.0.jwr", frame(1, json.dumps(description).encode()))
    report = json.loads(capped("report", "--format", "json").stdout)
    assert "nodes-missing" in codes(report)
    assert "100000000 of 100000000 ranks: 0-99999999" in str(report["warnings"])
