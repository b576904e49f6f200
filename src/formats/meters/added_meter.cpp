#include "formats/meters/added_meter.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <map>
#include <set>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "formats/common/recording_builder.hpp"
#include "recording/run_folder.hpp"

namespace jobwatt::formats::meters {
namespace {

/// The median time between two readings.
Nanos step_of(const std::vector<MeterReading>& readings) {
  std::vector<Nanos> steps;
  for (std::size_t index = 1; index < readings.size(); ++index)
    steps.push_back(readings[index].time - readings[index - 1].time);
  std::ranges::sort(steps);
  return steps.empty() ? 0s : steps[(steps.size() - 1) / 2];
}

/// With only a few from outside the time that the node was measured.
std::vector<Reading> readings_during(const analysis::NodeSummary& node,
                                     const std::vector<MeterReading>& all) {
  constexpr std::ptrdiff_t spare = 3;
  const auto first = std::ranges::lower_bound(all, *node.started(), {}, &MeterReading::time);
  const auto last = std::ranges::upper_bound(all, *node.ended(), {}, &MeterReading::time);
  std::vector<Reading> readings;
  for (auto each = first - std::min(spare, first - all.begin());
       each != last + std::min(spare, all.end() - last); ++each) {
    const Instant time = imported_instant(each->time);
    if (readings.empty() || time > readings.back().time) readings.push_back({time, each->value});
  }
  return readings;
}

/// More than this is impossible. For a counter that wraps, it also decides whether a wrap could
/// hide between two readings, so it must not be needlessly high.
double most_watts_of(const AddedSeries& added) {
  using enum recording::DeviceKind;
  if (added.device.kind != cpu && added.device.kind != dram) return recording::most_node_watts;
  if (added.wrap_joules == 0) return 6000;  // it may be the sum of all sockets
  // No socket draws over a kilowatt, or wraps in under a minute.
  double most = std::min(1000.0, added.wrap_joules / 60);
  for (std::size_t index = 1; index < added.readings.size(); ++index) {
    const auto& [time, joules] = added.readings[index];
    const auto& [time_before, before] = added.readings[index - 1];
    if (joules && before && time > time_before)
      most = std::max(most, 2 * (*joules - *before) / to_seconds(time - time_before));
  }
  return std::min(most, 1000.0);
}

recording::Series series_of(const AddedSeries& added) {
  constexpr double scale = 1e-6;
  const Nanos step = std::max<Nanos>(step_of(added.readings), 1ms);
  return {.quantity = std::string(added.is_energy ? recording::quantity::energy
                                                  : recording::quantity::power),
          .unit = added.is_energy ? "J" : "W",
          .scale = scale,
          .is_counter = added.is_energy,
          .range = std::llround(added.wrap_joules / scale),
          .limit = most_watts_of(added),
          .update_period = step,
          .period = step};
}

/// Readings do not say whose a GPU was. All are taken for the job's unless the run knows better.
bool are_own_gpus(const analysis::NodeSummary& node, const std::set<std::string>& names) {
  return node.gpus_read == 0 &&
         std::ssize(names) <= node.header.node.allocated_gpus.value_or(INT_MAX);
}

/// A meter that is too slow would give no figure, and would take the estimate away.
void require_resolution(const analysis::NodeSummary& node, const AddedSeries& added) {
  const double round_s =
      node.duration_s / static_cast<double>(std::max<std::size_t>(node.rounds.size(), 1));
  const double step_s = to_seconds(step_of(added.readings));
  if (step_s <= round_s) return;
  throw Error(fmt::format("the readings are {} apart, which is too coarse for a {} of {}",
                          format_seconds(step_s), node.rounds.size() > 1 ? "round" : "run",
                          format_seconds(round_s)));
}

void tell_what_was_read(const std::vector<AddedSeries>& all_series) {
  std::map<std::string, std::vector<const AddedSeries*>> by_origin;
  for (const AddedSeries& each : all_series) by_origin[each.origin].push_back(&each);
  for (const auto& [origin, meters] : by_origin) {
    const AddedSeries& first = *meters.front();
    print_message(
        fmt::format(R"(read "{}" as {} of {}, every {})", printable(origin),
                    first.is_energy ? "a running total of the energy" : "the power",
                    count_of(meters.size(), std::string(covers_word(first.device.kind)) + " meter"),
                    format_seconds(to_seconds(step_of(first.readings)))));
  }
}

}  // namespace

std::string_view covers_word(recording::DeviceKind kind) {
  return kind == recording::DeviceKind::gpu_slot ? "gpu" : to_string(kind);
}

std::optional<MeterUnit> MeterUnit::of(std::string_view text) {
  // No meter of a node shows megawatts, so letter case need not matter.
  std::string unit = lower_case(trim(text));
  if (unit.size() > 3 && unit.ends_with('s')) unit.pop_back();
  constexpr auto prefixes = std::to_array<std::pair<std::string_view, double>>({{"", 1},
                                                                                {"k", 1e3},
                                                                                {"kilo", 1e3},
                                                                                {"m", 1e-3},
                                                                                {"milli", 1e-3},
                                                                                {"u", 1e-6},
                                                                                {"µ", 1e-6},
                                                                                {"micro", 1e-6}});
  constexpr auto bases =
      std::to_array<std::pair<std::string_view, MeterUnit>>({{"w", {false, 1}},
                                                             {"watt", {false, 1}},
                                                             {"j", {true, 1}},
                                                             {"joule", {true, 1}},
                                                             {"ws", {true, 1}},
                                                             {"wh", {true, 3600}},
                                                             {"watthour", {true, 3600}}});
  for (const auto& [prefix, factor] : prefixes) {
    for (const auto& [base, known] : bases) {
      if (unit == fmt::format("{}{}", prefix, base))
        return MeterUnit{known.is_energy, factor * known.factor};
    }
  }
  return std::nullopt;
}

recording::DeviceKind kind_that_covers(std::string_view covers) {
  using enum recording::DeviceKind;
  if (covers == "node") return node;
  if (covers == "cpu") return cpu;
  if (covers == "dram") return dram;
  if (covers == "gpu") return gpu_slot;  // until it is known whose they were
  throw UsageError("say what the meter covers, with --covers node, cpu, dram or gpu");
}

std::optional<std::size_t> node_named(const analysis::RunSummary& run, std::string_view host) {
  const auto plain = [](std::string_view name) {
    return lower_case(name.substr(0, name.find_first_of(".:")));
  };
  const auto node = std::ranges::find(
      run.nodes, plain(host),
      [&](const analysis::NodeSummary& each) { return plain(each.header.node.host); });
  return node == run.nodes.end() ? std::nullopt : std::optional(node - run.nodes.begin());
}

std::optional<std::string> why_not_covered(const analysis::NodeSummary& node,
                                           const std::vector<MeterReading>& readings, Nanos shift) {
  const Nanos slack = std::min<Nanos>(std::max<Nanos>(step_of(readings), 1s),
                                      (*node.ended() - *node.started()) / 4);
  const WallTime first = readings.front().time + shift;
  const WallTime last = readings.back().time + shift;
  const std::string when = fmt::format("the run was on {} from {} to {}", node.header.node.host,
                                       format_utc(*node.started()), format_utc(*node.ended()));
  if (first > *node.started() + slack || last < *node.ended() - slack) {
    return fmt::format("the readings reach from {} to {}, but {}", format_utc(first),
                       format_utc(last), when);
  }
  const Nanos near = 2 * step_of(readings) + slack;
  const auto begin =
      std::ranges::lower_bound(readings, *node.started() - shift - near, {}, &MeterReading::time);
  const auto end =
      std::ranges::upper_bound(readings, *node.ended() - shift + near, {}, &MeterReading::time);
  if (std::count_if(begin, end, [](const MeterReading& each) { return each.value.has_value(); }) >=
      2)
    return std::nullopt;
  return "the readings have a gap while " + when;
}

void require_finished(const analysis::RunSummary& run) {
  if (run.state == analysis::State::running)
    throw Error(fmt::format("run {} is going on; add a meter once it has ended", run.id()));
  if (run.nodes.empty() ||
      std::ranges::any_of(run.nodes, [](const auto& node) { return !node.started(); })) {
    throw Error(fmt::format("run {} has no date, so no readings can be matched to it", run.id()));
  }
}

void add_meters(const analysis::RunSummary& run, const std::vector<AddedSeries>& all_series) {
  std::map<std::size_t, std::set<std::string>> gpus;
  for (const AddedSeries& added : all_series) {
    if (added.device.kind == recording::DeviceKind::gpu_slot)
      gpus[added.node].insert(added.device.name);
  }
  std::map<fs::path, RecordingBuilder> files;
  for (const AddedSeries& added : all_series) {
    const analysis::NodeSummary& node = run.nodes[added.node];
    require_resolution(node, added);
    recording::Device device = added.device;
    if (device.kind == recording::DeviceKind::gpu_slot && are_own_gpus(node, gpus[added.node]))
      device.kind = recording::DeviceKind::gpu;
    for (const fs::path recording : node.recordings) {
      const fs::path path = recording::added_meter_path(
          recording, fmt::format("{}-{}", device.source, covers_word(device.kind)));
      if (std::error_code absent; fs::exists(path, absent)) {
        throw Error(fmt::format("{} has such a meter already; to replace it, first remove {}",
                                node.header.node.host, path.native()));
      }
      files.try_emplace(path, node.header)
          .first->second.add_series(device, series_of(added),
                                    readings_during(node, added.readings));
    }
  }
  for (const auto& [path, builder] : files) {
    std::error_code shown_below;
    fs::create_directory(path.parent_path(), shown_below);
    replace_file(path, builder.bytes());
  }
  tell_what_was_read(all_series);
  const auto doubtful = std::ranges::find_if(
      gpus, [&](const auto& each) { return !are_own_gpus(run.nodes[each.first], each.second); });
  if (doubtful != gpus.end()) {
    print_message(fmt::format(
        "on {} the GPUs are shown and not counted: the run has read its own, or was given fewer",
        run.nodes[doubtful->first].header.node.host));
  }
}

}  // namespace jobwatt::formats::meters
