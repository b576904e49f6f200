#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/profile/profile_rows.hpp"
#include "views/advice/node_use.hpp"
#include "views/advice/rules.hpp"

namespace jobwatt::views::advice {
namespace {

constexpr double least_efficiency = 0.8;
constexpr double most_spin_part = 0.2;

/// Threads that wait, beside those that run: means over the time, added up over the nodes.
struct WaitingThreads {
  double waiting = 0;
  double running = 0;
  double joules = 0;
};

/// Of the nodes where at least `least_threads` waited, and at least `least_part` of all did.
WaitingThreads waiting_threads(const analysis::RunSummary& run, std::string_view quantity,
                               double least_threads, double least_part) {
  WaitingThreads sum;
  for (const analysis::NodeSummary& node : run.nodes) {
    const double waiting = mean_threads(node, quantity);
    if (waiting < least_threads || !node.usage || node.duration_s <= 0 || may_have_busy_gpu(node))
      continue;
    const double running = node.usage->cpu_s / node.duration_s;
    const double part = waiting / (waiting + running);
    if (part < least_part) continue;
    sum.waiting += waiting;
    sum.running += running;
    sum.joules += node.share.joules * std::min(part, waiting);
  }
  return sum;
}

/// Its part of the job's CPU time, and its joules. Both are 0 without --profile.
std::pair<double, double> activity_named(const analysis::RunSummary& run, std::string_view name) {
  double all_s = 0;
  analysis::CpuShareOf found;
  for (const analysis::ProfileRow& row : activity_rows(run)) {
    all_s += row.own.cpu_s;
    if (row.name == name) found = row.own;
  }
  return {all_s > 0 ? found.cpu_s / all_s : 0, found.share.joules};
}

/// Without a profile, only ranks that sleep while they wait show it.
std::optional<analysis::Efficiency> balance_of_cpu_time(const analysis::RunSummary& run) {
  const std::vector<analysis::RankSummary> ranks = ranks_of(run);
  const bool is_one_launch = std::ranges::count(ranks, 0, &analysis::RankSummary::rank) == 1;
  if (ranks.size() < 2 || !is_one_launch) return std::nullopt;
  double sum_s = 0;
  const analysis::RankSummary* slowest = ranks.data();
  for (const analysis::RankSummary& rank : ranks) {
    if (!rank.usage) return std::nullopt;
    sum_s += rank.usage->cpu_s;
    if (rank.usage->cpu_s > slowest->usage->cpu_s) slowest = &rank;
  }
  // If even that one mostly waits, the others do not wait for its work.
  if (slowest->usage->cpu_s < 0.1 * run.duration_s) return std::nullopt;
  return analysis::Efficiency{
      .load_balance = sum_s / static_cast<double>(ranks.size()) / slowest->usage->cpu_s,
      .slowest_ranks = {slowest->rank}};
}

}  // namespace

std::optional<Finding> too_many_threads(const analysis::RunSummary& run) {
  // One more than there are CPUs is usual, as in "make -j3" on two.
  const WaitingThreads threads =
      waiting_threads(run, recording::quantity::queued_threads, 1.25, 0.33);
  if (threads.waiting <= 0) return std::nullopt;
  return Finding{"too-many-threads",
                 fmt::format("on average {:.1f} threads waited for a CPU while {:.1f} ran",
                             threads.waiting, threads.running),
                 of_share(run, threads.joules),
                 "Start no more threads or ranks than the job has CPUs"};
}

std::optional<Finding> io_wait(const analysis::RunSummary& run) {
  const WaitingThreads threads =
      waiting_threads(run, recording::quantity::blocked_threads, 0.2, 0.25);
  if (threads.waiting <= 0) return std::nullopt;
  return Finding{"io-wait",
                 fmt::format("the job's threads waited for I/O for {:.0f}% of their working time",
                             100 * threads.waiting / (threads.waiting + threads.running)),
                 of_share(run, threads.joules),
                 "Read and write in larger pieces, or on the node's own disk"};
}

std::optional<Finding> imbalance(const analysis::RunSummary& run) {
  if (std::ranges::any_of(run.nodes, may_have_busy_gpu)) return std::nullopt;
  std::optional<analysis::Efficiency> efficiency = efficiency_of(run);
  if (!efficiency) efficiency = balance_of_cpu_time(run);
  if (!efficiency || efficiency->load_balance >= least_efficiency ||
      efficiency->slowest_ranks.empty())
    return std::nullopt;
  const double balance = efficiency->load_balance;
  return Finding{"imbalance",
                 fmt::format("rank {} had {:.1f} times the mean work of a rank",
                             efficiency->slowest_ranks.front(), 1 / balance),
                 run.share.scaled(1 - balance), "Divide the work more evenly, or use fewer ranks"};
}

std::optional<Finding> busy_waiting(const analysis::RunSummary& run) {
  const auto [part, joules] = activity_named(run, "spin");
  if (part <= most_spin_part || std::ranges::any_of(run.nodes, may_have_busy_gpu))
    return std::nullopt;
  const bool is_openblas = std::ranges::any_of(run.profile.functions, [](const auto& entry) {
    return entry.first.library.find("openblas") != std::string::npos;
  });
  return Finding{
      "busy-waiting",
      fmt::format("{:.0f}% of the CPU time went to threads that waited busily", 100 * part),
      of_share(run, joules),
      fmt::format("Try {}, or fewer threads",
                  is_openblas ? "OPENBLAS_THREAD_TIMEOUT=4" : "OMP_WAIT_POLICY=passive")};
}

std::optional<Finding> mpi_time(const analysis::RunSummary& run) {
  const auto [part, joules] = activity_named(run, "mpi");
  // What the other ranks spend in waiting for the slowest is left to `imbalance`.
  const std::optional<analysis::Efficiency> efficiency = efficiency_of(run);
  const double lost = efficiency ? std::min(1 - efficiency->communication, part) : part;
  if (lost <= 1 - least_efficiency || std::ranges::any_of(run.nodes, may_have_busy_gpu))
    return std::nullopt;
  const std::vector<analysis::ProfileRow> calls = mpi_call_rows(run);
  const bool names_call = !calls.empty() && !calls.front().is_placeholder();
  return Finding{"mpi-time",
                 fmt::format("{:.0f}% of the CPU time went to MPI{}", 100 * part,
                             names_call ? ", the most to " + calls.front().name : ""),
                 of_share(run, joules * lost / part), "Use fewer ranks for a problem of this size"};
}

}  // namespace jobwatt::views::advice
