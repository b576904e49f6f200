#include "views/compare/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <mutex>
#include <numeric>
#include <set>

#include <fmt/format.h>

#include "analysis/active_executions.hpp"
#include "analysis/codecarbon_runs.hpp"
#include "analysis/statistics.hpp"
#include "analysis/timeline.hpp"
#include "base/host_list.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "views/report/phrases.hpp"

namespace jobwatt::views::compare {
namespace {

struct RoundFigures {
  RoundValues seconds;
  // Each of these is empty unless every round has the figure.
  RoundValues joules;  ///< The job's share, or its upper bound if that is too small to resolve.
  RoundValues node_joules;
  RoundValues cpu_seconds;
  RoundValues peak_bytes;
  std::map<std::string, RoundValues> regions;   ///< Own joules of the job's share.
  std::map<std::string, RoundValues> counters;  ///< What was added.
};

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

void scale_to(double total, RoundValues& values) {
  const double sum = std::reduce(values.begin(), values.end());
  for (double& value : values) {
    value = sum != 0 ? value * total / sum : total / static_cast<double>(values.size());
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
  for (RoundValues* values :
       {&figures.joules, &figures.node_joules, &figures.cpu_seconds, &figures.peak_bytes}) {
    if (values->size() < figures.seconds.size()) values->clear();
  }
  if (run.usage) scale_to(run.usage->cpu_s, figures.cpu_seconds);
  return figures;
}

/// A region's energy is fitted over the whole run, and divided among the rounds as its share by
/// time of each interval was. Throws Error.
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
  for (auto& [name, values] : figures.regions) {
    const analysis::Energy& share = run.marks.regions.at(name).own.share;
    scale_to(share.is_unresolved() ? share.high_joules() : share.joules, values);
  }
  for (auto& [name, values] : figures.counters) {
    scale_to(run.marks.counters.at(name).total().value_or(0), values);
  }
  return figures;
}

RoundValues combined(const RoundValues& left, const RoundValues& right, auto&& operation) {
  RoundValues result(std::min(left.size(), right.size()));
  std::ranges::transform(left, right, result.begin(), operation);
  if (!std::ranges::all_of(result, [](double value) { return std::isfinite(value); })) return {};
  return result;
}

using ValuesByName = std::map<std::string, RoundValues>;

std::set<std::string> names_in(const ValuesByName& a, const ValuesByName& b) {
  std::set<std::string> names;
  for (const ValuesByName* side : {&a, &b}) {
    for (const auto& [name, values] : *side) names.insert(name);
  }
  return names;
}

bool has_unresolved_share(const analysis::RunSummary& run, const std::string& region) {
  const auto found = run.marks.regions.find(region);
  return found != run.marks.regions.end() && found->second.own.share.is_unresolved();
}

std::vector<ComparedMetric> metrics_of(const analysis::RunSummary& run_a,
                                       const analysis::RunSummary& run_b) {
  RoundFigures a = figures_by_round(run_a);
  RoundFigures b = figures_by_round(run_b);
  const bool bound_a = run_a.share.is_unresolved();
  const bool bound_b = run_b.share.is_unresolved();
  std::vector<ComparedMetric> metrics{
      {"time", "time", "s", false, a.seconds, b.seconds},
      {"energy", is_shared(run_a) || is_shared(run_b) ? "job's share" : "energy", "J", false,
       a.joules, b.joules, bound_a, bound_b},
      {"power", "mean power", "W", false, combined(a.joules, a.seconds, std::divides()),
       combined(b.joules, b.seconds, std::divides()), bound_a, bound_b},
      {"edp", "energy × delay", "J·s", false, combined(a.joules, a.seconds, std::multiplies()),
       combined(b.joules, b.seconds, std::multiplies()), bound_a, bound_b},
      {"node-energy", "with others", "J", false, a.node_joules, b.node_joules},
      {"cpu-time", "CPU time", "s", false, a.cpu_seconds, b.cpu_seconds},
      {"memory", "peak memory", "B", false, a.peak_bytes, b.peak_bytes}};
  for (const std::string& name : names_in(a.regions, b.regions)) {
    metrics.push_back({"region:" + name, "region " + name, "J", false, a.regions[name],
                       b.regions[name], has_unresolved_share(run_a, name),
                       has_unresolved_share(run_b, name)});
  }
  for (const std::string& name : names_in(a.counters, b.counters)) {
    metrics.push_back({"counter:" + name, name + " per joule", "/J", true,
                       combined(a.counters[name], a.joules, std::divides()),
                       combined(b.counters[name], b.joules, std::divides()), bound_a, bound_b});
  }
  return metrics;
}

std::string hosts_phrase(const analysis::RunSummary& run) {
  std::vector<std::string> hosts;
  hosts.reserve(run.nodes.size());
  for (const analysis::NodeSummary& node : run.nodes) hosts.push_back(node.header.node.host);
  return name_a_few(hosts, 3);
}

void add_warnings_of_side(const char* side, const analysis::RunSummary& run,
                          std::vector<analysis::Warning>& warnings) {
  if (!run.succeeded()) {
    warnings.push_back(
        {"did-not-succeed"_warning, "",
         fmt::format("{} did not finish with status 0, so its last round may be cut short", side)});
  }
  if (run.missing_nodes > 0 || run.energy.missing_s > 0.01 * run.duration_s) {
    warnings.push_back(
        {"energy-incomplete"_warning, "",
         fmt::format("{} lacks nodes or readings, so its energy is too low; see its report",
                     side)});
  }
  if (run.launches > 1) {
    warnings.push_back(
        {"run-reused"_warning, "",
         fmt::format(
             "{} holds {} launches, whose rounds are all compared; --replace starts an id afresh",
             side, run.launches)});
  }
  if (run.share.is_unresolved()) {
    warnings.push_back(
        {"shared-hardware"_warning, "",
         fmt::format(
             "{}'s share is too small to resolve beside other work, so only its upper bound "
             "is compared; cpu-time and node-energy say more",
             side)});
  } else if (run.share.available() && run.share.joules < 0.9 * run.energy.joules) {
    warnings.push_back(
        {"shared-hardware"_warning, "",
         fmt::format("other work had {} of the energy of {}'s hardware; the job's share depends on "
                     "how busy that work is",
                     percent_phrase(1 - run.share.joules / run.energy.joules), side)});
  }
}

std::vector<analysis::Warning> warnings_of(const analysis::RunSummary& a,
                                           const analysis::RunSummary& b) {
  std::vector<analysis::Warning> warnings;
  const auto differ = [&](const char* code, const char* what, auto&& phrase) {
    const std::string of_a(phrase(a));
    const std::string of_b(phrase(b));
    if (of_a != of_b) {
      warnings.push_back({code, "", fmt::format("{}: A {}, B {}", what, of_a, of_b)});
    }
    return of_a != of_b;
  };
  if (!differ("hardware-differs"_warning, "the hardware differs", hardware_phrase)) {
    differ("hosts-differ"_warning, "the nodes differ, and like ones can draw some percent apart",
           hosts_phrase);
  }
  differ("coverage-differs"_warning, "the energies cover different hardware",
         [](const analysis::RunSummary& run) {
           const analysis::Coverage covers = run.energy.covers;
           return covers == 0 ? "nothing" : join(analysis::coverage_names(covers), " + ");
         });
  if (!differ("basis-differs"_warning, "the energies are known in different ways",
              [](const analysis::RunSummary& run) {
                return fmt::format("{}{}", run.energy.basis(),
                                   has_codecarbon_estimate(run) ? " (by CodeCarbon)" : "");
              }) &&
      a.energy.estimated) {
    warnings.push_back(
        {"energy-estimated"_warning, "",
         has_own_estimate(a)
             ? "CPU energy is estimated from CPU time, so it cannot show a change in what "
               "a busy core draws"
             : "CodeCarbon may have estimated CPU energy from time or load"});
  }
  add_warnings_of_side("A", a, warnings);
  add_warnings_of_side("B", b, warnings);
  return warnings;
}

}  // namespace

std::optional<Difference> difference_of(std::span<const double> a, std::span<const double> b,
                                        double confidence) {
  if (a.empty() || b.empty() || analysis::mean_of(a) == 0) return std::nullopt;
  const double scale = std::abs(analysis::mean_of(a));
  Difference difference{(analysis::mean_of(b) - analysis::mean_of(a)) / scale};
  const auto spread_a = analysis::spread_of(a);
  const auto spread_b = analysis::spread_of(b);
  if (!spread_a || !spread_b) return difference;

  const auto count_a = static_cast<double>(a.size());
  const auto count_b = static_cast<double>(b.size());
  const double variance_a = std::pow(spread_a->deviation / scale, 2) / count_a;
  const double variance_b = std::pow(spread_b->deviation / scale, 2) / count_b;
  const double variance = variance_a + variance_b;
  constexpr double rounding = 1e-9;
  difference.margin = rounding;
  if (variance <= rounding * rounding || !std::isfinite(variance)) return difference;
  const double freedom = 1 / (std::pow(variance_a / variance, 2) / (count_a - 1) +
                              std::pow(variance_b / variance, 2) / (count_b - 1));
  difference.margin = analysis::t_factor(freedom, confidence) * std::sqrt(variance);
  return difference;
}

std::optional<Difference> ComparedMetric::difference(double confidence) const {
  std::optional<Difference> found = difference_of(a, b, confidence);
  if (!found || !found->margin) return found;
  const bool b_used_more = (found->change > 0) != more_is_better;
  if (b_used_more ? b_is_bound : a_is_bound) {
    found->margin = std::max(*found->margin, std::abs(found->change));
  }
  return found;
}

Comparison compare_runs(const analysis::RunSummary& a, const analysis::RunSummary& b) {
  return {a, b, metrics_of(a, b), warnings_of(a, b)};
}

}  // namespace jobwatt::views::compare
