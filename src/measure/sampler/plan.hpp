#pragma once

#include "base/files.hpp"
#include "measure/sources/source.hpp"
#include "recording/header.hpp"
#include "settings/settings.hpp"

namespace jobwatt::measure {

/// What a sampler is told by the wrapper that starts it.
struct SamplerPlan {
  Settings settings;
  fs::path folder;  ///< The run's, absolute.
  recording::RunInfo run;
  recording::NodeInfo node;      ///< What the scheduler says of it; the sampler finds out the rest.
  FindRank find_rank = nullptr;  ///< For the processes that mark.
  fs::path cgroup;               ///< The job's, where a scheduler's hook names it.
  std::string session_address;   ///< For markers, where the job has no wrapper of ours.
  fs::path working_folder;       ///< If it lies in a git checkout, the commit is recorded.
};

SourceContext source_context(const Settings& settings,
                             std::string_view job_scope = recording::scope::processes);

/// `node` with this machine's name and hardware filled in.
recording::NodeInfo describe_node(const Settings& settings, recording::NodeInfo node = {});

recording::Header make_header(const SamplerPlan& plan);

/// Where the sampler listens for markers. It is the same on every node, since a launcher may carry
/// one wrapper's environment to all of them.
std::string marker_address(const SamplerPlan& plan);

bool source_is_wanted(const Settings& settings, std::string_view source);
bool series_is_wanted(const Settings& settings, const recording::Series& series);

/// Throws UsageError if a pattern can match no source, which is surely a typing error.
void check_source_filters(const Settings& settings);

/// As often as asked, but no faster than its hardware updates, and often enough to see every wrap.
Nanos reading_period(const Settings& settings, Pace pace,
                     const std::vector<recording::Series>& series);

}  // namespace jobwatt::measure
