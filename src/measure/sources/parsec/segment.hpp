#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "measure/sources/parsec/schema.hpp"

namespace jobwatt::measure::parsec {

using Value = std::variant<std::int64_t, std::uint64_t, double>;

/// A schema and what each of its blocks holds.
struct Contents {
  Schema schema;
  /// For each level, block after block, a value for each property.
  std::array<std::vector<Value>, levels.size()> values;

  const Value& at(Level level, int block, std::size_t property) const {
    return values[level][block * schema.sections[level].properties.size() + property];
  }
};

/// A segment at one moment.
struct Snapshot {
  Contents contents;
  int version = 0;  ///< Rises with every taskpool, which also zeroes all values.
  bool running = false;
  WallTime modified;  ///< Moves when PaRSEC resizes or maps it, but not with every store.
  uid_t owner = 0;

  bool has_same_bytes(const Snapshot& other) const;
};

/// Where shm_open() puts the segment of this name.
fs::path segment_path(std::string_view name);

/// Throws Error if it is absent or malformed, as it also is while PaRSEC rewrites it. The file is
/// never mapped, because its writer may shrink it.
Snapshot read_segment(const fs::path& path);

/// The same, but a rewrite is given some time to finish.
Snapshot read_segment_patiently(const fs::path& path);

/// False only if it is certain that no process has the segment open or mapped.
bool may_have_writer(const fs::path& path);

}  // namespace jobwatt::measure::parsec
