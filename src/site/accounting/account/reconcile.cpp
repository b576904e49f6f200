#include "site/accounting/account/reconcile.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "run/plugins/records.hpp"

namespace jobwatt::site {
namespace {

/// Clocks differ, and a log's line is written some time after the end.
constexpr double time_tolerance_s = 600;
/// Steps further apart than this belong to two jobs that were given the same id.
constexpr double longest_pause_s = 14 * 86400;

bool is_timed(const JobRecord& record) { return record.time && record.figures.duration_s; }

/// What is unknown agrees with anything.
bool names_agree(const JobRecord& one, const JobRecord& other) {
  return (one.cluster.empty() || other.cluster.empty() || one.cluster == other.cluster) &&
         (!one.restart || !other.restart || one.restart == other.restart);
}

/// Users choose the ids of runs, so two may have one id at the same time. Nothing if the records
/// cannot tell.
std::optional<bool> are_copies(const JobRecord& one, const JobRecord& other) {
  std::optional<bool> found = false;
  for (const auto& [host, part] : one.nodes) {
    const auto same = other.nodes.find(host);
    if (same == other.nodes.end()) continue;
    if (part.first_execution == 0 || same->second.first_execution == 0) {
      found.reset();
    } else if (part.first_execution == same->second.first_execution) {
      return true;
    }
  }
  return found;
}

bool repeats(const JobRecord& one, const JobRecord& other) {
  if (one.route != other.route || one.parts != other.parts || !names_agree(one, other))
    return false;
  if (one.route == Route::run) {
    if (const auto known = are_copies(one, other)) return *known;
  }
  if (!one.time || !other.time) return one.uid == other.uid;
  const double gap = one.time->gap_to(*other.time);
  if (!is_timed(one) || !is_timed(other)) return gap <= time_tolerance_s;
  return gap < 0 || one.time->start == other.time->start;
}

/// Whether a record lacks nodes or time that another of the same run or job has.
bool is_earlier_version(const JobRecord& one, const JobRecord& other) {
  if (one.node_count != other.node_count) return one.node_count < other.node_count;
  const auto node_s = [](const JobRecord& record) {
    double seconds = 0;
    for (const auto& [host, part] : record.nodes) seconds += part.time.end - part.time.start;
    return seconds;
  };
  return node_s(one) < node_s(other) - wall_jitter_s;
}

/// The lines of one application may lie in two logs.
void complete_figures(JobRecord& kept, const JobRecord& other) {
  if (!kept.figures.joules && other.figures.joules) {
    kept.currency = other.currency;
    kept.assumed_factors = other.assumed_factors;
    kept.incomplete = other.incomplete;
    kept.hardware_joules = other.hardware_joules;
  }
  kept.figures.complete_from(other.figures);
}

/// The records of one job.
class JobRecords {
 public:
  explicit JobRecords(const JobRecord& first) : known_{.whole = first.whole, .uid = first.uid} {
    add(first);
  }

  /// The less, the better the record fits; nothing if it is another job's.
  std::optional<double> distance_to(const JobRecord& record) const {
    if (!names_agree(known_, record)) return std::nullopt;
    const auto has_same_route = [&](const JobRecord* own) { return own->route == record.route; };
    if (record.whole && std::ranges::any_of(records_, has_same_route)) return std::nullopt;
    const bool same_user = known_.uid == record.uid;
    if (!known_.time || !record.time) {
      return same_user ? std::optional(longest_pause_s) : std::nullopt;
    }
    const double gap = known_.time->gap_to(*record.time);
    const bool is_bounded = known_.whole && is_timed(*records_.front());
    const double limit = same_user && !is_bounded ? longest_pause_s : time_tolerance_s;
    return gap <= limit ? std::optional(gap) : std::nullopt;
  }

  void add(const JobRecord& record) {
    records_.push_back(&record);
    if (known_.cluster.empty()) known_.cluster = record.cluster;
    if (!known_.restart) known_.restart = record.restart;
    if (!known_.time) known_.time = record.time;
    if (record.time && !known_.whole) known_.time->extend(*record.time);
  }

  const std::vector<const JobRecord*>& records() const { return records_; }

 private:
  JobRecord known_;
  std::vector<const JobRecord*> records_;
};

/// The sort key that puts first the records which identify their job best. The others are added to
/// their jobs.
auto certainty(const JobRecord* record) {
  return std::tuple<bool, Route, bool, double, const std::vector<std::string>&>(
      !record->whole, record->route, !record->time, record->time.value_or(WallSpan{}).start,
      record->parts);
}

std::vector<JobRecords> sort_into_jobs(const std::vector<JobRecord>& records) {
  std::vector<const JobRecord*> order;
  order.reserve(records.size());
  for (const JobRecord& record : records) order.push_back(&record);
  std::ranges::stable_sort(order, {}, certainty);

  std::vector<JobRecords> jobs;
  for (const JobRecord* record : order) {
    JobRecords* nearest = nullptr;
    std::optional<double> least;
    for (JobRecords& records_of_job : jobs) {
      const auto distance = records_of_job.distance_to(*record);
      if (!distance || (least && *distance > *least)) continue;
      nearest = &records_of_job;
      least = distance;
    }
    if (nearest) {
      nearest->add(*record);
    } else {
      jobs.emplace_back(*record);
    }
  }
  return jobs;
}

}  // namespace

std::string key_of_lone_run(const std::string& run_id) {
  return key_without_job(run::apid_of({.id = run_id}));
}

bool take_record(std::vector<JobRecord>& known, JobRecord arrival) {
  const auto old =
      std::ranges::find_if(known, [&](const JobRecord& each) { return repeats(each, arrival); });
  if (old == known.end()) {
    known.push_back(std::move(arrival));
    return true;
  }
  // The later record wins, unless it is an amendment that was overtaken or a copy that was made too
  // soon.
  JobRecord& kept = *old;
  const bool stands = !is_earlier_version(arrival, kept);
  if (stands) std::swap(kept, arrival);
  const JobRecord& other = arrival;
  if (!kept.time || (!is_timed(kept) && is_timed(other))) kept.time = other.time;
  if (kept.cluster.empty()) kept.cluster = other.cluster;
  // A run that is read again has all its figures anew, and one that it has lost was wrong.
  if (kept.route == Route::rur) complete_figures(kept, other);
  return stands;
}

std::vector<AccountedJob> jobs_of(const std::vector<JobRecord>& records) {
  // Whatever has the same key is one job.
  using Key = std::tuple<std::string, int, std::optional<std::int64_t>>;
  std::map<Key, std::pair<std::vector<const JobRecord*>, AccountedJob>> by_key;
  for (const JobRecords& records_of_job : sort_into_jobs(records)) {
    AccountedJob job = sum_job(records_of_job.records());
    const auto key = [&] {
      return Key{
          job.cluster, job.restart.value_or(0),
          job.time ? std::optional(std::llround(std::floor(job.time->start))) : std::nullopt};
    };
    // Runs that took one id within a second are jobs of their own, and go under the next second.
    while (!job.run_id.empty() && job.time && by_key.contains(key())) {
      job.time->start = std::floor(job.time->start) + 1;
      job.time->end = std::max(job.time->end, job.time->start);
    }
    auto& [all, summed] = by_key[key()];
    const bool is_new = all.empty();
    all.insert(all.end(), records_of_job.records().begin(), records_of_job.records().end());
    summed = is_new ? std::move(job) : sum_job(all);
  }
  std::vector<AccountedJob> jobs;
  jobs.reserve(by_key.size());
  for (auto& [key, entry] : by_key) jobs.push_back(std::move(entry.second));
  return jobs;
}

}  // namespace jobwatt::site
