#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "analysis/node_merge.hpp"
#include "analysis/run_summary.hpp"

namespace jobwatt::analysis {

struct LoadOptions {
  /// After this, recordings that have no summary yet are left out, and reported as such.
  std::optional<Deadline> analyse_until;
  /// A recording that could not be stored whole, summarised by its sampler. It replaces the file.
  std::optional<LoadedRecording> in_memory;
  bool show_progress = false;
  /// For the summary of a command, where earlier ones ran under the same id.
  bool only_latest_launch = false;
};

/// The sum of these runs, with each node's time counted once. Throws Error.
RunSummary load_runs(const std::vector<fs::path>& folders, const LoadOptions& options = {});

/// The same for one run whose recordings have been analysed already.
RunSummary summarise_run(const fs::path& folder, std::vector<LoadedRecording> recordings);

/// The folder itself if it is a run, or else the runs in it. Throws Error.
std::vector<fs::path> runs_at(const fs::path& folder);

/// Hands each of these runs to `take` with its index, on several threads. Returns the indices with
/// the oldest run first. Throws Error.
std::vector<std::size_t> load_each_run(const std::vector<fs::path>& folders,
                                       const std::function<void(std::size_t, RunSummary)>& take);

/// Fills `run.parts`. Throws Error.
void add_parts(RunSummary& run);

/// The runs of a scheduler's job, or of all tasks of a job array. Throws Error if there are none.
std::vector<fs::path> runs_of_job(const fs::path& folder, std::string_view job);

/// Looks beside the run for other attempts of its job, and names them.
void find_other_attempts(RunSummary& run);

}  // namespace jobwatt::analysis
