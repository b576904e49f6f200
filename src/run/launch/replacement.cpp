#include "run/launch/replacement.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <thread>

#include <fmt/format.h>

#include "analysis/completeness.hpp"
#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"
#include "measure/sampler/sampler.hpp"
#include "recording/run_folder.hpp"

// Shared file systems have no locks to rely on, so the ranks agree through two facts. The new
// folder has a file with the launch's id before it has any recording, which tells a late rank to
// leave it alone. And a rename never overwrites a folder that holds something, so of the ranks that
// chose a name while the earlier run was still in place, only one succeeds.

namespace jobwatt::run {
namespace {

// The sampler of a job that was killed just now needs a moment to finish.
constexpr Nanos wait_for_earlier_run = 1s;

/// Empty for a command that is alone in its launch.
fs::path launch_file(const measure::SamplerPlan& plan, const std::optional<Launch>& launch,
                     const SchedulerJob& job) {
  if (!launch || !(launch->is_parallel() || launch->launcher == "torchrun")) return {};
  // The id of a torchrun on several nodes is the user's choice, and comes again the next time.
  const bool id_repeats = launch->launcher == "torchrun" && launch->nodes != 1 && !job.step;
  if (launch->id.empty() || id_repeats) {
    throw UsageError(fmt::format(
        "--replace cannot tell the ranks of this {} launch from those of an earlier one; leave it "
        "out, and give a new --run-id or rename {} before the launch",
        launch->launcher, plan.folder.native()));
  }
  return plan.folder / (".launch-" + to_identifier(launch->id, 200));
}

fs::path next_kept_folder(const fs::path& folder) {
  const std::string prefix = folder.filename().native() + '.';
  std::int64_t highest = 0;
  for (const std::string& name : list_folder(folder.parent_path())) {
    if (!name.starts_with(prefix)) continue;
    highest =
        std::max<std::int64_t>(highest, parse_integer<int>(name.substr(prefix.size())).value_or(0));
  }
  return folder.parent_path() / fmt::format("{}{}", prefix, highest + 1);
}

/// It reads little, since every rank asks it of every node's recording.
bool is_being_written(const fs::path& path) try {
  analysis::LoadedRecording recording{.file = analysis::RecordingFile::at(path)};
  std::error_code absent;
  const auto summarised = fs::last_write_time(recording::summary_path(path), absent);
  if (!absent && summarised >= fs::last_write_time(path, absent)) return false;
  const std::optional<recording::Header> header = recording::read_header(path);
  if (!header) return std::chrono::system_clock::now() - recording.file.changed < 5s;
  recording.summary.header = *header;
  return state_of(recording) == analysis::State::running;
} catch (const Error&) {
  return false;  // another rank has moved it
}

bool is_going_on(const measure::SamplerPlan& plan, const std::vector<fs::path>& recordings) {
  return sampler_socket_name(plan).connect().is_open() ||
         std::ranges::any_of(recordings, is_being_written);
}

/// False if another process was first.
bool keep_as(const fs::path& kept, const measure::SamplerPlan& plan) {
  const std::string id = kept.filename();
  if (!is_identifier(id)) {
    throw UsageError(
        fmt::format("--replace cannot keep the earlier run as {}, which is too long for an id; "
                    "give a shorter --run-id",
                    id));
  }
  if (::rename(plan.folder.c_str(), kept.c_str()) == 0) {
    if (!plan.settings.quiet)
      print_message(fmt::format("the earlier run {} is kept as {}", plan.run.id, id));
    return true;
  }
  const int failure = errno;
  if (failure == ENOENT || next_kept_folder(plan.folder) != kept) return false;
  throw Error(cannot("move aside the earlier run", plan.folder, failure) +
              "; give another --run-id or --out");
}

}  // namespace

void replace_earlier_run(const measure::SamplerPlan& plan, const std::optional<Launch>& launch,
                         const SchedulerJob& job) {
  if (plan.settings.run_id.empty()) {
    if (plan.settings.origin("replace").precedence != Precedence::flag) return;
    throw UsageError("--replace needs --run-id, to name the run that it starts afresh");
  }
  const fs::path claim = launch_file(plan, launch, job);
  const auto is_claimed = [&] { return !claim.empty() && ::access(claim.c_str(), F_OK) == 0; };
  const Deadline deadline = after(wait_for_earlier_run);
  while (!is_claimed()) {
    // The order matters: the name first, then what is in the folder, and then whose it is.
    const fs::path kept = next_kept_folder(plan.folder);
    const std::vector<fs::path> recordings = recording::recordings_in(plan.folder);
    const bool is_busy = is_going_on(plan, recordings);
    if (is_claimed()) return;
    if (!is_busy && (recordings.empty() || keep_as(kept, plan))) break;
    if (is_busy && passed(deadline)) {
      throw Error(fmt::format(
          "--replace cannot start run {} afresh, because it is still going on; wait for its end, "
          "give another --run-id, or leave out --replace to join it",
          plan.run.id));
    }
    std::this_thread::sleep_for(50ms);
  }
  // If the folder cannot be written, the sampler says so.
  if (!claim.empty() && recording::make_run_folder(plan.folder))
    Descriptor::open(claim, O_WRONLY | O_CREAT);
}

}  // namespace jobwatt::run
