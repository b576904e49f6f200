#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <utility>

#include "base/files.hpp"
#include "recording/events.hpp"
#include "recording/frame.hpp"
#include "recording/header.hpp"
#include "recording/marks.hpp"
#include "recording/profile.hpp"
#include "recording/readings.hpp"

namespace jobwatt::recording {

/// Receives what a recording holds, in its order. Descriptions and events may come repeatedly.
class RecordSink {
 public:
  virtual ~RecordSink() = default;
  virtual void describe(const Description& description) = 0;
  virtual void note(const Event& event) = 0;
  /// The blocks of one frame.
  virtual void take(std::span<const Block> blocks) = 0;
  virtual void take_marks(const Marks& /*marks*/) {}
  virtual void take_profile(const Profile& /*profile*/) {}
};

struct Damage {
  std::uint64_t lost_bytes = 0;      ///< Unreadable, before the last intact frame.
  std::uint64_t trailing_bytes = 0;  ///< After it: a cut frame, or one that is being written.
};

/// Turns the bytes of a recording, in pieces of any size, into calls of a sink.
class RecordingReader {
 public:
  explicit RecordingReader(RecordSink& sink);
  RecordingReader(const RecordingReader&) = delete;
  RecordingReader& operator=(const RecordingReader&) = delete;

  void feed(std::string_view bytes) { scanner_.feed(bytes, handler_); }
  Damage finish();

 private:
  /// False if the payload is malformed.
  bool dispatch(FrameKind kind, std::string_view payload);

  RecordSink& sink_;
  FrameScanner scanner_;
  FrameScanner::Handler handler_;
  ReadingsDecoder decoder_;
  std::string last_description_;
  std::uint64_t malformed_bytes_ = 0;
};

/// Reads a file into `sink`, up to `length` bytes or until `enough` says so. Throws Error.
Damage read_recording(const fs::path& path, RecordSink& sink, std::uint64_t length = UINT64_MAX,
                      const std::function<bool()>& enough = {});

/// Reads a recording that is still being written.
class RecordingTail {
 public:
  RecordingTail(fs::path path, RecordSink& sink) : path_(std::move(path)), reader_(sink) {}

  /// Passes on the frames that are complete by now. Throws Error, unless the file is yet to come.
  void advance();
  /// Before the first `advance`: passes over all but about this much.
  void skip_to_last(std::uint64_t bytes);
  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
  RecordingReader reader_;
  std::uint64_t offset_ = 0;
};

}  // namespace jobwatt::recording
