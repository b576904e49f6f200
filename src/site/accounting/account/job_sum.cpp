
#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "site/accounting/account/reconcile.hpp"
#include "site/accounting/spool/job_record.hpp"

namespace jobwatt::site {
namespace {

// Wide limits: they are to catch counters that wrapped, were reset or stood still.
constexpr double most_billed_node_watts = 30e3;
constexpr double least_node_watts = 0.1;
constexpr double most_machine_watts = 100e6;
constexpr double longest_job_s = 90 * 86400;
/// In a shorter time a counter may not have advanced.
constexpr double shortest_checked_s = 10;

/// Why no machine can have drawn a record's energy; empty if one can.
std::string why_implausible(const JobRecord& record) {
  if (!record.figures.joules) return {};
  const double joules = record.hardware_joules.value_or(*record.figures.joules);
  if (joules < 0 || record.figures.joules < 0) return "negative energy";
  if (record.figures.duration_s.value_or(0) < 0) return "it ended before it began";

  const double nodes = std::max(record.node_count, 1);
  const auto& seconds = record.figures.duration_s;
  const double most_watts =
      record.node_count > 0 ? most_billed_node_watts * nodes : most_machine_watts;
  if (!seconds) {
    return joules > most_watts * longest_job_s ? "more energy than any job can use" : "";
  }
  // A log's times are whole seconds.
  const bool too_much = joules > most_watts * (*seconds + 1);
  const bool too_little =
      *seconds >= shortest_checked_s && joules < least_node_watts * nodes * *seconds;
  if (!too_much && !too_little) return {};
  return fmt::format("{}{}", format_si(joules / std::max(*seconds, 1.0) / nodes, "W"),
                     record.node_count > 0 ? " a node" : "");
}

using Records = std::vector<const JobRecord*>;

/// What one route says, with nothing in it twice.
struct RouteView {
  Records records;
  bool lost_some = false;

  bool has_energy() const {
    return std::ranges::any_of(records,
                               [](auto* each) { return each->figures.joules.has_value(); });
  }
};

/// The times at which some runs measured each node. They do not overlap.
class MeasuredTimes {
 public:
  bool overlaps(const JobRecord& run) const {
    return std::ranges::any_of(run.nodes, [&](const auto& node) {
      const WallSpan& time = node.second.time;
      const auto next = ends_.lower_bound({node.first, time.end - wall_jitter_s});
      if (next == ends_.begin()) return false;
      const auto last = std::prev(next);
      if (last->first.first != node.first) return false;
      return time.gap_to({last->first.second, last->second}) < -wall_jitter_s;
    });
  }

  void add(const JobRecord& run) {
    for (const auto& [host, part] : run.nodes) {
      if (part.time.end - part.time.start <= wall_jitter_s) continue;
      ends_[{host, part.time.start}] = part.time.end;
    }
  }

 private:
  std::map<std::pair<std::string, double>, double> ends_;  ///< By host and start.
};

/// Of runs that measured a node at the same time only one can count. Their recordings could be
/// merged, but the account has only their sums.
void drop_overlapping(RouteView& view) {
  Records runs = std::exchange(view.records, {});
  std::ranges::stable_sort(runs, std::greater(), [](const JobRecord* run) {
    return std::pair(run->parts.size(), run->figures.joules);
  });
  std::set<std::string> counted;
  MeasuredTimes measured;
  for (const JobRecord* run : runs) {
    if (!measured.overlaps(*run)) {
      measured.add(*run);
      view.records.push_back(run);
      counted.insert(run->parts.begin(), run->parts.end());
    } else {
      view.lost_some |=
          !std::ranges::all_of(run->parts, [&](const auto& id) { return counted.contains(id); });
    }
  }
}

RouteView view_of(const Records& all, Route route) {
  RouteView wholes;
  RouteView steps;
  for (const JobRecord* record : all) {
    if (record->route == route) (record->whole ? wholes : steps).records.push_back(record);
  }
  const bool use_wholes = wholes.has_energy() || (!wholes.records.empty() && !steps.has_energy());
  RouteView view = use_wholes ? wholes : steps;
  if (route == Route::run) drop_overlapping(view);
  return view;
}

/// Steps that ran side by side count once. Nothing if some record does not say.
std::optional<double> seconds_covered(Records records) {
  if (!std::ranges::all_of(records,
                           [](auto* each) { return each->time && each->figures.duration_s; })) {
    return std::nullopt;
  }
  std::ranges::sort(records, {}, [](const JobRecord* each) { return each->time->start; });
  double seconds = 0;
  double reached = 0;
  for (const JobRecord* each : records) {
    seconds +=
        std::max(0.0, *each->figures.duration_s - std::max(0.0, reached - each->time->start));
    reached = std::max(reached, each->time->end);
  }
  return seconds;
}

bool log_saw_more(const RouteView& log, const RouteView& runs) {
  // RUR's times are whole seconds, and it starts before the application does.
  constexpr double margin_s = 2;
  if (!log.has_energy() || !runs.has_energy()) return log.has_energy() || runs.records.empty();
  const auto logged = seconds_covered(log.records);
  const auto measured = seconds_covered(runs.records);
  if (logged && measured) {
    return *logged > *measured + margin_s * static_cast<double>(log.records.size());
  }
  return !runs.records.front()->whole &&
         (log.records.front()->whole || log.records.size() > runs.records.size());
}

/// Routes are never mixed, since nothing says exactly where their records overlap.
RouteView best_view(const Records& all) {
  RouteView site = view_of(all, Route::site);
  RouteView runs = view_of(all, Route::run);
  RouteView log = view_of(all, Route::rur);
  RouteView& other = log_saw_more(log, runs) ? log : runs;
  const bool use_site = site.has_energy() || (!site.records.empty() && !other.has_energy());
  return std::move(use_site ? site : other);
}

void name_job(AccountedJob& job, const Records& all) {
  const JobRecord& first = *all.front();
  job.job_id = first.job_id;
  job.uid = first.uid;
  job.user = first.user;
  const bool is_bounded = first.whole && first.time;
  for (const JobRecord* record : all) {
    for (const auto text : {&JobRecord::cluster, &JobRecord::array_task, &JobRecord::het_job,
                            &JobRecord::account, &JobRecord::partition, &JobRecord::name}) {
      if ((job.*text).empty()) job.*text = record->*text;
    }
    if (record->route == Route::run && record->whole) job.run_id = join(record->parts, "+");
    if (!job.restart) job.restart = record->restart;
    if (!job.time) job.time = record->time;
    if (record->time && !is_bounded) job.time->extend(*record->time);
  }
}

void add_record(AccountedJob& job, const JobRecord& record) {
  job.route = record.route;
  job.figures.add(record.figures);
  job.assumed_factors |= record.assumed_factors;
  job.incomplete |= record.incomplete || !record.figures.joules;
  if (job.currency.empty()) job.currency = record.currency;
  if (job.implausible.empty()) job.implausible = why_implausible(record);
  for (const auto& [host, part] : record.nodes) {
    NodePart& sum = job.nodes[host];
    sum.figures.add(part.figures);
    sum.claims.insert(sum.claims.end(), part.claims.begin(), part.claims.end());
  }
}

}  // namespace

Tags joined_tags(const Records& records) {
  constexpr std::size_t most_values = 8;
  std::map<std::string, std::set<std::string, decltype(&naturally_before)>> values;
  for (const JobRecord* record : records) {
    for (const auto& [name, value] : record->tags)
      values.try_emplace(name, &naturally_before).first->second.insert(value);
  }
  Tags tags;
  for (const auto& [name, all] : values) {
    if (tags.size() == most_tags) break;
    tags[name] = all.size() > most_values ? "(many)" : join({all.begin(), all.end()}, "+");
  }
  return tags;
}

std::string leading_advice(const Records& records) {
  std::map<std::string, double> joules{{"", 0}};
  for (const JobRecord* record : records)
    joules[record->advice] += record->figures.at_stake_joules.value_or(0);
  return std::ranges::max_element(joules, {}, [](const auto& entry) { return entry.second; })
      ->first;
}

AccountedJob sum_job(const Records& records) {
  AccountedJob job;
  name_job(job, records);
  const RouteView view = best_view(records);
  for (const JobRecord* record : view.records) add_record(job, *record);
  job.tags = joined_tags(records);
  job.advice = leading_advice(view.records);
  job.incomplete = (job.incomplete || view.lost_some) && job.figures.joules;
  if (const auto seconds = seconds_covered(view.records)) job.figures.duration_s = seconds;

  const auto differs = [&](auto* each) {
    return each->figures.cost && each->currency != job.currency;
  };
  if (std::ranges::any_of(view.records, differs)) {
    job.figures.cost.reset();
    for (auto& [host, part] : job.nodes) part.figures.cost.reset();
  }
  return job;
}

}  // namespace jobwatt::site
