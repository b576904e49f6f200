#include "formats/perfetto/packet_writer.hpp"

#include "formats/common/protobuf_writer.hpp"

namespace jobwatt::formats::perfetto {
namespace {

// The numbers of fields and values in Perfetto's definitions, by message.
namespace trace {
constexpr int packet = 1;
}
namespace trace_packet {
constexpr int clock_snapshot = 6;
constexpr int timestamp = 8;
constexpr int trusted_packet_sequence_id = 10;
constexpr int track_event = 11;
constexpr int track_descriptor = 60;
}  // namespace trace_packet
namespace clock_snapshot {
constexpr int clocks = 1;
constexpr int clock_id = 1;
constexpr int timestamp = 2;
constexpr int realtime = 1;
constexpr int boottime = 6;
}  // namespace clock_snapshot
namespace track_descriptor {
constexpr int uuid = 1;
constexpr int name = 2;
constexpr int parent_uuid = 5;
constexpr int counter = 8;
constexpr int counter_unit_name = 6;
constexpr int child_ordering = 11;
constexpr int explicit_ordering = 3;
constexpr int sibling_order_rank = 12;
}  // namespace track_descriptor
namespace track_event {
constexpr int type = 9;
constexpr int track_uuid = 11;
constexpr int name = 23;
constexpr int double_counter_value = 44;
constexpr int slice_begin = 1;
constexpr int slice_end = 2;
constexpr int counter = 4;
}  // namespace track_event

}  // namespace

template <class Fill>
void PacketWriter::write_packet(const Fill& fill) {
  packet_.clear();
  ProtobufWriter out(packet_);
  out.add_message(trace::packet, [&] {
    out.add_integer(trace_packet::trusted_packet_sequence_id, 1);
    fill(out);
  });
  file_.write(packet_);
}

template <class Fill>
TrackId PacketWriter::write_track(TrackId parent, std::string_view name, const Fill& fill) {
  ++tracks_;
  write_packet([&](ProtobufWriter& out) {
    out.add_message(trace_packet::track_descriptor, [&] {
      out.add_integer(track_descriptor::uuid, tracks_);
      out.add_string(track_descriptor::name, name);
      if (parent != TrackId::none) {
        out.add_integer(track_descriptor::parent_uuid, parent);
        out.add_integer(track_descriptor::sibling_order_rank, tracks_);
      }
      fill(out);
    });
  });
  return TrackId{tracks_};
}

template <class Fill>
void PacketWriter::write_event(TrackId track, Nanos time, int type, const Fill& fill) {
  write_packet([&](ProtobufWriter& out) {
    out.add_integer(trace_packet::timestamp, time.count());
    out.add_message(trace_packet::track_event, [&] {
      out.add_integer(track_event::type, type);
      out.add_integer(track_event::track_uuid, track);
      fill(out);
    });
  });
}

PacketWriter::PacketWriter(OutputFile& file, WallTime origin) : file_(file) {
  write_packet([&](ProtobufWriter& out) {
    const auto add_clock = [&](int id, Nanos time) {
      out.add_message(clock_snapshot::clocks, [&] {
        out.add_integer(clock_snapshot::clock_id, id);
        out.add_integer(clock_snapshot::timestamp, time.count());
      });
    };
    out.add_message(trace_packet::clock_snapshot, [&] {
      add_clock(clock_snapshot::boottime, 0ns);
      add_clock(clock_snapshot::realtime, origin.time_since_epoch());
    });
  });
}

TrackId PacketWriter::add_track(TrackId parent, std::string_view name) {
  return write_track(parent, name, [](ProtobufWriter& track) {
    track.add_integer(track_descriptor::child_ordering, track_descriptor::explicit_ordering);
  });
}

TrackId PacketWriter::add_counter(TrackId parent, std::string_view name, std::string_view unit) {
  return write_track(parent, name, [&](ProtobufWriter& track) {
    // This message makes the track a counter, even if it is empty.
    track.add_message(track_descriptor::counter, [&] {
      if (!unit.empty()) track.add_string(track_descriptor::counter_unit_name, unit);
    });
  });
}

void PacketWriter::set(TrackId counter, Nanos time, double value) {
  write_event(counter, time, track_event::counter, [&](ProtobufWriter& event) {
    event.add_double(track_event::double_counter_value, value);
  });
}

void PacketWriter::begin(TrackId track, Nanos time, std::string_view name) {
  write_event(track, time, track_event::slice_begin,
              [&](ProtobufWriter& event) { event.add_string(track_event::name, name); });
}

void PacketWriter::end(TrackId track, Nanos time) {
  write_event(track, time, track_event::slice_end, [](ProtobufWriter& /*event*/) {});
}

}  // namespace jobwatt::formats::perfetto
