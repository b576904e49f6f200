#include "views/advice/node_use.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace jobwatt::views::advice {
namespace {

constexpr double most_cpus_of_idle_node = 0.05;

std::optional<double> mean_of_series(const analysis::SeriesSummary* series) {
  if (!series || series->known_s <= 0) return std::nullopt;
  return series->value / series->known_s;
}

bool has_unread_gpus(const analysis::NodeSummary& node) {
  return node.header.node.allocated_gpus > node.gpus_read;
}

/// Whether it lies at that edge of its round, and not at both.
bool lies_at(Edge edge, analysis::Span idle, const analysis::Spans& rounds) {
  const auto round = std::ranges::upper_bound(rounds, idle.begin, {}, &analysis::Span::end);
  if (round == rounds.end()) return false;
  // A program needs a moment to start before it can wait, and another to exit.
  const double margin_s = std::max(std::min(2.5, idle.seconds() / 3), idle.seconds() / 10);
  const bool is_at_start = to_seconds(idle.begin - round->begin) <= margin_s;
  const bool is_at_end = to_seconds(round->end - idle.end) <= margin_s;
  return is_at_start != is_at_end && is_at_start == (edge == Edge::start);
}

}  // namespace

std::optional<double> gpu_use(const analysis::NodeSummary& node,
                              const analysis::DeviceSummary& gpu) {
  const auto percent =
      mean_of_series(node.find_series(gpu.device, recording::quantity::utilisation));
  return percent ? std::optional(std::clamp(*percent / 100, 0.0, 1.0)) : std::nullopt;
}

bool may_have_busy_gpu(const analysis::NodeSummary& node) {
  return has_unread_gpus(node) ||
         std::ranges::any_of(node.devices, [&](const analysis::DeviceSummary& device) {
           return device.claimed && gpu_use(node, device).value_or(1) >= least_gpu_use;
         });
}

bool saw_whole_allocation(const analysis::NodeSummary& node) {
  const recording::RunInfo& run = node.header.run;
  if (node.find_series("cgroup/job/cpu-time")) return true;
  const bool lacks_some = std::ranges::any_of(node.warnings, [](const recording::Notice& warning) {
    return warning.code == "usage-incomplete"_warning ||
           warning.code == "cpu-time-incomplete"_warning;
  });
  return !lacks_some && (node.find_series("process/job/processes") != nullptr ||
                         run.scope == recording::scope::step || run.tags.contains(tag_name::step));
}

std::optional<double> busy_cpus(const analysis::NodeSummary& node) {
  if (node.usage && node.duration_s > 0 && saw_whole_allocation(node))
    return node.usage->cpu_s / node.duration_s;
  return mean_of_series(node.find_series("cpu/host/cpu-time"));
}

bool is_unused(const analysis::NodeSummary& node) {
  return busy_cpus(node).value_or(1) < most_cpus_of_idle_node && !may_have_busy_gpu(node);
}

analysis::Spans idle_stretches_at(Edge edge, const analysis::NodeSummary& node) {
  if (has_unread_gpus(node)) return {};
  analysis::Spans stretches = node.idle;
  std::erase_if(stretches,
                [&](analysis::Span idle) { return !lies_at(edge, idle, node.measured); });
  return stretches;
}

double mean_threads(const analysis::NodeSummary& node, std::string_view quantity) {
  return mean_of_series(node.find_series(fmt::format("process/job/{}", quantity))).value_or(0);
}

double cpu_side_joules(const analysis::NodeSummary& node) {
  return std::max(node.share.joules - node.profile.gpu_share.joules, 0.0);
}

analysis::Energy of_share(const analysis::RunSummary& run, double joules) {
  return run.share.scaled(std::clamp(joules / run.share.joules, 0.0, 1.0));
}

}  // namespace jobwatt::views::advice
