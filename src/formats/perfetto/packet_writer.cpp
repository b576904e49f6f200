#include "formats/perfetto/packet_writer.hpp"

#include <protozero/pbf_writer.hpp>

namespace jobwatt::formats::perfetto {
namespace {

using ProtoWriter = protozero::pbf_writer;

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
  {
    ProtoWriter whole(packet_);
    ProtoWriter packet(whole, trace::packet);
    packet.add_uint32(trace_packet::trusted_packet_sequence_id, 1);
    fill(packet);
  }
  file_.write(packet_);
}

template <class Fill>
TrackId PacketWriter::write_track(TrackId parent, std::string_view name, const Fill& fill) {
  ++tracks_;
  write_packet([&](ProtoWriter& packet) {
    ProtoWriter track(packet, trace_packet::track_descriptor);
    track.add_uint64(track_descriptor::uuid, tracks_);
    track.add_string(track_descriptor::name, name.data(), name.size());
    if (parent != TrackId::none) {
      track.add_uint64(track_descriptor::parent_uuid, static_cast<std::uint64_t>(parent));
      track.add_int32(track_descriptor::sibling_order_rank, static_cast<std::int32_t>(tracks_));
    }
    fill(track);
  });
  return TrackId{tracks_};
}

template <class Fill>
void PacketWriter::write_event(TrackId track, Nanos time, int type, const Fill& fill) {
  write_packet([&](ProtoWriter& packet) {
    packet.add_uint64(trace_packet::timestamp, time.count());
    ProtoWriter event(packet, trace_packet::track_event);
    event.add_enum(track_event::type, type);
    event.add_uint64(track_event::track_uuid, static_cast<std::uint64_t>(track));
    fill(event);
  });
}

PacketWriter::PacketWriter(OutputFile& file, WallTime origin) : file_(file) {
  write_packet([&](ProtoWriter& packet) {
    ProtoWriter snapshot(packet, trace_packet::clock_snapshot);
    for (const auto& [id, time] :
         {std::pair(clock_snapshot::boottime, 0ns),
          std::pair(clock_snapshot::realtime, origin.time_since_epoch())}) {
      ProtoWriter clock(snapshot, clock_snapshot::clocks);
      clock.add_uint32(clock_snapshot::clock_id, id);
      clock.add_uint64(clock_snapshot::timestamp, time.count());
    }
  });
}

TrackId PacketWriter::add_track(TrackId parent, std::string_view name) {
  return write_track(parent, name, [](ProtoWriter& track) {
    track.add_enum(track_descriptor::child_ordering, track_descriptor::explicit_ordering);
  });
}

TrackId PacketWriter::add_counter(TrackId parent, std::string_view name, std::string_view unit) {
  return write_track(parent, name, [&](ProtoWriter& track) {
    // An empty message would be left out, and it is what makes the track a counter.
    std::string counter;
    if (!unit.empty()) {
      ProtoWriter(counter).add_string(track_descriptor::counter_unit_name, unit.data(),
                                      unit.size());
    }
    track.add_message(track_descriptor::counter, counter);
  });
}

void PacketWriter::set(TrackId counter, Nanos time, double value) {
  write_event(counter, time, track_event::counter, [&](ProtoWriter& event) {
    event.add_double(track_event::double_counter_value, value);
  });
}

void PacketWriter::begin(TrackId track, Nanos time, std::string_view name) {
  write_event(track, time, track_event::slice_begin, [&](ProtoWriter& event) {
    event.add_string(track_event::name, name.data(), name.size());
  });
}

void PacketWriter::end(TrackId track, Nanos time) {
  write_event(track, time, track_event::slice_end, [](ProtoWriter& /*event*/) {});
}

}  // namespace jobwatt::formats::perfetto
