#include "analysis/node_resources.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <span>

#include <fmt/format.h>

#include "base/saturating.hpp"

namespace jobwatt {
namespace {

/// A short stay may lie between two readings, and then only the level between them is known.
double highest_level(const Ledger& ledger, TrackIndex gauge) {
  const Amount& amount = ledger.tally(gauge).whole;
  const double known_s = ledger.duration_s() - amount.missing_s;
  return ledger.highest(gauge).value_or(known_s > 1e-9 ? amount.value / known_s : 0);
}

/// For a stay whose wrapper could not say.
std::optional<Usage> sampled_usage(const NodeBooks& books, const std::string& device) {
  const auto track = [&](std::string_view what) {
    return books.tracks.find("process", device, what);
  };
  const auto total = [&](std::string_view what) {
    return track(what) ? books.ledger.tally(*track(what)).whole.value : 0;
  };
  if (!track(quantity::cpu_time)) return std::nullopt;
  const auto memory = track(quantity::memory);
  return Usage{.cpu_s = total(quantity::cpu_time),
               .max_rss_bytes = saturating_count(memory ? highest_level(books.ledger, *memory) : 0),
               .read_bytes = saturating_count(total(quantity::read)),
               .written_bytes = saturating_count(total(quantity::written))};
}

StaySummary summarise_stay(const Stay& stay, const std::string& run_id, Instant latest) {
  const std::hash<std::string> hash;
  StaySummary summary{.key = hash(stay.key),
                      .launch = hash(run_id + '/' + stay.launch),
                      .role = stay.role,
                      .round = stay.round,
                      .rank = stay.rank,
                      .warmup = stay.warmup,
                      .enclosed = stay.enclosed,
                      .ended = stay.end && !stay.end->lost,
                      .begin = stay.begin,
                      .duration_s = to_seconds((stay.end ? stay.end->time : latest) - stay.begin)};
  if (!stay.end) return summary;
  if (stay.end->exit_code) summary.exit_code = static_cast<std::int16_t>(*stay.end->exit_code);
  if (stay.end->signal) summary.signal = static_cast<std::int16_t>(*stay.end->signal);
  summary.usage = stay.end->usage;
  return summary;
}

/// Adds to `usage` what was sampled beyond all that `reported` holds. A wrapper knows only the
/// processes that were waited for. Small differences come from rounding, or are the wrapper's own.
void add_unreported(Usage& usage, const Usage& sampled, const Usage& reported) {
  if (sampled.cpu_s > reported.cpu_s * 1.01 + 0.03) usage.cpu_s += sampled.cpu_s - reported.cpu_s;
  for (const auto bytes : {&Usage::read_bytes, &Usage::written_bytes}) {
    const std::int64_t more =
        sampled.*bytes - std::clamp<std::int64_t>(reported.*bytes, 0, sampled.*bytes);
    if (more > std::max<std::int64_t>(reported.*bytes / 100, 64 << 10))
      saturating_add(usage.*bytes, more);
  }
}

std::string device_of(const Stay& stay) {
  return stay.device.empty() && stay.role == Role::command ? std::string(device_name::job)
                                                           : stay.device;
}

/// A stay, and its entry in the node's summary.
struct StayUsage {
  const Stay* stay;
  std::optional<Usage>* usage;
};

/// A series spans all rounds of a device, so what their wrappers left out of it is given to one of
/// them: one that reported nothing, or else the last. `others` is the rest of what the series has.
void complete_from_series(const NodeBooks& books, const std::string& device,
                          std::span<const StayUsage> stays, Usage others) {
  const std::optional<Usage> sampled = sampled_usage(books, device);
  if (!sampled) return;
  for (const StayUsage& each : stays) others.add(each.usage->value_or(Usage{}));
  bool all_reported = true;
  for (const StayUsage& each : stays) {
    if (*each.usage) continue;
    all_reported = false;
    const auto rest = [&](auto Usage::* total) {
      return std::max((*sampled).*total, others.*total) - others.*total;
    };
    others.add(each.usage->emplace(Usage{rest(&Usage::cpu_s), sampled->max_rss_bytes,
                                         rest(&Usage::read_bytes), rest(&Usage::written_bytes)}));
  }
  // The series of an allocation has the other steps too, and job_usage() takes that.
  const bool has_steps = device == device_name::job &&
                         books.tracks.find("process", device, quantity::processes).has_value();
  if (!all_reported || has_steps) return;
  const auto last =
      std::ranges::max_element(stays, {}, [](const StayUsage& each) { return each.stay->begin; });
  add_unreported(last->usage->value(), *sampled, others);
}

void summarise_stays(const NodeBooks& books, Instant latest, NodeSummary& summary) {
  std::map<std::string, std::vector<StayUsage>> by_device;
  summary.stays.reserve(books.presence.stays().size());
  for (const auto& [key, stay] : books.presence.stays()) {
    StaySummary& added =
        summary.stays.emplace_back(summarise_stay(stay, summary.header.run.id, latest));
    if (stay.warmup) continue;
    by_device[device_of(stay)].push_back({&stay, &added.usage});
    if (stay.end && stay.end->tasks && !stay.enclosed) {
      if (!summary.tasks) summary.tasks.emplace();
      summary.tasks->add(*stay.end->tasks);
    }
  }
  // The job's series holds those of the ranks, so it comes after them.
  const auto job = by_device.extract(std::string(device_name::job));
  Usage ranks;
  for (const auto& [device, stays] : by_device) {
    complete_from_series(books, device, stays, {});
    for (const StayUsage& each : stays) {
      if (*each.usage && !each.stay->enclosed) ranks.add(**each.usage);
    }
  }
  if (job) complete_from_series(books, job.key(), job.mapped(), ranks);
  std::ranges::sort(summary.stays, {}, &StaySummary::begin);
}

/// Each round gets what its wrappers reported, or what was sampled in it where that is more.
void add_usage_to_rounds(const NodeBooks& books, std::vector<RoundSummary>& rounds) {
  for (const auto& [key, stay] : books.presence.stays()) {
    const auto round = static_cast<std::size_t>(stay.round);
    if (stay.end && !stay.warmup && !stay.enclosed && round < rounds.size()) {
      rounds[round].add_usage(stay.end->usage);
    }
  }
  const auto memory = books.tracks.find("process", device_name::job, quantity::memory);
  for (const char* source : {"process", "cgroup"}) {
    const auto cpu = books.tracks.find(source, device_name::job, quantity::cpu_time);
    if (!cpu) continue;
    const std::vector<RoundTally>& tallies = books.ledger.tally(*cpu).rounds;
    for (std::size_t round = 0; round < std::min(rounds.size(), tallies.size()); ++round) {
      const Usage reported = rounds[round].usage.value_or(Usage{});
      const double peak = memory ? books.ledger.highest(*memory, round).value_or(0) : 0;
      Usage more{.max_rss_bytes = saturating_count(peak)};
      add_unreported(more, {.cpu_s = tallies[round].fresh.value}, reported);
      rounds[round].add_usage(more);
    }
  }
}

/// The tasks of an allocation are the scheduler's children, so only wrapped ones report.
void warn_of_unseen_steps(NodeSummary& node) {
  if (node.header.run.scope != scope::allocation || !node.header.node.measured || !node.usage ||
      node.duration_s <= 0 || node.find_series("process/job/processes") != nullptr ||
      std::ranges::count(node.stays, Role::nested, &StaySummary::role) > 0) {
    return;
  }
  const bool has_cpu_time = node.find_series("cgroup/job/cpu-time") != nullptr;
  node.warnings.push_back(
      {"steps-unseen",
       fmt::format("the tasks that srun starts were not seen, so the job's {} lack them; to count "
                   "them, wrap each rank: srun jobwatt run -- PROGRAM",
                   has_cpu_time ? "memory and I/O" : "CPU time, memory and I/O")});
}

void summarise_series(const NodeBooks& books, NodeSummary& summary) {
  std::set<std::string_view> stay_devices;
  for (const auto& [key, stay] : books.presence.stays()) stay_devices.insert(stay.device);
  for (TrackIndex index = 0; index < books.tracks.size(); ++index) {
    const Series& series = books.tracks[index].series();
    const Amount& amount = books.ledger.tally(index).whole;
    const double known_s = books.ledger.duration_s() - amount.missing_s;
    const bool shown_elsewhere =
        series.quantity == quantity::energy || series.quantity == quantity::power ||
        series.quantity == quantity::epoch || stay_devices.contains(series.device);
    if (shown_elsewhere || known_s < 1e-9) continue;
    summary.series.push_back({.name = series.name(),
                              .unit = series.unit,
                              .is_counter = series.is_counter,
                              .value = amount.value,
                              .known_s = known_s,
                              .peak = books.ledger.highest(index)});
  }
  std::ranges::sort(summary.series, {}, &SeriesSummary::name);
}

}  // namespace

void summarise_resources(const NodeBooks& books, Instant latest, NodeSummary& summary) {
  summarise_stays(books, latest, summary);
  summarise_series(books, summary);
  summary.usage = job_usage(summary);
  add_usage_to_rounds(books, summary.rounds);
  warn_of_unseen_steps(summary);
}

std::optional<Usage> job_usage(const NodeSummary& node) {
  std::optional<Usage> usage;
  for (const StaySummary& stay : node.stays) {
    if (!stay.usage || stay.warmup || stay.enclosed) continue;
    if (!usage) usage.emplace();
    usage->add(*stay.usage);
  }
  if (node.find_series("process/job/processes")) {
    const auto total = [&](std::string_view what) {
      const SeriesSummary* series = node.find_series(fmt::format("process/job/{}", what));
      return series ? series->value : 0;
    };
    const Usage sampled{.cpu_s = total(quantity::cpu_time),
                        .read_bytes = saturating_count(total(quantity::read)),
                        .written_bytes = saturating_count(total(quantity::written))};
    if (usage) {
      add_unreported(*usage, sampled, Usage(*usage));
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

}  // namespace jobwatt
