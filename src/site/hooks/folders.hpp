#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "base/descriptor.hpp"
#include "base/files.hpp"

// What a node's spool and the gather folder have in common: a folder for each job, locks and
// limits.

namespace jobwatt::site {

enum class Lock { shared, exclusive };

/// Held until every copy of the descriptor is closed, so a process that dies leaves none behind.
/// Empty if it could not be taken by the deadline. The file is made if need be.
Descriptor take_lock(const fs::path& file, Lock kind, Deadline deadline);

bool path_exists(const fs::path& path);
/// Throws Error.
void make_folder(const fs::path& folder);
/// Makes an empty file, unless there is one. Throws Error.
void make_empty_file(const fs::path& file);
std::optional<Nanos> age_of(const fs::path& path);

struct Limits {
  double mib = 0;
  double days = 0;

  bool is_too_old(Nanos age) const { return to_seconds(age) > days * 86400; }
  bool is_too_large(std::uint64_t bytes) const {
    return static_cast<double>(bytes) > mib * (1 << 20);
  }
};

/// Calls `remove` for the folders in `parent` that are too old, and then for the oldest while they
/// are too large together. `remove` returns whether it removed the folder. Returns the bytes that
/// remain.
std::uint64_t enforce_limits(const fs::path& parent, const Limits& limits,
                             const std::function<bool(const fs::path&, bool is_old)>& remove);

/// Calls `is_done` at growing intervals until it is true. False if the deadline passes first.
bool poll_until(Deadline deadline, Nanos longest_pause, const std::function<bool()>& is_done);

}  // namespace jobwatt::site
