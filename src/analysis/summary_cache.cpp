#include "analysis/summary_cache.hpp"

#include <sys/stat.h>

#include <fmt/format.h>

#include "analysis/added_meters.hpp"
#include "analysis_version.hpp"
#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/packing.hpp"
#include "recording/run_folder.hpp"

namespace jobwatt::analysis {
namespace {

std::string cache_key(std::uint64_t length, std::string_view packed) {
  return fmt::format("jobwatt summary {} {} {}\n", analysis_version, length,
                     digest_hex(packed, 16));
}

}  // namespace

RecordingFile RecordingFile::at(fs::path path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) throw Error(cannot("read", path));
  return {std::move(path), static_cast<std::uint64_t>(status.st_size),
          to_wall_time(status.st_mtim)};
}

std::string pack_summary(const NodeSummary& summary) { return pack(summary); }

std::optional<NodeSummary> unpack_summary(std::string_view bytes) {
  return unpack<NodeSummary>(bytes);
}

std::optional<NodeSummary> read_cached_summary(const RecordingFile& recording) {
  const fs::path path = recording::summary_path(recording.path);
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  if (to_wall_time(status.st_mtim) < recording.changed) return std::nullopt;
  const std::string content = read_file(path).value_or("");
  const std::string_view packed = std::string_view(content).substr(content.find('\n') + 1);
  if (!content.starts_with(cache_key(recording.length, packed))) return std::nullopt;
  std::optional<NodeSummary> summary = unpack_summary(packed);
  if (summary &&
      summary->added_meters_stamp != added_meters_stamp(recording.path, lacks_own_meter(*summary)))
    return std::nullopt;
  return summary;
}

void cache_summary(const fs::path& recording, std::uint64_t length,
                   const NodeSummary& summary) try {
  const std::string packed = pack_summary(summary);
  replace_file(recording::summary_path(recording), cache_key(length, packed) + packed);
} catch (const Error&) {
  return;
}

}  // namespace jobwatt::analysis
