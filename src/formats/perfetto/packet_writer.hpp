#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/clock.hpp"
#include "formats/common/output_folder.hpp"

namespace jobwatt::formats::perfetto {

enum class TrackId : std::uint64_t { none };

/// Writes the packets of Perfetto's protobuf format that make tracks, counters and slices.
class PacketWriter {
 public:
  /// `origin` is the wall time at the trace's time 0.
  PacketWriter(OutputFile& file, WallTime origin);

  /// A track for slices, or for other tracks, which are shown in the order in which they are added.
  TrackId add_track(TrackId parent, std::string_view name);
  TrackId add_counter(TrackId parent, std::string_view name, std::string_view unit);

  void set(TrackId counter, Nanos time, double value);
  void begin(TrackId track, Nanos time, std::string_view name);
  void end(TrackId track, Nanos time);

 private:
  template <class Fill>
  void write_packet(const Fill& fill);
  template <class Fill>
  TrackId write_track(TrackId parent, std::string_view name, const Fill& fill);
  template <class Fill>
  void write_event(TrackId track, Nanos time, int type, const Fill& fill);

  OutputFile& file_;
  std::string packet_;
  std::uint64_t tracks_ = 0;
};

}  // namespace jobwatt::formats::perfetto
