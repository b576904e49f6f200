#include "acct/account/run_intake.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "acct/account/reconcile.hpp"
#include "acct/spool/run_record.hpp"
#include "analysis/load_runs.hpp"
#include "base/error.hpp"
#include "base/progress.hpp"
#include "record/run_folder.hpp"

namespace jobwatt {
namespace {

struct MergedRuns {
  std::vector<fs::path> folders;
  JobRecord record;
};

JobRecord record_with_names(const RunSummary& run, const Settings& settings) {
  const RunInfo& info = run.header.run;
  JobRecord record = record_of_run(run, settings);
  record.whole = info.job_id.empty();
  const std::set<std::string> ids(run.ids.begin(), run.ids.end());
  record.parts = {ids.begin(), ids.end()};
  record.cluster = info.cluster;
  record.job_id = record.whole ? key_of_lone_run(info.id) : info.job_id;
  record.restart = info.restart;
  record.name = info.name;
  struct stat status{};
  if (::stat(run.folders.front().c_str(), &status) != 0)
    throw Error(cannot("read", run.folders.front()));
  // Site mode's recordings name their user. One that a user made could bill another that way.
  const bool is_trusted = status.st_uid == 0 || status.st_uid == ::geteuid();
  record.set_user(is_trusted ? info.uid.value_or(status.st_uid) : status.st_uid);
  return record;
}

void merge_into(std::vector<MergedRuns>& job, MergedRuns run, const Settings& settings) {
  const auto overlapping = std::ranges::partition(
      job, [&](const MergedRuns& other) { return !share_node_time(other.record, run.record); });
  for (const MergedRuns& other : overlapping) {
    run.folders.insert(run.folders.begin(), other.folders.begin(), other.folders.end());
  }
  if (!overlapping.empty()) run.record = record_with_names(load_runs(run.folders), settings);
  job.erase(overlapping.begin(), overlapping.end());
  job.push_back(std::move(run));
}

}  // namespace

void read_runs(const std::vector<fs::path>& folders, const Settings& settings,
               const RecordTaker& taker) {
  std::map<std::tuple<std::string, std::string, std::optional<int>>, std::vector<MergedRuns>> jobs;
  ProgressBar progress("Reading runs", folders.size());
  std::size_t done = 0;
  for (const fs::path& folder : folders) {
    progress.show(done++);
    const RunSummary run = load_runs({folder});
    if (run.state == State::running) {
      tell(fmt::format("{} is still running; add it when it has ended", folder.native()));
    } else if (!run.nodes.empty()) {
      const JobRecord record = record_with_names(run, settings);
      merge_into(jobs[{record.cluster, record.job_id, record.restart}], {{folder}, record},
                 settings);
    } else if (const auto damage =
                   std::ranges::find(run.warnings, "recording-unreadable", &Warning::code);
               damage != run.warnings.end()) {
      taker.complain(damage->message);
    } else {
      tell(fmt::format("{} measured no node, so there is nothing to add", folder.native()));
    }
  }
  for (auto& [key, runs] : jobs) {
    for (MergedRuns& run : runs) taker.take(std::move(run.record));
  }
}

}  // namespace jobwatt
