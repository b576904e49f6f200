#pragma once

#include <cstdint>
#include <optional>

#include "base/clock.hpp"
#include "base/descriptor.hpp"
#include "base/files.hpp"

// What has become of an open recording that a job or a user may have moved, removed or replaced.

namespace jobwatt::measure {

/// It changes when this node moves or removes the file or a folder above it.
fs::path kernel_name_of(const Descriptor& file);

/// As this node last saw it, so that no file server is asked.
std::optional<std::uint64_t> cached_size_of(const Descriptor& file);

enum class FileAtPath { this_file, another_file, none, unknown };

FileAtPath file_at(const fs::path& path, const Descriptor& file);

/// Nothing if it was removed, or has a name under which no reader would look for a recording.
std::optional<fs::path> find_moved_recording(const fs::path& former, const Descriptor& file);

/// "git stash --all" takes ignored files too, and "git stash pop" fails if they are there again.
/// `since` is when the file was made, by the file system's clock.
bool may_be_in_git_stash(const fs::path& path, WallTime since);

}  // namespace jobwatt::measure
