#include "site/accounting/account/run_ingest.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <tuple>

#include <boost/pending/disjoint_sets.hpp>

#include "analysis/load_runs.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "site/accounting/account/reconcile.hpp"
#include "site/accounting/spool/run_record.hpp"
#include "site/accounting/spool/spool.hpp"
#include "site/hooks/account_entry.hpp"

namespace jobwatt::site {
namespace {

uid_t owner_of(const fs::path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) throw Error(cannot("read", path));
  return status.st_uid;
}

/// Site mode's files name their user, and one that a user made could bill another that way. So they
/// are believed only of those who could write the account anyway.
std::set<uid_t> trusted_owners(const Settings& settings) {
  std::set<uid_t> owners{0, ::geteuid()};
  for (const fs::path& path : {gather_dir_of(settings), fs::path(site_database(settings))}) {
    struct stat status{};
    if (::stat(path.c_str(), &status) == 0) owners.insert(status.st_uid);
  }
  return owners;
}

/// What came of reading one folder, or several as one.
struct ReadRun {
  fs::path folder;
  std::optional<JobRecord> record;
  std::string remark;  ///< Why there is no record, if that is no error.
  std::string damage;  ///< Why there is no record, if that is an error.
};

class RunReader {
 public:
  explicit RunReader(const Settings& settings)
      : settings_(settings), trusted_(trusted_owners(settings)) {}

  /// The folder of site mode's job that a run belongs to, if it is to be believed.
  std::optional<fs::path> site_job_of(const fs::path& run) const {
    const auto job = gathered_job_of(run);
    return job && trusted_.contains(owner_of(*job)) ? job : std::nullopt;
  }

  ReadRun read(const fs::path& folder) const {
    const analysis::RunSummary run = analysis::load_runs({folder});
    const auto damage =
        std::ranges::find(run.warnings, "recording-unreadable"_warning, &analysis::Warning::code);
    if (run.state == analysis::State::running) {
      return {.remark = folder.native() + " is still running; add it when it has ended"};
    }
    if (!run.nodes.empty()) return {folder, record_of(run)};
    if (damage != run.warnings.end()) return {.damage = damage->message};
    return {.remark = folder.native() + " measured no node, so there is nothing to add"};
  }

  JobRecord merge(const std::vector<const ReadRun*>& runs) const {
    if (runs.size() == 1) return *runs.front()->record;
    std::vector<fs::path> folders;
    std::set<std::string> ids;
    std::vector<const JobRecord*> records;
    double at_stake_joules = 0;
    for (const ReadRun* run : runs) {
      folders.push_back(run->folder);
      records.push_back(&*run->record);
      if (ids.insert(run->record->parts.front()).second)
        at_stake_joules += run->record->figures.at_stake_joules.value_or(0);
    }
    JobRecord record = record_of(analysis::load_runs(folders));
    record.tags = joined_tags(records);
    set_advice(record, leading_advice(records), at_stake_joules);
    record.parts = {ids.begin(), ids.end()};
    return record;
  }

 private:
  /// A run goes by the id in its recordings, which stays when its folder is moved or renamed.
  JobRecord record_of(const analysis::RunSummary& run) const {
    const recording::RunInfo& info = run.header.run;
    JobRecord record = record_of_run(run, settings_);
    record.whole = info.job_id.empty();
    record.parts = {info.id};
    record.cluster = info.cluster;
    record.job_id = record.whole ? key_of_lone_run(info.id) : info.job_id;
    record.array_task = info.array_task;
    record.het_job = info.het_job;
    record.restart = info.restart;
    record.name = info.name;
    const uid_t owner = owner_of(run.folders.front());
    record.set_user(trusted_.contains(owner) ? info.uid.value_or(owner) : owner);
    return record;
  }

  const Settings& settings_;
  std::set<uid_t> trusted_;
};

/// The runs of one job that have to be analysed together: those that measured a node at the same
/// time, and the copies of one. Outside a job, only copies.
std::map<std::size_t, std::vector<const ReadRun*>> overlapping_groups(
    const std::vector<const ReadRun*>& runs) {
  using Place = std::pair<std::string, std::uint64_t>;
  std::map<Place, std::vector<std::tuple<double, double, std::size_t>>> times;
  std::map<Place, std::size_t> originals;
  boost::disjoint_sets_with_storage<> sets(runs.size());
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const JobRecord& record = *runs[i]->record;
    for (const auto& [host, part] : record.nodes) {
      if (part.first_execution != 0) {
        sets.union_set(originals.try_emplace({host, part.first_execution}, i).first->second, i);
      }
      times[{host, record.whole ? part.first_execution : 0}].emplace_back(part.time.start,
                                                                          part.time.end, i);
    }
  }
  for (auto& [place, spans] : times) {
    std::ranges::sort(spans);
    double reached = 0;
    std::size_t last = 0;
    for (const auto& [start, end, run] : spans) {
      if (start < reached - wall_jitter_s) sets.union_set(last, run);
      if (end <= reached) continue;
      reached = end;
      last = run;
    }
  }
  std::map<std::size_t, std::vector<const ReadRun*>> by_set;
  for (std::size_t i = 0; i < runs.size(); ++i) by_set[sets.find_set(i)].push_back(runs[i]);
  return by_set;
}

}  // namespace

void read_runs(const std::vector<fs::path>& folders, const Settings& settings,
               const RecordTaker& taker) {
  const RunReader reader(settings);
  std::set<fs::path> site_jobs;
  std::vector<ReadRun> runs;
  for (const fs::path& folder : folders) {
    if (const auto job = reader.site_job_of(folder)) {
      site_jobs.insert(*job);
    } else {
      runs.push_back({folder});
    }
  }
  ProgressBar gathered("Adding the site's jobs", site_jobs.size());
  for (std::size_t done = 0; const fs::path& job : site_jobs) {
    taker.take(record_of_gathered_job(job, settings));
    gathered.show(++done);
  }

  for_each_in_parallel(runs.size(), "Reading runs",
                       [&](std::size_t i) { runs[i] = reader.read(runs[i].folder); });
  using JobKey = std::tuple<std::string, std::string, std::optional<int>>;
  std::map<JobKey, std::vector<const ReadRun*>> jobs;
  for (const ReadRun& run : runs) {
    if (!run.remark.empty()) print_message(run.remark);
    if (!run.damage.empty()) taker.report_error(run.damage);
    if (const auto& record = run.record) {
      jobs[{record->cluster, record->job_id, record->restart}].push_back(&run);
    }
  }
  ProgressBar added("Adding jobs", jobs.size());
  for (std::size_t done = 0; const auto& [key, of_job] : jobs) {
    for (const auto& [set, group] : overlapping_groups(of_job)) taker.take(reader.merge(group));
    added.show(++done);
  }
}

}  // namespace jobwatt::site
