#include "analysis/run_tags.hpp"

#include <fmt/format.h>

#include "base/host_list.hpp"
#include "recording/added_tags.hpp"

namespace jobwatt::analysis {
namespace {

/// From Slurm's and LSF's "4711_3", or PBS's "88[3]".
std::string array_index_of(const recording::RunInfo& info) {
  if (!info.array_task.empty()) return info.array_task.substr(info.array_task.find('_') + 1);
  const std::size_t open = info.job_id.find('[');
  if (open == std::string::npos || !info.job_id.ends_with(']')) return "";
  return info.job_id.substr(open + 1, info.job_id.size() - open - 2);
}

}  // namespace

void enter_tags(std::span<const LoadedRecording> recordings, RunSummary& run) {
  Tags tags;
  for (const LoadedRecording& recording : recordings) {
    const recording::RunInfo& info = recording.summary.header.run;
    if (const std::string index = array_index_of(info); !index.empty())
      tags[tag_name::array_index] = index;
    apply_tags(tags, info.tags);
  }
  std::vector<std::string> unreadable;
  apply_tags(tags, recording::added_tags(run.folders.back(), unreadable));
  if (!unreadable.empty()) {
    run.warnings.push_back({"tags-unreadable"_warning, "",
                            fmt::format("run {} lacks the tag in {}, which cannot be read",
                                        run.ids.back(), name_a_few(unreadable))});
  }
  if (run.folders.size() == 1) run.tags = tags;
  std::erase_if(run.tags, [&](const auto& tag) { return tags[tag.first] != tag.second; });
}

}  // namespace jobwatt::analysis
