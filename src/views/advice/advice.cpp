#include "views/advice/advice.hpp"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/format.h>

#include "base/units.hpp"
#include "views/advice/rules.hpp"

namespace jobwatt::views::advice {
namespace {

constexpr double shortest_advised_s = 30;
constexpr double least_part_at_stake = 0.05;
constexpr std::size_t most_findings = 3;

/// Where two have as much at stake, the earlier one comes first.
constexpr std::array rules{lost_run,         idle_gpus, idle_nodes,   idle_start,
                           idle_end,         io_wait,   idle_cpus,    unused_memory,
                           too_many_threads, imbalance, busy_waiting, mpi_time};

std::vector<Finding> findings_of_one(const analysis::RunSummary& run) {
  return run.duration_s < shortest_advised_s ? std::vector<Finding>() : apply_rules(run);
}

/// Each code once, with the evidence of the run that has the most at stake.
std::vector<Finding> findings_of_sum(const analysis::RunSummary& sum) {
  struct Total {
    Finding largest;
    const analysis::RunSummary* run = nullptr;
    analysis::Energy at_stake;
    std::size_t runs = 0;
  };
  std::map<std::string, Total> totals;
  for (const auto& part : sum.parts) {
    for (Finding& finding : findings_of_one(*part)) {
      Total& total = totals[finding.code];
      ++total.runs;
      total.at_stake.add_elsewhere(finding.at_stake);
      if (total.run && finding.at_stake.joules <= total.largest.at_stake.joules) continue;
      total.largest = std::move(finding);
      total.run = part.get();
    }
  }
  std::vector<Finding> findings;
  for (auto& [code, total] : totals) {
    Finding& finding = findings.emplace_back(std::move(total.largest));
    const std::string others = total.runs == 1 ? ""
                                               : fmt::format("; {} of the {} runs were alike",
                                                             total.runs, sum.parts.size());
    finding.evidence = fmt::format("in run {}, {}{}", total.run->id(), finding.evidence, others);
    finding.at_stake = total.at_stake;
  }
  return findings;
}

}  // namespace

std::string Finding::message() const {
  std::string text = fmt::format("{}: up to {}{}. {}.", evidence, at_stake.estimated ? "~" : "",
                                 format_si(at_stake.joules, "J"), remedy);
  text.front() = static_cast<char>(std::toupper(text.front()));
  return text;
}

std::vector<Finding> apply_rules(const analysis::RunSummary& run) {
  std::vector<Finding> findings;
  if (run.share.joules <= 0 || run.share.is_unresolved() || run.duration_s <= 0) return findings;
  for (const auto rule : rules) {
    if (std::optional<Finding> finding = rule(run)) findings.push_back(std::move(*finding));
  }
  return findings;
}

std::vector<Finding> advise(const analysis::RunSummary& run) {
  std::vector<Finding> findings = run.ids.size() > 1 ? findings_of_sum(run) : findings_of_one(run);
  for (Finding& finding : findings) {
    if (finding.at_stake.joules > run.share.joules) finding.at_stake = run.share;
  }
  std::erase_if(findings, [&](const Finding& finding) {
    return !(finding.at_stake.joules >= least_part_at_stake * run.share.joules);
  });
  std::ranges::stable_sort(findings, std::greater(),
                           [](const Finding& finding) { return finding.at_stake.joules; });
  findings.resize(std::min(findings.size(), most_findings));
  return findings;
}

}  // namespace jobwatt::views::advice
