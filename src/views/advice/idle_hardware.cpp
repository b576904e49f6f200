#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/host_list.hpp"
#include "base/units.hpp"
#include "views/advice/node_use.hpp"
#include "views/advice/rules.hpp"

namespace jobwatt::views::advice {
namespace {

constexpr double most_use_of_idle_gpu = 0.02;
constexpr double least_cpu_use = 0.65;
constexpr double least_memory_use = 0.35;

/// The nodes that the rules on CPUs and GPUs speak of. `idle_nodes` has the others.
std::vector<const analysis::NodeSummary*> nodes_in_use(const analysis::RunSummary& run) {
  const bool is_all_unused = std::ranges::all_of(run.nodes, is_unused);
  std::vector<const analysis::NodeSummary*> nodes;
  for (const analysis::NodeSummary& node : run.nodes) {
    if (is_all_unused || !is_unused(node)) nodes.push_back(&node);
  }
  return nodes;
}

/// Without an idle start or end and the waits for storage, which have rules of their own.
double cpus_at_work(const analysis::NodeSummary& node, double busy) {
  const double idle_s = total_seconds(idle_stretches_at(Edge::start, node)) +
                        total_seconds(idle_stretches_at(Edge::end, node));
  const double active_part = std::max(1 - idle_s / node.duration_s, 1e-3);
  return (busy + mean_threads(node, recording::quantity::blocked_threads)) / active_part;
}

}  // namespace

std::optional<Finding> idle_gpus(const analysis::RunSummary& run) {
  int gpus = 0;
  int underused = 0;
  double use_sum = 0;
  analysis::Energy at_stake;
  for (const analysis::NodeSummary* node : nodes_in_use(run)) {
    for (const analysis::DeviceSummary& device : node->devices) {
      gpus += device.claimed ? 1 : 0;
      const double use = gpu_use(*node, device).value_or(1);
      // The meter of an APU has the CPUs' energy too.
      if (!device.claimed || device.device.kind != recording::DeviceKind::gpu ||
          use >= least_gpu_use)
        continue;
      ++underused;
      use_sum += use;
      at_stake.add_elsewhere(device.energy.scaled(1 - use));
    }
  }
  if (underused == 0) return std::nullopt;
  const std::string subject =
      gpus == 1 ? "the GPU was"
                : fmt::format("{} of {} GPUs {}", underused, gpus, underused == 1 ? "was" : "were");
  if (const double use = use_sum / underused; use > most_use_of_idle_gpu) {
    return Finding{"idle-gpus", fmt::format("{} busy only {:.0f}% of the time", subject, 100 * use),
                   at_stake, "Give each GPU more work at once, such as a larger batch"};
  }
  return Finding{"idle-gpus", subject + " idle", at_stake,
                 underused < gpus
                     ? "Ask for fewer, or start a rank for each GPU"
                     : "Check that the program uses a GPU, or run it where there is none"};
}

std::optional<Finding> idle_nodes(const analysis::RunSummary& run) {
  std::vector<std::string> hosts;
  analysis::Energy at_stake;
  for (const analysis::NodeSummary& node : run.nodes) {
    if (!is_unused(node)) continue;
    hosts.push_back(node.header.node.host);
    at_stake.add_elsewhere(node.share);
  }
  if (hosts.empty() || hosts.size() == run.nodes.size()) return std::nullopt;
  return Finding{"idle-nodes",
                 fmt::format("{} of {} nodes {} idle ({})", hosts.size(), run.nodes.size(),
                             hosts.size() == 1 ? "was" : "were", name_a_few(hosts)),
                 at_stake, "Ask for fewer, or start the program with srun or mpirun"};
}

std::optional<Finding> idle_cpus(const analysis::RunSummary& run) {
  double allocated = 0;
  double idle = 0;
  double joules = 0;
  for (const analysis::NodeSummary* node : nodes_in_use(run)) {
    const recording::NodeInfo& info = node->header.node;
    const std::optional<double> busy = busy_cpus(*node);
    if (!info.allocated_cpus || !busy || node->duration_s <= 0) continue;
    const double cpus = *info.allocated_cpus;
    allocated += cpus;
    // A job that runs one thread on each core leaves its other hardware threads idle on purpose.
    const double cores =
        info.cores > 0 && info.cpus > info.cores ? cpus * info.cores / info.cpus : cpus;
    const double used = cpus_at_work(*node, *busy);
    if (used >= least_cpu_use * cores || cores - used < std::min(0.9, 0.75 * cores) ||
        may_have_busy_gpu(*node))
      continue;
    idle += cpus - used;
    joules += cpu_side_joules(*node) * (1 - used / cores);
  }
  if (idle <= 0) return std::nullopt;
  if (allocated == 1) {
    return Finding{
        "idle-cpus", fmt::format("the job's CPU was idle for {:.0f}% of the time", 100 * idle),
        of_share(run, joules), "Find what the program waits for, and do that outside the job"};
  }
  return Finding{"idle-cpus",
                 fmt::format("{:.0f} of {:.0f} allocated CPUs {} idle", idle, allocated,
                             std::round(idle) == 1 ? "was" : "were"),
                 of_share(run, joules), "Ask for fewer, or set OMP_NUM_THREADS"};
}

std::optional<Finding> unused_memory(const analysis::RunSummary& run) {
  double asked_bytes = 0;
  double joules = 0;
  if (!run.usage || !std::ranges::all_of(run.nodes, saw_whole_allocation)) return std::nullopt;
  // A request is for each node alike, so the fullest one decides.
  const auto used_bytes = static_cast<double>(run.usage->max_rss_bytes);
  for (const analysis::NodeSummary& node : run.nodes) {
    const recording::NodeInfo& info = node.header.node;
    const auto asked = static_cast<double>(info.allocated_memory_bytes.value_or(0));
    const auto installed = static_cast<double>(info.memory_bytes);
    if (!info.allocated_cpus || info.cpus <= 0 || installed <= 0 || used_bytes <= 0 ||
        used_bytes >= least_memory_use * asked)
      continue;
    // Unused memory costs energy only by keeping other jobs off the CPUs that this one leaves.
    const double needed_part =
        std::max(static_cast<double>(*info.allocated_cpus) / info.cpus, used_bytes / installed);
    const double blocked_part = std::min(asked / installed, 1.0) - needed_part;
    if (blocked_part < 0.1) continue;
    asked_bytes = asked;
    joules +=
        std::min(blocked_part * (node.energy.joules - node.split.gpu.joules), node.share.joules);
  }
  if (asked_bytes <= 0) return std::nullopt;
  constexpr double gib = 1 << 30;
  return Finding{
      "unused-memory",
      fmt::format("the job used {} of its {} of memory, which kept other jobs off the node",
                  format_bytes(used_bytes), format_bytes(asked_bytes)),
      of_share(run, joules),
      fmt::format("Ask for --mem={:.0f}G{}", std::ceil(1.25 * used_bytes / gib),
                  run.tags.contains(tag_name::step) ? ", unless another step needs more" : "")};
}

}  // namespace jobwatt::views::advice
