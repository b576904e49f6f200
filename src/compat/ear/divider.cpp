#include "compat/ear/divider.hpp"

#include <algorithm>
#include <numeric>

#include "compat/ear/quantities.hpp"

namespace jobwatt::compat::ear {
namespace {

/// Idle processes share alike, and none has the 0 W that EAR's readers take for "not measured".
constexpr double least_weight = 1e-3;

void add_figures(RowFigures& sum, const RowFigures& more) {
  std::ranges::transform(sum.node, more.node, sum.node.begin(), std::plus());
  for (const auto& [number, figures] : more.gpus) {
    auto& gpu = sum.gpus[number];
    std::ranges::transform(gpu, figures, gpu.begin(), std::plus());
  }
}

bool is_own_gpu(const analysis::DeviceSummary& each) {
  return each.claimed && each.energy.available();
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

Divider::Divider(const analysis::NodeSummary& node, const analysis::NodeTimeline& timeline,
                 const std::vector<Process>& processes)
    : timeline_(timeline),
      shares_{{Column::dram_watts, {&timeline.dram}}},
      job_usage_(usage_of(recording::device_name::job)) {
  // PCK_POWER_W is a meter's name, so an estimate has no place there.
  if (!node.split.cpu.estimated) shares_.push_back({Column::package_watts, {&timeline.cpu}});
  for (const auto& figure : node_counterparts) {
    if (const analysis::Curve* curve = series(figure.device, figure.quantity)) {
      (figure.is_shared ? shares_ : means_).push_back({figure.column, {curve, 1 / figure.factor}});
    }
  }
  const bool has_own_gpus = std::ranges::any_of(node.devices, is_own_gpu);
  std::map<std::string_view, const analysis::Curve*> parts;
  for (std::size_t i = 0; i < node.devices.size(); ++i) {
    const recording::Device& device = node.devices[i].device;
    if (has_own_gpus ? is_own_gpu(node.devices[i])
                     : device.kind == recording::DeviceKind::gpu_slot) {
      add_gpu(device, timeline.devices[i], processes);
    }
    if (device.kind == recording::DeviceKind::part &&
        device.source == formats::ear_quantity::source) {
      parts[device.name] = &timeline.devices[i];
    }
  }
  weighs_by_power_ = !parts.empty();
  for (const Process& process : processes) {
    const std::string& device = process.execution->device;
    own_usage_.push_back(usage_of(device));
    weights_.push_back(weighs_by_power_ ? parts[device]
                                        : series(device, recording::quantity::cpu_time));
  }
}

const analysis::Curve* Divider::series(std::string_view device, std::string_view quantity) const {
  const auto found = std::ranges::find_if(timeline_.series, [&](const analysis::SeriesCurve& each) {
    return each.series.device == device && each.series.quantity == quantity;
  });
  return found == timeline_.series.end() ? nullptr : &found->amounts;
}

Divider::Feeds Divider::usage_of(std::string_view device) const {
  Feeds feeds;
  if (const analysis::Curve* cpu = series(device, recording::quantity::cpu_time)) {
    feeds.push_back({Column::cpu_percent, {cpu, 100}});
  }
  for (const std::string_view direction :
       {recording::quantity::read, recording::quantity::written}) {
    if (const analysis::Curve* bytes = series(device, direction))
      feeds.push_back({Column::io_mbs, {bytes, 1e-6}});
  }
  return feeds;
}

void Divider::add_gpu(const recording::Device& device, const analysis::Curve& joules,
                      const std::vector<Process>& processes) {
  Gpu& gpu = gpus_.emplace_back(Gpu{&joules});
  for (const auto& figure : gpu_counterparts) {
    if (const analysis::Curve* curve = series(device.name, figure.quantity)) {
      gpu.means.push_back({figure.column, {curve, 1 / figure.factor}});
    }
  }
  for (const Process& process : processes) {
    const auto use = timeline_.gpu_uses.find(process.execution->key);
    gpu.users.push_back(use != timeline_.gpu_uses.end() &&
                        use->second.devices.contains(device.name));
  }
}

double Divider::amount(const analysis::Curve& curve, std::size_t interval, double seconds) const {
  return curve.empty() ? 0
                       : curve[interval].value * seconds / timeline_.intervals[interval].seconds();
}

std::vector<double> Divider::parts_in(std::size_t interval,
                                      std::span<const std::size_t> present) const {
  std::vector<double> parts;
  for (const std::size_t process : present) {
    const analysis::Curve* curve = weights_[process];
    const auto rate = curve && !curve->empty()
                          ? known_rate((*curve)[interval], timeline_.intervals[interval])
                          : std::nullopt;
    parts.push_back(std::max(rate.value_or(0), least_weight));
  }
  const double sum = std::reduce(parts.begin(), parts.end());
  for (double& part : parts) part /= sum;
  return parts;
}

/// Returns the joules that it has given out.
double Divider::divide_gpus(std::size_t interval, double seconds,
                            std::span<const std::size_t> present,
                            std::vector<RowSums>& all_sums) const {
  double all_joules = 0;
  for (const Gpu& gpu : gpus_) all_joules += amount(*gpu.joules, interval, seconds);
  // A slow meter around them may lag behind the GPUs' own.
  const double given =
      weighs_by_power_ ? 0 : std::min(all_joules, amount(timeline_.total, interval, seconds));

  for (int number = 0; number < std::ssize(gpus_); ++number) {
    const Gpu& gpu = gpus_[number];
    const bool has_users = std::ranges::any_of(present, [&](auto each) { return gpu.users[each]; });
    std::vector<RowSums*> users;
    for (std::size_t i = 0; i < present.size(); ++i) {
      if (!has_users || gpu.users[present[i]]) users.push_back(&all_sums[i]);
    }
    const double joules = amount(*gpu.joules, interval, seconds);
    for (RowSums* user : users) {
      if (given <= 0) break;
      user->sums[Column::node_watts] +=
          given * joules / all_joules / static_cast<double>(users.size());
    }
    // The GPU's own columns are in one row only, so that they too can be added.
    auto& sums = users.front()->sums.gpus[number];
    auto& known_s = users.front()->known_s.gpus[number];
    sums[static_cast<std::size_t>(GpuColumn::watts)] = joules;
    for (const auto& [column, feed] : gpu.means) {
      const auto mean = known_rate((*feed.curve)[interval], timeline_.intervals[interval]);
      if (!mean) continue;
      sums[static_cast<std::size_t>(column)] = *mean * feed.factor * seconds;
      known_s[static_cast<std::size_t>(column)] = seconds;
    }
  }
  return given;
}

std::vector<RowSums> Divider::divide(std::size_t interval, double seconds,
                                     std::span<const std::size_t> present) const {
  std::vector<RowSums> all_sums(present.size());
  const double rest = amount(timeline_.total, interval, seconds) -
                      divide_gpus(interval, seconds, present, all_sums);
  const std::vector<double> parts = parts_in(interval, present);
  const auto rate_of = [&](const Feed& feed) {
    return known_rate((*feed.curve)[interval], timeline_.intervals[interval]);
  };
  for (std::size_t i = 0; i < present.size(); ++i) {
    RowSums& sums = all_sums[i];
    sums.sums[Column::node_watts] += rest * parts[i];
    for (const auto& [column, feed] : shares_) {
      sums.sums[column] += amount(*feed.curve, interval, seconds) * feed.factor * parts[i];
    }
    for (const auto& [column, feed] : means_) {
      if (!rate_of(feed)) continue;
      sums.sums[column] = *rate_of(feed) * feed.factor * seconds;
      sums.known_s[column] = seconds;
    }
    const Feeds& own = own_usage_[present[i]];
    for (const auto& [column, feed] : own.empty() ? job_usage_ : own) {
      sums.sums[column] +=
          rate_of(feed).value_or(0) * feed.factor * seconds * (own.empty() ? parts[i] : 1);
    }
  }
  return all_sums;
}

}  // namespace jobwatt::compat::ear
