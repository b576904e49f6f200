#include "analysis/copies.hpp"

#include <map>
#include <utility>

#include <fmt/format.h>

namespace jobwatt::analysis {
namespace {

/// What no two samplers have in common, and no copying or renaming changes.
std::string identity_of(const LoadedRecording& recording) {
  const recording::Header& header = recording.summary.header;
  const std::optional<recording::Anchor>& anchor = recording.summary.anchor;
  return fmt::format("{}/{}/{}/{}/{}/{}", header.run.id, header.node.host, header.node.boot_id,
                     header.sampler.pid, header.sampler.start_ticks,
                     anchor ? std::to_string(anchor->time.time_since_epoch().count())
                            : recording.file.path.filename().native());
}

}  // namespace

std::vector<LoadedRun> join_copies(std::vector<LoadedRun> runs, std::vector<Warning>& warnings) {
  struct Place {
    std::size_t run;
    std::size_t recording;
  };
  std::map<std::string, Place> places;
  std::vector<LoadedRun> joined;
  for (LoadedRun& run : runs) {
    std::size_t original = joined.size();
    for (const LoadedRecording& recording : run.recordings) {
      const auto known = places.empty() ? places.end() : places.find(identity_of(recording));
      if (known != places.end()) original = known->second.run;
    }
    if (original == joined.size()) {
      joined.push_back({run.folder});
      joined.back().recordings.reserve(run.recordings.size());
    } else {
      warnings.push_back({"run-copied"_warning, "",
                          fmt::format("{} and {} are copies of one run, which counts once",
                                      joined[original].folder.native(), run.folder.native())});
    }
    for (LoadedRecording& recording : std::exchange(run.recordings, {})) {
      std::vector<LoadedRecording>& own = joined[original].recordings;
      const auto [place, is_new] =
          places.try_emplace(identity_of(recording), Place{original, own.size()});
      if (is_new) {
        own.push_back(std::move(recording));
        continue;
      }
      LoadedRecording& known = joined[place->second.run].recordings[place->second.recording];
      if (recording.file.length > known.file.length) known = std::move(recording);
    }
  }
  return joined;
}

}  // namespace jobwatt::analysis
