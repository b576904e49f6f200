#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "recording/header.hpp"

namespace jobwatt::recording {

std::string recording_name(std::string_view host, std::string_view tag);
/// A name that no other sampler will choose: "n1.3fa9c2d0.jwr".
std::string new_recording_name(std::string_view host);

/// Where the summary of a recording is cached.
fs::path summary_path(const fs::path& recording);

/// Where the readings of a meter are that was added to a recording afterwards, and all such files.
fs::path added_meter_path(const fs::path& recording, std::string_view name);
std::vector<fs::path> added_meters_of(const fs::path& recording);

std::vector<fs::path> recordings_in(const fs::path& run);

/// Makes a run's folder. A new one gets a .gitignore that names only our own files, so that a job's
/// "git stash -u" or "git clean" passes over them. False, with errno, if there is no folder.
bool make_run_folder(const fs::path& run);

/// Undoes that, unless something else has been put there.
void remove_run_folder_if_unused(const fs::path& run);

/// The id by which a run goes. Recordings are never rewritten, so those of a run that --replace has
/// kept as "ID.1" still say "ID".
std::string run_id_in(const fs::path& run, const std::string& recorded_id);

/// The runs in a folder of runs, with those that were killed before their first recording. An empty
/// folder is more likely the user's own, and counts only where there is no other run.
std::vector<fs::path> runs_in(const fs::path& folder);

/// Nothing if the recording has none yet. Throws Error.
std::optional<Header> read_header(const fs::path& recording);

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

}  // namespace jobwatt::recording
