#include "recording/reader.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "recording/frame.hpp"
#include "recording/json_payloads.hpp"

namespace jobwatt::recording {
namespace {

bool has_possible_times(const Block& block) {
  return std::ranges::all_of(block.times, is_possible_time, &Instant::time_since_epoch);
}

}  // namespace

RecordingReader::RecordingReader(RecordSink& sink)
    : sink_(sink), handler_([this](FrameKind kind, std::string_view payload) {
        if (!dispatch(kind, payload)) malformed_bytes_ += payload.size();
      }) {}

Damage RecordingReader::finish() {
  scanner_.finish(handler_);
  return {.lost_bytes = scanner_.damaged_bytes() + malformed_bytes_,
          .trailing_bytes = scanner_.trailing_bytes()};
}

bool RecordingReader::dispatch(FrameKind kind, std::string_view payload) {
  switch (kind) {
    case FrameKind::readings: {
      const auto blocks = decoder_.decode(payload);
      const bool is_valid = !blocks.empty() && std::ranges::all_of(blocks, has_possible_times);
      if (is_valid) sink_.take(blocks);
      return is_valid;
    }
    case FrameKind::description: {
      if (payload == last_description_) return true;
      last_description_ = payload;
      const auto description = decode_description(payload);
      if (description) sink_.describe(*description);
      return description.has_value();
    }
    case FrameKind::events: {
      const auto events = decode_events(payload);
      if (!events) return false;
      for (const Event& event : *events) sink_.note(event);
      return true;
    }
    case FrameKind::marks: {
      const auto marks = decode_marks(payload);
      if (marks) sink_.take_marks(*marks);
      return marks.has_value();
    }
    case FrameKind::profile: {
      const auto profile = decode_profile(payload);
      if (profile) sink_.take_profile(*profile);
      return profile.has_value();
    }
    case FrameKind::heartbeat:
      break;
  }
  return true;  // a kind from a later release
}

Damage read_recording(const fs::path& path, RecordSink& sink, std::uint64_t length,
                      const std::function<bool()>& enough) {
  const Descriptor file = Descriptor::open(path, O_RDONLY | O_NONBLOCK);
  if (!file) throw Error(cannot("read", path));
  RecordingReader reader(sink);
  std::array<char, 1U << 16> chunk;
  try {
    while (length > 0 && !(enough && enough())) {
      const ssize_t count =
          ::read(file.get(), chunk.data(), std::min<std::uint64_t>(chunk.size(), length));
      if (count < 0) throw Error(errno_text());
      if (count == 0) break;
      reader.feed({chunk.data(), static_cast<std::size_t>(count)});
      length -= count;
    }
    return reader.finish();
  } catch (const Error& error) {
    throw Error(fmt::format("cannot read {}: {}", path.native(), error.what()));
  }
}

void RecordingTail::skip_to_last(std::uint64_t bytes) {
  std::error_code absent;
  const std::uint64_t length = fs::file_size(path_, absent);
  if (!absent && length > bytes) offset_ = length - bytes;
}

void RecordingTail::advance() {
  // NFS shows what another node has appended only to those who open the file anew.
  const Descriptor file = Descriptor::open(path_, O_RDONLY | O_NONBLOCK);
  if (!file && errno == ENOENT && offset_ == 0) return;
  if (!file) throw Error(cannot("read", path_));
  std::array<char, 1U << 16> chunk;
  for (;;) {
    const ssize_t count =
        ::pread(file.get(), chunk.data(), chunk.size(), static_cast<off_t>(offset_));
    if (count < 0) throw Error(cannot("read", path_));
    if (count == 0) return;
    offset_ += count;
    reader_.feed({chunk.data(), static_cast<std::size_t>(count)});
  }
}

}  // namespace jobwatt::recording
