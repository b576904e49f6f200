#include "views/html/flame_data.hpp"

#include <array>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "analysis/profile/profile_rows.hpp"

namespace jobwatt::views {
namespace {

/// So that a page stays small, frames below this part of their graph are left out.
constexpr double least_part_of_job = 1e-4;
constexpr double least_part_of_subject = 3e-3;

class FlameGraphs {
 public:
  /// Without energy, frames go by their CPU time.
  explicit FlameGraphs(bool has_energy)
      : amount_(has_energy ? &analysis::CpuUse::joules : &analysis::CpuUse::cpu_s) {}

  void add(const std::string& label, const analysis::CallTree& tree, double least_part) {
    constexpr double steps = 1e6;
    const std::vector<analysis::CpuUse> sums = tree.inclusive();
    const double total = sums.front().*amount_;
    if (total <= 0) return;
    std::vector<std::int64_t> frames;
    std::vector<std::int64_t> places(sums.size());
    for (std::uint32_t node = 1; node < sums.size(); ++node) {
      if (sums[node].*amount_ < least_part * total) continue;
      places[node] = std::ssize(frames) / 3 + 1;
      const auto name = names_.try_emplace(tree.function_of(node), names_.size()).first;
      frames.insert(frames.end(), {places[tree.nodes()[node].parent], name->second,
                                   std::llround(steps * (sums[node].*amount_) / total)});
    }
    graphs_.push_back(
        Object().add("label", label).add("total", total).add("frames", frames).done());
  }

  Json done(std::string_view unit, std::string_view basis) && {
    if (graphs_.empty()) return {};
    std::vector<std::array<std::string, 2>> functions(names_.size());
    for (const auto& [function, number] : names_)
      functions[number] = {function.name, function.library};
    return Object()
        .add("unit", unit)
        .add("basis", basis)
        .add("functions", functions)
        .add("graphs", std::move(graphs_))
        .done();
  }

 private:
  double analysis::CpuUse::* amount_;
  std::map<recording::Function, std::int64_t> names_;
  Json graphs_ = Json::array();
};

}  // namespace

Json flame_graphs_json(const analysis::RunSummary& run, const formats::RunCharts& charts) {
  const bool has_energy = run.share.joules > 0 && !run.share.is_unresolved();
  FlameGraphs graphs(has_energy);
  graphs.add("Whole job", completed_stacks(charts.stacks.all, run), least_part_of_job);
  for (const formats::NodeCharts& each : charts.nodes)
    graphs.add("Node " + each.node->header.node.host, each.stacks, least_part_of_subject);
  for (const auto& [rank, tree] : charts.stacks.by_rank) {
    if (run.profile.ranks.size() > 1)
      graphs.add(fmt::format("Rank {}", rank), tree, least_part_of_subject);
  }
  return std::move(graphs).done(has_energy ? "J" : "s",
                                has_energy ? run.share.basis() : "CPU time");
}

}  // namespace jobwatt::views
