#pragma once

#include <cstdint>
#include <optional>

#include "analysis/node_summary.hpp"
#include "base/files.hpp"

namespace jobwatt::analysis {

/// What is known of a recording without reading it.
struct RecordingFile {
  fs::path path;
  std::uint64_t length = 0;
  WallTime changed;

  /// Throws Error.
  static RecordingFile at(fs::path path);
};

/// For copies of the same build only.
std::string pack_summary(const NodeSummary& summary);
std::optional<NodeSummary> unpack_summary(std::string_view bytes);

/// Nothing unless it is whole, and was made by this analysis from the recording and its added
/// meters as they are now.
std::optional<NodeSummary> read_cached_summary(const RecordingFile& recording);

/// It is only a cache: a failure is no error.
void cache_summary(const fs::path& recording, std::uint64_t length, const NodeSummary& summary);

}  // namespace jobwatt::analysis
