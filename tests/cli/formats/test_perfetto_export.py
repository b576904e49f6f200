"""Judged by Perfetto's own definitions of its format."""

import sys
from collections import defaultdict
from datetime import datetime

import pytest
from harness.marks import regions
from harness.tool import BUILD
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import ClockSnapshot, Trace, TrackEvent


class Tracks:
    """By the names from the root down: a counter's points, or the slices of any other."""

    def __init__(self, path):
        self.trace = Trace.FromString(path.read_bytes())
        self.trace.DiscardUnknownFields()
        assert self.trace.ByteSize() == path.stat().st_size
        self.units, self.points, self.slices = {}, defaultdict(list), defaultdict(list)
        paths, stacks, latest = {0: ()}, defaultdict(list), defaultdict(int)
        for packet in self.trace.packet:
            assert packet.trusted_packet_sequence_id
            if packet.HasField("track_descriptor"):
                track = packet.track_descriptor
                assert track.uuid not in paths
                paths[track.uuid] = (*paths[track.parent_uuid], track.name)
                if track.HasField("counter"):
                    self.units[paths[track.uuid]] = track.counter.unit_name
            if not packet.HasField("track_event"):
                continue
            event, time = packet.track_event, packet.timestamp / 1e9
            name = paths[event.track_uuid]
            assert time >= latest[name]
            assert (event.type == TrackEvent.TYPE_COUNTER) == (name in self.units)
            latest[name] = time
            if event.type == TrackEvent.TYPE_COUNTER:
                self.points[name].append((time, event.double_counter_value))
            elif event.type == TrackEvent.TYPE_SLICE_BEGIN:
                stacks[name].append((event.name, time))
            else:
                assert event.type == TrackEvent.TYPE_SLICE_END
                nesting = tuple(each for each, _ in stacks[name])
                self.slices[name].append((nesting, time - stacks[name].pop()[1]))
        assert not any(stacks.values())

    def integral(self, *name):
        points = self.points[name]
        assert points[-1][1] == 0
        return sum(value * (end - begin) for (begin, value), (end, _) in zip(points, points[1:]))

    def regions(self):
        return [each for name, found in self.slices.items() if "Regions" in name for each in found]


@pytest.fixture
def tracks(jobwatt, solver):
    jobwatt("export", solver.run, "--to", "perfetto")
    return Tracks(jobwatt.folder / "solver.pftrace")


def test_counters_integrate_to_the_report(tracks, solver):
    assert {host: tracks.integral(host, "Power") for host in solver.joules} == pytest.approx(
        solver.joules
    )
    assert tracks.units["n1", "Power"] == "W"
    assert tracks.integral("n1", "Power of gpu") == pytest.approx(
        solver.report["split"]["gpu"]["joules"]
    )
    assert tracks.integral("n2", "Counters", "demo:step:flops per second") == pytest.approx(2e15)
    assert tracks.points["n2", "Counters", "demo:step:residual"][0][1] == pytest.approx(1.25e-7)
    assert ("measured, cpu + dram",) in dict(tracks.slices["n2", "Basis of the power"])


def test_regions_are_nested_slices(tracks, solver):
    hot = [seconds for nesting, seconds in tracks.regions() if nesting == ("hot",)]
    reported = regions(solver.report)["hot"]
    assert len(hot) == reported["calls"]
    assert sum(hot) == pytest.approx(reported["own"]["duration_s"], abs=0.01)
    assert ("outer", "inner") in dict(tracks.regions())


def test_its_clock_is_tied_to_the_wall(tracks, solver):
    clocks = {
        each.clock_id: each.timestamp for each in tracks.trace.packet[0].clock_snapshot.clocks
    }
    started = datetime.fromisoformat(solver.report["started_at"]).timestamp()
    assert clocks[ClockSnapshot.Clock.BOOTTIME] == 0
    assert clocks[ClockSnapshot.Clock.REALTIME] / 1e9 == pytest.approx(started, abs=2)


def test_a_flood_of_regions_is_shown_as_such(jobwatt):
    flood = (
        "import jobwatt\nstep = jobwatt.region('step')\nfor _ in range(500000):\n with step: pass"
    )
    environment = {"PYTHONPATH": str(BUILD / "python")}
    report = jobwatt.measure("--run-id=r", sys.executable, "-c", flood, env=environment)
    assert report["timeline"]["thinned_events"] > 0
    jobwatt("export", "--to", "perfetto")
    tracks = Tracks(jobwatt.folder / "r.pftrace")
    assert any(nesting[-1] == "(too many to show)" for nesting, _ in tracks.regions())
    exact = tracks.integral(report["nodes"][0]["host"], "Threads in regions", "step")
    assert exact == pytest.approx(regions(report)["step"]["own"]["duration_s"])
