#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "measure/sources/parsec/segment.hpp"

namespace jobwatt::compat::peek {

struct RegionUse {
  std::uint64_t calls = 0;
  Nanos own{};
};

/// A rank in the shape of a PaRSEC segment, whose execution units are its threads.
struct RankSnapshot {
  std::string host;  ///< Empty for a segment.
  measure::parsec::Contents contents;
  std::map<std::string, RegionUse> regions;
};

/// A run or a segment at one moment.
struct JobSnapshot {
  bool running = false;
  std::vector<RankSnapshot> ranks;
  std::map<std::string, std::string> series;  ///< The unit of each that the samplers read.
};

/// Takes snapshots of a run or a segment.
class SnapshotSource {
 public:
  SnapshotSource() = default;
  SnapshotSource(const SnapshotSource&) = delete;
  SnapshotSource& operator=(const SnapshotSource&) = delete;
  virtual ~SnapshotSource() = default;

  /// One that is not running holds the final values. Throws Error.
  virtual JobSnapshot take_snapshot() = 0;
};

/// It follows the recordings, so it works from any machine that sees the folder.
std::unique_ptr<SnapshotSource> watch_run(const fs::path& folder);

/// `place` is a file, or else the name of a shared memory segment.
std::unique_ptr<SnapshotSource> watch_segment(const std::string& place);

}  // namespace jobwatt::compat::peek
