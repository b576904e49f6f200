#include "compat/ear/column_division.hpp"

#include <algorithm>

#include "compat/ear/quantities.hpp"

namespace jobwatt::compat::ear {
namespace {

void add_figures(RowFigures& sum, const RowFigures& more) {
  std::ranges::transform(sum.node, more.node, sum.node.begin(), std::plus());
  for (const auto& [number, figures] : more.gpus) {
    auto& gpu = sum.gpus[number];
    std::ranges::transform(gpu, figures, gpu.begin(), std::plus());
  }
}

/// An imported run has EAR's own division.
std::map<std::string_view, const analysis::Curve*> stated_parts(
    const analysis::NodeSummary& node, const analysis::NodeTimeline& timeline) {
  std::map<std::string_view, const analysis::Curve*> parts;
  for (std::size_t i = 0; i < node.devices.size(); ++i) {
    const recording::Device& device = node.devices[i].device;
    if (device.kind == recording::DeviceKind::part &&
        device.source == formats::ear_quantity::source) {
      parts[device.name] = &timeline.devices[i];
    }
  }
  return parts;
}

}  // namespace

void RowSums::add(const RowSums& more) {
  add_figures(sums, more.sums);
  add_figures(known_s, more.known_s);
}

RowFigures RowSums::over(double seconds) const {
  RowFigures figures = sums;
  for (std::size_t i = 0; !is_count(static_cast<Column>(i)); ++i) {
    figures.node[i] /= known_s.node[i] > 0 ? known_s.node[i] : seconds;
  }
  for (auto& [number, gpu] : figures.gpus) {
    const auto& known = known_s.gpus.at(number);
    for (std::size_t i = 0; i < gpu.size(); ++i) gpu[i] /= known[i] > 0 ? known[i] : seconds;
  }
  if (figures[Column::cpi] == 0 && figures[Column::instructions] > 0) {
    figures[Column::cpi] = figures[Column::cycles] / figures[Column::instructions];
  }
  return figures;
}

ColumnDivision::ColumnDivision(const analysis::NodeSummary& node,
                               const analysis::NodeTimeline& timeline,
                               const std::vector<Process>& processes)
    : timeline_(timeline),
      division_(node, timeline, processes, stated_parts(node, timeline)),
      shares_{{Column::dram_watts, {&timeline.dram}}},
      job_usage_(usage_of(recording::device_name::job)) {
  // PCK_POWER_W is a meter's name, so an estimate has no place there.
  if (!node.split.cpu.estimated) shares_.push_back({Column::package_watts, {&timeline.cpu}});
  for (const auto& figure : node_counterparts) {
    if (const analysis::Curve* curve = timeline.find_curve(figure.device, figure.quantity)) {
      (figure.is_shared ? shares_ : means_).push_back({figure.column, {curve, 1 / figure.factor}});
    }
  }
  for (const auto& gpu : division_.gpus()) {
    auto& means = gpu_means_.emplace_back();
    for (const auto& figure : gpu_counterparts) {
      const auto* curve =
          timeline.find_curve(node.devices[gpu.device].device.name, figure.quantity);
      means.push_back({figure.column, {curve, 1 / figure.factor}});
    }
  }
  for (const Process& process : processes)
    own_usage_.push_back(usage_of(process.execution->device));
}

ColumnDivision::Feeds ColumnDivision::usage_of(std::string_view device) const {
  Feeds feeds;
  if (const analysis::Curve* cpu = timeline_.find_curve(device, recording::quantity::cpu_time)) {
    feeds.push_back({Column::cpu_percent, {cpu, 100}});
  }
  for (const std::string_view direction :
       {recording::quantity::read, recording::quantity::written}) {
    if (const analysis::Curve* bytes = timeline_.find_curve(device, direction))
      feeds.push_back({Column::io_mbs, {bytes, 1e-6}});
  }
  return feeds;
}

void ColumnDivision::add_gpu(int number, std::size_t interval, double seconds,
                             RowSums& sums) const {
  auto& figures = sums.sums.gpus[number];
  auto& known_s = sums.known_s.gpus[number];
  figures[static_cast<std::size_t>(GpuColumn::watts)] =
      timeline_.amount_in(timeline_.devices[division_.gpus()[number].device], interval, seconds);
  for (const auto& [column, feed] : gpu_means_[number]) {
    const auto mean = timeline_.rate_in(feed.curve, interval);
    if (!mean) continue;
    figures[static_cast<std::size_t>(column)] = *mean * feed.factor * seconds;
    known_s[static_cast<std::size_t>(column)] = seconds;
  }
}

std::vector<RowSums> ColumnDivision::divide(std::size_t interval, double seconds,
                                            std::span<const std::size_t> present) const {
  const auto [parts, joules, first_users] = division_.divide(interval, seconds, present);
  std::vector<RowSums> all_sums(present.size());
  // A GPU's own columns are in one row only, so that they too can be added.
  for (int gpu = 0; gpu < std::ssize(first_users); ++gpu) {
    add_gpu(gpu, interval, seconds, all_sums[first_users[gpu]]);
  }
  for (std::size_t i = 0; i < present.size(); ++i) {
    RowSums& sums = all_sums[i];
    sums.sums[Column::node_watts] = joules[i];
    for (const auto& [column, feed] : shares_) {
      sums.sums[column] +=
          timeline_.amount_in(*feed.curve, interval, seconds) * feed.factor * parts[i];
    }
    for (const auto& [column, feed] : means_) {
      const auto mean = timeline_.rate_in(feed.curve, interval);
      if (!mean) continue;
      sums.sums[column] = *mean * feed.factor * seconds;
      sums.known_s[column] = seconds;
    }
    const Feeds& own = own_usage_[present[i]];
    for (const auto& [column, feed] : own.empty() ? job_usage_ : own) {
      sums.sums[column] += timeline_.rate_in(feed.curve, interval).value_or(0) * feed.factor *
                           seconds * (own.empty() ? parts[i] : 1);
    }
  }
  return all_sums;
}

}  // namespace jobwatt::compat::ear
