#include "analysis/timeline.hpp"

#include <algorithm>

#include "settings/settings.hpp"

namespace jobwatt::analysis {
namespace {

/// Below this, the file system's clock is less reliable than the nodes' own.
constexpr Nanos wrong_clock = 2s;

/// For each node, from its recordings' clock to the wall time that most nodes keep.
std::vector<Nanos> shifts_to_wall(const std::vector<NodeSummary>& nodes) {
  std::vector<Nanos> leads;
  for (const NodeSummary& node : nodes) {
    if (node.anchor && node.anchor->ahead_of_storage)
      leads.push_back(*node.anchor->ahead_of_storage);
  }
  std::ranges::sort(leads);
  std::vector<Nanos> shifts;
  for (const NodeSummary& node : nodes) {
    const recording::Anchor anchor = node.anchor.value_or(recording::Anchor{});
    const Nanos error =
        anchor.ahead_of_storage ? *anchor.ahead_of_storage - leads[(leads.size() - 1) / 2] : 0s;
    shifts.push_back(anchor.wall.time_since_epoch() - anchor.time.time_since_epoch() -
                     (std::chrono::abs(error) >= wrong_clock ? error : 0s));
  }
  return shifts;
}

/// How many intervals keep the curves of any node within the memory that they may take.
std::size_t affordable_intervals(const RunSummary& run, const TimelineOptions& options) {
  constexpr std::size_t most_bytes = 48U << 20;
  std::size_t curves = 1;
  for (const NodeSummary& node : run.nodes) {
    std::size_t series = options.series ? node.series.size() : 0;
    if (options.only) series = std::min(series, options.only->series.size());
    // A device has its counter, its gauge and its result. The rest are the totals.
    curves = std::max(curves, (options.share ? 4 : 3) * node.devices.size() + series + 8);
  }
  return std::max<std::size_t>(most_bytes / sizeof(Integral) / curves, 1000);
}

}  // namespace

std::optional<double> known_rate(const Integral& amount, const Interval& interval) {
  const double known_s = interval.seconds() - amount.missing_s;
  if (known_s <= interval.seconds() * 1e-6) return std::nullopt;
  return amount.value / known_s;
}

const Curve* NodeTimeline::find_curve(std::string_view device, std::string_view quantity) const {
  const auto found = std::ranges::find_if(series, [&](const SeriesCurve& each) {
    return each.series.device == device && each.series.quantity == quantity;
  });
  return found == series.end() ? nullptr : &found->amounts;
}

std::optional<double> NodeTimeline::rate_in(const Curve* curve, std::size_t interval) const {
  if (curve == nullptr || curve->empty()) return std::nullopt;
  return known_rate((*curve)[interval], intervals[interval]);
}

double NodeTimeline::amount_in(const Curve& curve, std::size_t interval, double seconds) const {
  return curve.empty() ? 0 : curve[interval].value * seconds / intervals[interval].seconds();
}

Timelines::Timelines(const RunSummary& run, const TimelineOptions& options)
    : run_(run), options_(options), shifts_(shifts_to_wall(run.nodes)) {
  std::optional<Nanos> first;
  for (std::size_t i = 0; i < shifts_.size(); ++i) {
    const NodeSummary& node = run.nodes[i];
    if (!node.anchor || node.measured.empty()) continue;
    const Nanos begin = node.measured.front().begin.time_since_epoch() + shifts_[i];
    first = std::min(first.value_or(begin), begin);
  }
  origin_ = first ? WallTime(*first) : run.started.value_or(WallTime());

  Nanos longest{};
  for (std::size_t i = 0; i < shifts_.size(); ++i) {
    const NodeSummary& node = run.nodes[i];
    if (node.measured.empty()) continue;
    shifts_[i] = node.anchor ? shifts_[i] - origin_.time_since_epoch()
                             : -node.measured.front().begin.time_since_epoch();
    length_ = std::max(length_, node.measured.back().end.time_since_epoch() + shifts_[i]);
    longest = std::max(longest, from_seconds(node.duration_s));
  }
  const Nanos period = restore_settings(run.header.settings, {}).period.value_or(energy_period);
  step_ = std::max(options.step.value_or(period), 1ns);
  const std::size_t most_intervals =
      std::min(options.max_intervals, options.step ? SIZE_MAX : affordable_intervals(run, options));
  step_ *= 1 + longest / step_ / static_cast<Nanos::rep>(most_intervals + 1);
}

std::vector<TimedCommand> commands_of(const RunSummary& run) {
  const Timelines axis(run);
  std::map<std::string_view, TimedCommand> by_request;
  for (std::size_t node = 0; node < run.nodes.size(); ++node) {
    for (const RecordedCommand& command : run.nodes[node].commands) {
      const TimedCommand timed{command.time.time_since_epoch() + axis.shift(node), command.text};
      Nanos& first = by_request.try_emplace(command.request, timed).first->second.time;
      first = std::min(first, timed.time);
    }
  }
  std::vector<TimedCommand> commands;
  commands.reserve(by_request.size());
  for (auto& [request, command] : by_request) commands.push_back(std::move(command));
  std::ranges::sort(commands, {}, &TimedCommand::time);
  return commands;
}

}  // namespace jobwatt::analysis
