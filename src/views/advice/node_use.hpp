#pragma once

#include <optional>
#include <string_view>

#include "analysis/run_summary.hpp"

// What several rules have to know of how a job used a node.

namespace jobwatt::views::advice {

/// A GPU that is busy for less than this part of the time counts as underused.
inline constexpr double least_gpu_use = 0.25;

/// The part of the time in which it was busy; nothing if its driver does not say.
std::optional<double> gpu_use(const analysis::NodeSummary& node,
                              const analysis::DeviceSummary& gpu);

/// If so, its CPUs may well wait: their work is to feed the GPUs.
bool may_have_busy_gpu(const analysis::NodeSummary& node);

/// Whether its usage is that of all the work in its step or job.
bool saw_whole_allocation(const analysis::NodeSummary& node);

/// The mean number of busy CPUs in the job's allocation. Where the run saw only a part of the
/// allocation, it is that of the whole node, since any other work may be the job's too.
std::optional<double> busy_cpus(const analysis::NodeSummary& node);

/// Whether the job did next to nothing there, from start to end.
bool is_unused(const analysis::NodeSummary& node);

enum class Edge { start, end };

/// Those at that edge of a round. There are none where a GPU that was not read may have worked.
analysis::Spans idle_stretches_at(Edge edge, const analysis::NodeSummary& node);

/// The mean of one of the job's gauges of threads; 0 if it was not recorded.
double mean_threads(const analysis::NodeSummary& node, std::string_view quantity);

/// The node's share without its GPUs.
double cpu_side_joules(const analysis::NodeSummary& node);

/// So many joules of the run's share, with their part of its range.
analysis::Energy of_share(const analysis::RunSummary& run, double joules);

}  // namespace jobwatt::views::advice
