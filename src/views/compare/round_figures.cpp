#include "views/compare/round_figures.hpp"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "analysis/active_executions.hpp"
#include "analysis/timeline.hpp"
#include "base/parallel.hpp"

namespace jobwatt::views::compare {
namespace {

std::vector<std::size_t> rounds_of_intervals(const analysis::NodeTimeline& timeline,
                                             std::size_t rounds) {
  analysis::ActiveExecutions active;
  for (const auto& [key, execution] : timeline.executions) active.add(execution);
  const std::vector<analysis::Window>& windows = active.windows();
  std::vector<std::size_t> found;
  for (const analysis::Interval& interval : timeline.intervals) {
    const auto window =
        std::ranges::upper_bound(windows, Instant(interval.begin - timeline.shift), {},
                                 [](const analysis::Window& w) { return w.span.end; });
    found.push_back(window == windows.end() ? rounds - 1 : std::min(window->round, rounds - 1));
  }
  return found;
}

void add_marks_of_node(const analysis::NodeTimeline& timeline, RoundFigures& figures) {
  const std::vector<std::size_t> rounds = rounds_of_intervals(timeline, figures.seconds.size());
  const auto for_each_amount = [&](const analysis::StepCurve& rates, auto&& visit) {
    for (const auto& [first, end, rate] : rates.steps) {
      for (std::size_t i = first; i < end; ++i) visit(i, rate * timeline.intervals[i].seconds());
    }
  };
  std::vector<double> marked_s(rounds.size());
  for (const auto& [name, threads] : timeline.regions) {
    for_each_amount(threads, [&](std::size_t i, double seconds) { marked_s[i] += seconds; });
  }
  for (const auto& [name, threads] : timeline.regions) {
    const auto region = figures.regions.find(name);
    if (region == figures.regions.end() || timeline.share.empty()) continue;
    for_each_amount(threads, [&](std::size_t i, double seconds) {
      region->second[rounds[i]] += timeline.share[i].value * seconds /
                                   std::max(marked_s[i], timeline.intervals[i].seconds());
    });
  }
  for (const auto& [name, curve] : timeline.counters) {
    const auto counter = figures.counters.find(name);
    if (counter == figures.counters.end()) continue;
    for_each_amount(curve.rates,
                    [&](std::size_t i, double added) { counter->second[rounds[i]] += added; });
  }
}

void scale_to(double total, RoundValues& sample) {
  const double sum = std::reduce(sample.begin(), sample.end());
  for (double& value : sample) {
    value = sum != 0 ? value * total / sum : total / static_cast<double>(sample.size());
  }
}

RoundFigures totals_by_round(const analysis::RunSummary& run) {
  RoundFigures figures;
  for (const analysis::RoundSummary& round : run.rounds) {
    figures.seconds.push_back(round.duration_s);
    if (round.share.available()) {
      figures.joules.push_back(run.share.is_unresolved() ? round.share.high_joules()
                                                         : round.share.joules);
    }
    if (round.energy.available()) figures.node_joules.push_back(round.energy.joules);
    if (!round.usage) continue;
    figures.cpu_seconds.push_back(round.usage->cpu_s);
    figures.peak_bytes.push_back(static_cast<double>(round.usage->max_rss_bytes));
  }
  for (RoundValues* sample :
       {&figures.joules, &figures.node_joules, &figures.cpu_seconds, &figures.peak_bytes}) {
    if (sample->size() < figures.seconds.size()) sample->clear();
  }
  if (run.usage) scale_to(run.usage->cpu_s, figures.cpu_seconds);
  return figures;
}

}  // namespace

RoundFigures figures_by_round(const analysis::RunSummary& run) {
  RoundFigures figures = totals_by_round(run);
  if (figures.joules.empty()) return figures;

  const RoundValues zeros(run.rounds.size());
  for (const auto& [name, region] : run.marks.regions) {
    if (region.own.share.available()) figures.regions[name] = zeros;
  }
  for (const auto& [name, counter] : run.marks.counters) {
    if (counter.total()) figures.counters[name] = zeros;
  }
  if (run.rounds.size() > 1 && !(figures.regions.empty() && figures.counters.empty())) {
    const analysis::Timelines timelines(run,
                                        {.max_intervals = 20'000, .series = false, .share = true});
    std::mutex mutex;
    for_each_in_parallel(run.nodes.size(), "Reading rounds", [&](std::size_t node) {
      const analysis::NodeTimeline timeline = timelines.of(node);
      const std::lock_guard lock(mutex);
      add_marks_of_node(timeline, figures);
    });
  }
  for (auto& [name, sample] : figures.regions) {
    const analysis::Energy& share = run.marks.regions.at(name).own.share;
    scale_to(share.is_unresolved() ? share.high_joules() : share.joules, sample);
  }
  for (auto& [name, sample] : figures.counters) {
    scale_to(run.marks.counters.at(name).total().value_or(0), sample);
  }
  return figures;
}

}  // namespace jobwatt::views::compare
