#include "analysis/node_resources.hpp"

#include <algorithm>
#include <functional>
#include <set>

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

void summarise_stays(const NodeBooks& books, Instant latest, NodeSummary& summary) {
  // A series spans all rounds, so a stay that takes its usage from one leaves out the others'.
  std::map<std::string, Usage> reported;
  const auto device_of = [](const Stay& stay) {
    return stay.device.empty() && stay.role == Role::command ? std::string(device_name::job)
                                                             : stay.device;
  };
  for (const auto& [key, stay] : books.presence.stays()) {
    if (stay.end && stay.end->usage && !stay.warmup)
      reported[device_of(stay)].add(*stay.end->usage);
  }
  for (const auto& [key, stay] : books.presence.stays()) {
    StaySummary& added =
        summary.stays.emplace_back(summarise_stay(stay, summary.header.run.id, latest));
    if (stay.end && stay.end->tasks && !stay.warmup && !stay.enclosed) {
      if (!summary.tasks) summary.tasks.emplace();
      summary.tasks->add(*stay.end->tasks);
    }
    if (added.usage || stay.warmup) continue;
    added.usage = sampled_usage(books, device_of(stay));
    if (!added.usage) continue;
    Usage& others = reported[device_of(stay)];
    added.usage->cpu_s = std::max(0.0, added.usage->cpu_s - others.cpu_s);
    added.usage->read_bytes =
        std::max<std::int64_t>(0, added.usage->read_bytes - others.read_bytes);
    added.usage->written_bytes =
        std::max<std::int64_t>(0, added.usage->written_bytes - others.written_bytes);
    others.add(*added.usage);
  }
  std::ranges::sort(summary.stays, {}, &StaySummary::begin);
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
}

std::optional<Usage> job_usage(const NodeSummary& node) {
  std::optional<Usage> usage;
  for (const StaySummary& stay : node.stays) {
    if (!stay.usage || stay.warmup || stay.enclosed) continue;
    if (!usage) usage.emplace();
    usage->add(*stay.usage);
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
