#include "analysis/run_summary.hpp"

#include <algorithm>
#include <set>
#include <tuple>
#include <unordered_map>

#include <fmt/format.h>

#include "analysis/attribution/mark_warnings.hpp"
#include "base/host_list.hpp"
#include "base/text.hpp"

namespace jobwatt::analysis {
namespace {

std::optional<Imbalance> find_imbalance(const std::vector<NodeSummary>& nodes) {
  std::vector<double> joules;
  std::vector<const NodeSummary*> known;
  for (const NodeSummary& node : nodes) {
    if (!node.energy.available()) continue;
    joules.push_back(node.energy.joules);
    known.push_back(&node);
  }
  if (joules.size() < 2 || std::ranges::max(joules) <= 0) return std::nullopt;
  Imbalance imbalance{.above_mean = std::ranges::max(joules) / mean_of(joules) - 1};
  for (const std::size_t index : outliers_of(joules)) {
    imbalance.outliers.push_back(known[index]->header.node.host);
  }
  return imbalance;
}

void add_node(RunSummary& run, const NodeSummary& node) {
  run.energy.add_elsewhere(node.energy);
  run.share.add_elsewhere(node.share);
  run.split.add_elsewhere(node.split);
  run.marks.add_elsewhere(node.marks);
  run.profile.add_elsewhere(node.profile);
  run.peak_node_watts = std::max(run.peak_node_watts, node.peak_watts);
  if (run.share_rule.empty() || run.share_rule == "whole-node") {
    run.share_rule = node.share_rule;
  } else if (node.share_rule != run.share_rule && node.share_rule != "whole-node") {
    run.share_rule = "mixed";
  }
  // A round lasts as long as it did on its longest node: no clocks are compared.
  run.rounds.resize(std::max(run.rounds.size(), node.rounds.size()));
  for (std::size_t i = 0; i < node.rounds.size(); ++i) {
    run.rounds[i].duration_s = std::max(run.rounds[i].duration_s, node.rounds[i].duration_s);
    run.rounds[i].energy.add_elsewhere(node.rounds[i].energy);
    run.rounds[i].share.add_elsewhere(node.rounds[i].share);
    add_if_known(run.rounds[i].usage, node.rounds[i].usage);
  }
  add_if_known(run.usage, node.usage);
  run.gpus_read += node.gpus_read;
  if (const auto allocated = node.header.node.allocated_gpus) {
    run.gpus_allocated = run.gpus_allocated.value_or(0) + *allocated;
  }
}

void warn_of_coverage(RunSummary& run) {
  std::vector<std::string> without;
  std::set<Coverage> coverages;
  for (const NodeSummary& node : run.nodes) {
    if (node.energy.available()) {
      coverages.insert(node.energy.covers);
    } else {
      without.push_back(node.header.node.host);
    }
  }
  if (coverages.size() > 1) {
    run.warnings.push_back({"coverage-differs"_warning, "",
                            "the nodes' figures cover different hardware; the total holds all of "
                            "it, and is labelled with what every node covers"});
  }
  if (!without.empty() && run.energy.available()) {
    run.warnings.push_back({"nodes-without-energy"_warning, "",
                            "the total lacks the energy of " + name_a_few(without)});
  }
  if (run.gpus_allocated > run.gpus_read && run.energy.covers != covers_node) {
    run.warnings.push_back(
        {"gpus-missing"_warning, "",
         fmt::format(R"(the total holds {} of {} GPUs that were allocated (see "jobwatt sensors"))",
                     run.gpus_read, *run.gpus_allocated)});
  }
}

/// The innermost are the ranks: workers rather than their agent, ranks rather than their launcher.
int nesting_of(const ExecutionSummary& execution) {
  if (execution.role == recording::Role::discovered) return 3;
  if (execution.rank) return 2;
  return execution.role == recording::Role::command ? 1 : 0;
}

}  // namespace

std::string RunSummary::id() const { return join(ids, "+"); }

std::optional<double> RunSummary::mean_watts() const {
  if (!energy.available() || duration_s <= 0) return std::nullopt;
  return energy.joules / duration_s;
}

std::optional<double> RunSummary::per_joule(double work) const {
  if (share.joules <= 0 || share.is_unresolved()) return std::nullopt;
  return work / share.joules;
}

RoundSpreads spreads_of(const std::vector<RoundSummary>& rounds, Energy RoundSummary::* figure) {
  std::vector<double> seconds;
  std::vector<double> joules;
  for (const RoundSummary& round : rounds) {
    seconds.push_back(round.duration_s);
    if ((round.*figure).available()) joules.push_back((round.*figure).joules);
  }
  if (joules.size() < seconds.size()) joules.clear();
  return {spread_of(seconds), spread_of(joules)};
}

void add_up_nodes(RunSummary& run) {
  for (const NodeSummary& node : run.nodes) add_node(run, node);
  for (const RoundSummary& round : run.rounds) run.duration_s += round.duration_s;
  run.imbalance = find_imbalance(run.nodes);
  warn_of_coverage(run);
  add_mark_warnings(run);
}

std::vector<RankSummary> ranks_of(const RunSummary& run) {
  struct Entry {
    std::size_t launch;
    const NodeSummary* node;
    const ExecutionSummary* execution;
    auto order() const { return std::tuple(launch, execution->rank.value_or(0), node); }
  };
  int innermost = 1;
  for (const NodeSummary& node : run.nodes) {
    for (const ExecutionSummary& execution : node.executions)
      innermost = std::max(innermost, nesting_of(execution));
  }
  std::unordered_map<std::uint64_t, std::size_t> launches;
  std::vector<Entry> entries;
  for (const NodeSummary& node : run.nodes) {
    for (const ExecutionSummary& execution : node.executions) {
      if (execution.warmup || nesting_of(execution) != innermost) continue;
      entries.push_back({launches.try_emplace(execution.launch, launches.size()).first->second,
                         &node, &execution});
    }
  }
  std::ranges::stable_sort(entries, {}, &Entry::order);

  std::vector<RankSummary> ranks;
  ranks.reserve(entries.size());
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const ExecutionSummary& execution = *entries[i].execution;
    if (i == 0 || entries[i - 1].order() != entries[i].order()) {
      ranks.push_back({.rank = execution.rank.value_or(0), .node = entries[i].node});
    }
    RankSummary& rank = ranks.back();
    if (run.restarts_ranks() || (!rank.signal && rank.exit_code.value_or(0) == 0)) {
      rank.exit_code = execution.exit_code;
      rank.signal = execution.signal;
    }
    rank.duration_s += execution.duration_s;
    add_if_known(rank.usage, execution.usage);
  }
  return ranks;
}

}  // namespace jobwatt::analysis
