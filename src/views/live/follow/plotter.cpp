#include <algorithm>
#include <cmath>
#include <span>
#include <tuple>

#include <fmt/format.h>

#include "base/text.hpp"
#include "views/live/follow/followed_run.hpp"

// The part of FollowedRun that adds up the lines of its recordings.

namespace jobwatt::views::live {
namespace {

// Nodes that report at the same pace are no further apart than this.
constexpr std::int64_t usual_lead_s = 2;

struct SelectedLine {
  std::size_t node;
  const FollowedRecording* recording;
  LineOwner owner;
  const Line* line;
  int weight;
};
/// The recorded lines that make one line of a plot.
using LineGroup = std::span<const SelectedLine>;
/// A value for each point of an axis, and then the latest.
using PlotRow = std::vector<double>;

void read_line(const Line& line, const FollowedRecording& recording, const Axis& axis, bool totals,
               std::span<double> row) {
  const SeriesHistory& history = line.history;
  if (totals) {
    history.read_totals(axis, row);
    row.back() = history.total();
    return;
  }
  history.read_rates(axis, row);
  const bool is_alive =
      recording.activity() == Activity::running && recording.lines().keeps_up(line);
  const double rate = is_alive ? history.rate() : unknown;
  row.back() = std::isnan(line.last_set) ? rate : line.last_set;
  // Without this a sum would sag at its end, or wait for the slowest node.
  const std::int64_t next = (second_of(history.end() - 1ns) >> axis.shift) + 1 - axis.first;
  for (auto i = static_cast<std::size_t>(std::max<std::int64_t>(next, 0)); i < axis.count; ++i) {
    row[i] = is_alive ? row.back() : unknown;
  }
}

void for_lines_of(const FollowedRecording& recording, const KeyInfo& key, auto&& take) {
  if (key.group != KeyGroup::power) {
    for (const auto& [id, line] : recording.lines().of(key)) take(id.second, line, 1);
    return;
  }
  const bool is_total = key.key == power_key;
  for (const FollowedRecording::MeterLine& meter : recording.meters()) {
    if (key.key == share_key) {
      if (meter.share_whole != 0) take(LineOwner{}, *meter.line, meter.share_whole);
      if (meter.share_by_cpu != 0) take(LineOwner{}, *meter.weighted_by_cpu, meter.share_by_cpu);
    } else if (is_total ? meter.counted : meter.power == &key) {
      take(LineOwner{}, *meter.line, 1);
    }
  }
}

void add_known(std::span<double> sum, std::span<const double> more) {
  for (std::size_t i = 0; i < sum.size(); ++i) {
    if (!std::isnan(more[i])) sum[i] = std::isnan(sum[i]) ? more[i] : sum[i] + more[i];
  }
}

void fill_gaps(std::span<double> row, std::span<const double> other) {
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (std::isnan(row[i])) row[i] = other[i];
  }
}

std::optional<double> if_known(double value) {
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

/// Points are kept in single precision, and further digits would only lengthen every answer.
double to_six_digits(double value) {
  if (!std::isnormal(value)) return value;
  const double digits = 5 - std::floor(std::log10(std::abs(value)));
  const double scale = std::pow(10.0, std::abs(digits));
  return digits < 0 ? std::round(value / scale) * scale : std::round(value * scale) / scale;
}

std::string unit_of(const KeyInfo& key, Measure view) {
  if (view == Measure::value) return key.unit;
  if (view == Measure::per_joule) return "/J";
  if (key.unit == "s") return "";
  return key.unit == "J" ? "W" : key.unit + "/s";
}

/// Empty if the key has that view and that level.
std::string why_not_plottable(const KeyInfo& key, const PlotQuery& query) {
  const Key offer = key.described();
  if (std::ranges::count(offer.views, query.view) == 0) {
    return query.view == Measure::rate ? "it does not count up, so it has no rate"
                                       : "only what the job counts up is work per joule";
  }
  if (query.combine == Combination::mean && !key.is_set_counter()) {
    return "only a counter that is set has a mean over threads";
  }
  if (query.by > key.finest || (query.rank && key.finest < Level::rank)) {
    return key.finest == Level::node ? "it is known only for whole nodes"
                                     : "it is known only for whole ranks";
  }
  const bool is_finer = query.by > Level::node || query.rank;
  return query.view == Measure::per_joule && is_finer ? "power is known only for whole nodes" : "";
}

std::vector<SelectedLine> members_of(const Recordings& recordings, const KeyInfo& key,
                                     const PlotQuery& query) {
  std::vector<SelectedLine> members;
  const FollowedRecording* previous = nullptr;
  std::size_t node = 0;
  for (const auto& recording : recordings) {
    const recording::NodeInfo& info = recording->node();
    if (info.host.empty() || !info.measured) continue;
    if (!query.host.empty() && info.host != query.host) continue;
    if (previous && previous->node().host != info.host) ++node;
    previous = recording.get();
    for_lines_of(*recording, key, [&](LineOwner owner, const Line& line, int weight) {
      if (line.history.empty() || (query.rank && owner.rank != query.rank)) return;
      members.push_back({node, recording.get(), owner, &line, weight});
    });
  }
  return members;
}

std::vector<LineGroup> group_by(std::vector<SelectedLine>& members, Level by) {
  const auto place = [by](const SelectedLine& member) {
    return std::tuple(by >= Level::rank ? member.owner.rank : std::nullopt,
                      by >= Level::node ? member.node : 0,
                      by >= Level::thread ? member.owner.thread : std::nullopt);
  };
  if (by >= Level::rank) std::ranges::stable_sort(members, {}, place);
  std::vector<LineGroup> groups;
  for (auto first = members.begin(); first != members.end();) {
    const auto last = std::find_if(first, members.end(), [&](const SelectedLine& member) {
      return place(member) != place(*first);
    });
    groups.emplace_back(std::exchange(first, last), last);
  }
  return groups;
}

Axis axis_for(const Recordings& recordings, const PlotQuery& query,
              const std::vector<SelectedLine>& members) {
  std::int64_t first = INT64_MAX;
  std::int64_t last = INT64_MIN;
  std::vector<std::int64_t> running_ends;
  for (const auto& recording : recordings) {
    const auto extent = recording->lines().extent();
    if (!extent) continue;
    const std::int64_t end = second_of(std::max(extent->first, extent->second - 1ns));
    first = std::min(first, second_of(extent->first));
    last = std::max(last, end);
    if (recording->activity() == Activity::running) running_ends.push_back(end);
  }
  if (first > last) return {};
  if (!running_ends.empty()) {
    // One node whose clock is ahead must not push all others out of the picture.
    const auto middle = running_ends.begin() + std::ssize(running_ends) / 2;
    std::ranges::nth_element(running_ends, middle);
    last = std::min(last, *middle + usual_lead_s);
  }

  const auto points = static_cast<std::int64_t>(query.points);
  int shift = 0;
  for (const SelectedLine& member : members) {
    const SeriesHistory& history = member.line->history;
    if (query.span == TimeRange::whole) {
      shift = std::max(shift, history.whole_shift());
    } else if (second_of(history.end()) <= last + usual_lead_s) {
      first = std::max(first, history.oldest_recent_second());
    }
  }
  if (query.span == TimeRange::recent) first = std::max(first, last - points + 1);
  while ((last >> shift) - (first >> shift) >= points) ++shift;
  return {first >> shift, static_cast<std::size_t>((last >> shift) - (first >> shift) + 1), shift};
}

PlotRow add_up(LineGroup group, const KeyInfo& key, const Axis& axis, bool totals) {
  const std::size_t size = axis.count + 1;
  PlotRow sum(size, unknown);
  PlotRow nodes(size);
  PlotRow of_node = sum;
  PlotRow of_recording = sum;
  PlotRow of_line(size);
  // Two samplers of one node see the same hardware, and each its own processes.
  const bool is_seen_by_all = key.finest == Level::node && !totals && key.key != share_key;
  for (auto member = group.begin(); member != group.end(); ++member) {
    read_line(*member->line, *member->recording, axis, totals, of_line);
    for (double& value : of_line) value *= member->weight;
    add_known(of_recording, of_line);
    const auto next = member + 1;
    if (next != group.end() && next->recording == member->recording) continue;
    (is_seen_by_all ? fill_gaps : add_known)(of_node, of_recording);
    std::ranges::fill(of_recording, unknown);
    if (next != group.end() && next->node == member->node) continue;
    add_known(sum, of_node);
    for (std::size_t i = 0; i < size; ++i) nodes[i] += std::isnan(of_node[i]) ? 0 : 1;
    std::ranges::fill(of_node, unknown);
  }
  if (key.is_averaged()) std::ranges::transform(sum, nodes, sum.begin(), std::divides());
  return sum;
}

PlotRow mean_over_lines(LineGroup group, const Axis& axis) {
  PlotRow sum(axis.count + 1, unknown);
  PlotRow lines(sum.size());
  PlotRow of_line(sum.size());
  for (const SelectedLine& member : group) {
    read_line(*member.line, *member.recording, axis, false, of_line);
    add_known(sum, of_line);
    for (std::size_t i = 0; i < sum.size(); ++i) lines[i] += std::isnan(of_line[i]) ? 0 : 1;
  }
  std::ranges::transform(sum, lines, sum.begin(), std::divides());
  return sum;
}

/// Meters are read at different times, so a sum and difference of them is kept within the whole.
PlotRow job_share_of(LineGroup group, const Keys& keys, const Axis& axis) {
  const KeyInfo& power = *keys.find(power_key);
  std::vector<SelectedLine> meters;
  const FollowedRecording* previous = nullptr;
  for (const SelectedLine& member : group) {
    if (std::exchange(previous, member.recording) == member.recording) continue;
    for_lines_of(*member.recording, power, [&](LineOwner owner, const Line& line, int weight) {
      if (!line.history.empty())
        meters.push_back({member.node, member.recording, owner, &line, weight});
    });
  }
  const PlotRow whole = add_up(meters, power, axis, false);
  PlotRow share = add_up(group, *keys.find(share_key), axis, false);
  for (std::size_t i = 0; i < share.size(); ++i) {
    if (!std::isnan(share[i])) share[i] = std::fmax(0.0, std::fmin(share[i], whole[i]));
  }
  return share;
}

PlotLine plot_line(const Recordings& recordings, const Keys& keys, LineGroup group,
                   const KeyInfo& key, const PlotQuery& query, const Axis& axis) {
  const SelectedLine& member = group.front();
  PlotLine line{.host = query.by >= Level::node ? member.recording->node().host : query.host,
                .rank = query.by >= Level::rank ? member.owner.rank : query.rank,
                .thread = query.by >= Level::thread ? member.owner.thread : std::nullopt};
  PlotRow row;
  if (key.key == share_key) {
    row = job_share_of(group, keys, axis);
  } else if (query.combine == Combination::mean) {
    row = mean_over_lines(group, axis);
  } else {
    row = add_up(group, key, axis, key.counts_up && query.view == Measure::value);
  }
  if (query.view == Measure::per_joule) {
    const std::vector<SelectedLine> meters =
        members_of(recordings, *keys.find(share_key), {.host = line.host});
    std::ranges::transform(row, job_share_of(meters, keys, axis), row.begin(), std::divides());
  }
  line.now = if_known(row.back());
  row.pop_back();
  line.values.reserve(row.size());
  for (const double value : row) line.values.push_back(if_known(to_six_digits(value)));
  return line;
}

}  // namespace

std::vector<PlotLine> FollowedRun::latest_lines(const PlotQuery& query) const {
  const KeyInfo* key = keys_.find(query.key);
  if (key == nullptr || !why_not_plottable(*key, query).empty()) return {};
  std::vector<SelectedLine> members = members_of(recordings_, *key, query);
  std::vector<PlotLine> lines;
  for (const LineGroup each : group_by(members, query.by))
    lines.push_back(plot_line(recordings_, keys_, each, *key, query, {}));
  return lines;
}

Plot FollowedRun::plot(const PlotQuery& query) {
  const KeyInfo* key = keys_.find(query.key);
  if (!key) throw NotFound(fmt::format(R"(the run has no key "{}")", printable(query.key)));
  if (const std::string why = why_not_plottable(*key, query); !why.empty()) {
    throw UsageError(fmt::format(R"(cannot plot "{}" in that way: {})", printable(query.key), why));
  }
  std::vector<SelectedLine> members = members_of(recordings_, *key, query);
  std::vector<SelectedLine> on_axis = members;
  if (query.view == Measure::per_joule) {
    std::ranges::copy(members_of(recordings_, *keys_.find(share_key), query),
                      std::back_inserter(on_axis));
  }
  const Axis axis = axis_for(recordings_, query, on_axis);
  const std::vector<LineGroup> groups = group_by(members, query.by);
  Plot plot{query.key,
            query.view,
            query.by,
            unit_of(*key, query.view),
            axis.first << axis.shift,
            std::int64_t{1} << axis.shift,
            groups.size(),
            query.combine};
  for (std::size_t i = query.offset; i < groups.size() && plot.lines.size() < query.limit; ++i) {
    plot.lines.push_back(plot_line(recordings_, keys_, groups[i], *key, query, axis));
  }
  return plot;
}

}  // namespace jobwatt::views::live
