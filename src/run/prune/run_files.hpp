#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/files.hpp"

namespace jobwatt::run::prune {

/// What a run's folder holds. No symbolic link is followed to find out.
struct RunFiles {
  struct Entry {
    fs::path path;  ///< Inside the run's folder.
    bool is_folder = false;
  };

  std::vector<Entry> entries;  ///< A folder comes after its content.
  std::uint64_t bytes = 0;     ///< The space that removing them frees.
  WallTime changed;            ///< Of the newest file that is no cache.
  /// Why the folder must stay whole; empty if all in it is jobwatt's, the user's and writable.
  std::string obstacle;

  static RunFiles of(const fs::path& run);
  bool has(const fs::path& path) const;
};

/// Renames the run, so that it is never seen in part, and then removes it. Throws Error, also if it
/// has changed since `planned` was taken.
void remove_run(const fs::path& run, const RunFiles& planned);

/// The renamed folders that a removal left behind when it was killed.
std::vector<fs::path> remains_in(const fs::path& folder);

/// Removes these entries, and then the folder. Throws Error.
void remove_files(const fs::path& run, const RunFiles& files);

}  // namespace jobwatt::run::prune
