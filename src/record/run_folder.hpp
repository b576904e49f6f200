#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "record/header.hpp"

namespace jobwatt {

std::string recording_name(std::string_view host, std::string_view tag);
/// A name that no other sampler will choose: "n1.3fa9c2d0.jwr".
std::string new_recording_name(std::string_view host);

/// Where the summary of a recording is cached.
fs::path summary_path(const fs::path& recording);

std::vector<fs::path> recordings_in(const fs::path& run);

/// The runs in a folder of runs. One that was killed before it wrote anything is an empty folder.
std::vector<fs::path> runs_in(const fs::path& folder);

/// What the start of one of its recordings says of a run.
struct RunLabel {
  fs::path folder;
  RunInfo run;
  WallTime started;
};

RunLabel label_run(const fs::path& run);

/// The runs in a folder of runs, oldest first.
std::vector<RunLabel> label_runs(const fs::path& folder);

/// `path` if it is a run, or else the latest run in it. A bare id is also looked for in `runs`.
/// Throws Error.
fs::path resolve_run(const fs::path& path, const fs::path& runs);

}  // namespace jobwatt
