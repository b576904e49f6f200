#pragma once

#include <cstdint>
#include <utility>

#include "recording/reader.hpp"

namespace jobwatt::recording {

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
