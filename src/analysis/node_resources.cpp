#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>
#include <span>

#include <fmt/format.h>

#include "analysis/node_totals.hpp"
#include "base/saturating.hpp"

namespace jobwatt::analysis {
namespace {

/// A short execution may lie between two readings, and then only the level between them is known.
double highest_level(const EnergyAccumulator& accumulator, TrackIndex gauge) {
  const Integral& amount = accumulator.sums(gauge).whole;
  const double known_s = accumulator.duration_s() - amount.missing_s;
  return accumulator.highest(gauge).value_or(known_s > 1e-9 ? amount.value / known_s : 0);
}

/// For an execution whose wrapper could not say.
std::optional<recording::Usage> sampled_usage(const NodeTotals& totals, const std::string& device) {
  const auto track = [&](std::string_view what) {
    return totals.tracks.find("process", device, what);
  };
  const auto total = [&](std::string_view what) {
    return track(what) ? totals.accumulator.sums(*track(what)).whole.value : 0;
  };
  if (!track(recording::quantity::cpu_time)) return std::nullopt;
  const auto memory = track(recording::quantity::memory);
  return recording::Usage{
      .cpu_s = total(recording::quantity::cpu_time),
      .max_rss_bytes = saturating_count(memory ? highest_level(totals.accumulator, *memory) : 0),
      .read_bytes = saturating_count(total(recording::quantity::read)),
      .written_bytes = saturating_count(total(recording::quantity::written))};
}

ExecutionSummary summarise_execution(const recording::Execution& execution,
                                     const std::string& run_id, Instant latest) {
  const std::hash<std::string> hash;
  ExecutionSummary summary{
      .key = hash(execution.key),
      .launch = hash(run_id + '/' + execution.launch),
      .role = execution.role,
      .round = execution.round,
      .rank = execution.rank,
      .warmup = execution.warmup,
      .enclosed = execution.enclosed,
      .ended = execution.end && !execution.end->lost,
      .begin = execution.begin,
      .duration_s = to_seconds((execution.end ? execution.end->time : latest) - execution.begin)};
  if (!execution.end) return summary;
  if (execution.end->exit_code)
    summary.exit_code = static_cast<std::int16_t>(*execution.end->exit_code);
  if (execution.end->signal) summary.signal = static_cast<std::int16_t>(*execution.end->signal);
  summary.usage = execution.end->usage;
  return summary;
}

/// Adds to `usage` what was sampled beyond all that `reported` holds. A wrapper knows only the
/// processes that were waited for. Small differences come from rounding, or are the wrapper's own.
void add_unreported(recording::Usage& usage, const recording::Usage& sampled,
                    const recording::Usage& reported) {
  if (sampled.cpu_s > reported.cpu_s * 1.01 + 0.03) usage.cpu_s += sampled.cpu_s - reported.cpu_s;
  for (const auto bytes : {&recording::Usage::read_bytes, &recording::Usage::written_bytes}) {
    const std::int64_t more =
        sampled.*bytes - std::clamp<std::int64_t>(reported.*bytes, 0, sampled.*bytes);
    if (more > std::max<std::int64_t>(reported.*bytes / 100, 64 << 10))
      saturating_add(usage.*bytes, more);
  }
}

std::string device_of(const recording::Execution& execution) {
  return execution.device.empty() && execution.role == recording::Role::command
             ? std::string(recording::device_name::job)
             : execution.device;
}

/// An execution, and its entry in the node's summary.
struct ExecutionUsage {
  const recording::Execution* execution;
  std::optional<recording::Usage>* usage;
};

/// A series spans all rounds of a device, so what their wrappers left out of it is given to one of
/// them: one that reported nothing, or else the last. `others` is the rest of what the series has.
void complete_from_series(const NodeTotals& totals, const std::string& device,
                          std::span<const ExecutionUsage> executions, recording::Usage others) {
  const std::optional<recording::Usage> sampled = sampled_usage(totals, device);
  if (!sampled) return;
  for (const ExecutionUsage& each : executions)
    others.add(each.usage->value_or(recording::Usage{}));
  bool all_reported = true;
  for (const ExecutionUsage& each : executions) {
    if (*each.usage) continue;
    all_reported = false;
    const auto rest = [&](auto recording::Usage::* total) {
      return std::max((*sampled).*total, others.*total) - others.*total;
    };
    others.add(each.usage->emplace(recording::Usage{
        rest(&recording::Usage::cpu_s), sampled->max_rss_bytes, rest(&recording::Usage::read_bytes),
        rest(&recording::Usage::written_bytes)}));
  }
  // The series of an allocation has the other steps too, and job_usage() takes that.
  const bool has_steps =
      device == recording::device_name::job &&
      totals.tracks.find("process", device, recording::quantity::processes).has_value();
  if (!all_reported || has_steps) return;
  const auto last = std::ranges::max_element(
      executions, {}, [](const ExecutionUsage& each) { return each.execution->begin; });
  add_unreported(last->usage->value(), *sampled, others);
}

void summarise_executions(const NodeTotals& totals, Instant latest, NodeSummary& summary) {
  std::map<std::string, std::vector<ExecutionUsage>> by_device;
  summary.executions.reserve(totals.active.executions().size());
  for (const auto& [key, execution] : totals.active.executions()) {
    ExecutionSummary& added = summary.executions.emplace_back(
        summarise_execution(execution, summary.header.run.id, latest));
    if (execution.warmup) continue;
    by_device[device_of(execution)].push_back({&execution, &added.usage});
    if (execution.end && !execution.enclosed) add_if_known(summary.tasks, execution.end->tasks);
  }
  // The job's series holds those of the ranks, so it comes after them.
  const auto job = by_device.extract(std::string(recording::device_name::job));
  recording::Usage ranks;
  for (const auto& [device, executions] : by_device) {
    complete_from_series(totals, device, executions, {});
    for (const ExecutionUsage& each : executions) {
      if (*each.usage && !each.execution->enclosed) ranks.add(**each.usage);
    }
  }
  if (job) complete_from_series(totals, job.key(), job.mapped(), ranks);
  std::ranges::sort(summary.executions, {}, &ExecutionSummary::begin);
}

/// Each round gets what its wrappers reported, or what was sampled in it where that is more.
void add_usage_to_rounds(const NodeTotals& totals, std::vector<RoundSummary>& rounds) {
  for (const auto& [key, execution] : totals.active.executions()) {
    const auto round = static_cast<std::size_t>(execution.round);
    if (execution.end && !execution.warmup && !execution.enclosed && round < rounds.size()) {
      add_if_known(rounds[round].usage, execution.end->usage);
    }
  }
  const auto memory =
      totals.tracks.find("process", recording::device_name::job, recording::quantity::memory);
  for (const char* source : {"process", "cgroup"}) {
    const auto cpu =
        totals.tracks.find(source, recording::device_name::job, recording::quantity::cpu_time);
    if (!cpu) continue;
    const std::vector<RoundSums>& all_sums = totals.accumulator.sums(*cpu).rounds;
    for (std::size_t round = 0; round < std::min(rounds.size(), all_sums.size()); ++round) {
      const recording::Usage reported = rounds[round].usage.value_or(recording::Usage{});
      const double peak = memory ? totals.accumulator.sums(*memory).in_round(round).highest : 0;
      recording::Usage more{.max_rss_bytes = std::isfinite(peak) ? saturating_count(peak) : 0};
      add_unreported(more, {.cpu_s = all_sums[round].not_yet_counted.value}, reported);
      add_if_known(rounds[round].usage, std::optional(more));
    }
  }
}

/// The tasks of an allocation are the scheduler's children, so only wrapped ones report.
void warn_of_unseen_steps(NodeSummary& node) {
  const bool is_imported = node.header.sampler.pid == 0;
  if (node.header.run.scope != recording::scope::allocation || !node.header.node.measured ||
      is_imported || node.duration_s <= 0 || node.find_series("process/job/processes") != nullptr ||
      std::ranges::count(node.executions, recording::Role::nested, &ExecutionSummary::role) > 0) {
    return;
  }
  const bool has_cpu_time = node.find_series("cgroup/job/cpu-time") != nullptr;
  node.warnings.push_back(
      {"steps-unseen"_warning,
       fmt::format("the tasks that srun starts were not seen, so the job's {} lack them; to count "
                   "them, wrap each rank: srun jobwatt run -- PROGRAM",
                   has_cpu_time ? "memory and I/O" : "CPU time, memory and I/O")});
}

void summarise_series(const NodeTotals& totals, NodeSummary& summary) {
  std::set<std::string_view> execution_devices;
  for (const auto& [key, execution] : totals.active.executions())
    execution_devices.insert(execution.device);
  for (TrackIndex index = 0; index < totals.tracks.size(); ++index) {
    const recording::Series& series = totals.tracks[index].series();
    const Integral& amount = totals.accumulator.sums(index).whole;
    const double known_s = totals.accumulator.duration_s() - amount.missing_s;
    const bool shown_elsewhere = gives_energy(series) ||
                                 series.quantity == recording::quantity::epoch ||
                                 execution_devices.contains(series.device);
    if (shown_elsewhere || known_s < 1e-9) continue;
    // The mean also rests on the readings just before and after the job, which may be higher.
    std::optional<double> peak = totals.accumulator.highest(index);
    if (peak) peak = std::max(*peak, amount.value / known_s);
    summary.series.push_back({.name = series.name(),
                              .unit = series.unit,
                              .is_counter = series.is_counter,
                              .value = amount.value,
                              .known_s = known_s,
                              .peak = peak});
  }
  std::ranges::sort(summary.series, {}, &SeriesSummary::name);
}

}  // namespace

void summarise_resources(const NodeTotals& totals, Instant latest, NodeSummary& summary) {
  summarise_executions(totals, latest, summary);
  summarise_series(totals, summary);
  summary.usage = job_usage(summary);
  add_usage_to_rounds(totals, summary.rounds);
  warn_of_unseen_steps(summary);
}

std::optional<recording::Usage> job_usage(const NodeSummary& node) {
  std::optional<recording::Usage> usage;
  for (const ExecutionSummary& execution : node.executions) {
    if (!execution.warmup && !execution.enclosed) add_if_known(usage, execution.usage);
  }
  if (node.find_series("process/job/processes")) {
    const auto total = [&](std::string_view what) {
      const SeriesSummary* series = node.find_series(fmt::format("process/job/{}", what));
      return series ? series->value : 0;
    };
    const recording::Usage sampled{
        .cpu_s = total(recording::quantity::cpu_time),
        .read_bytes = saturating_count(total(recording::quantity::read)),
        .written_bytes = saturating_count(total(recording::quantity::written))};
    if (usage) {
      add_unreported(*usage, sampled, recording::Usage(*usage));
    } else {
      usage = sampled;
    }
  }
  if (const SeriesSummary* cgroup = node.find_series("cgroup/job/cpu-time")) {
    if (!usage) usage.emplace();
    usage->cpu_s = std::max(usage->cpu_s, cgroup->value);
  }
  if (!usage) return usage;
  // A wrapper knows only its largest process.
  const SeriesSummary* memory = node.find_series("process/job/memory");
  if (memory && memory->peak) {
    usage->max_rss_bytes =
        std::max<std::int64_t>(usage->max_rss_bytes, saturating_count(*memory->peak));
  }
  return usage;
}

}  // namespace jobwatt::analysis
