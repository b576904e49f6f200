#include "compare/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include <fmt/format.h>

#include "base/host_list.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/phrases.hpp"

namespace jobwatt::compare {
namespace {

Sample combined(const Sample& left, const Sample& right, auto&& operation) {
  Sample result(std::min(left.size(), right.size()));
  std::ranges::transform(left, right, result.begin(), operation);
  if (!std::ranges::all_of(result, [](double value) { return std::isfinite(value); })) return {};
  return result;
}

using SamplesByName = std::map<std::string, Sample>;

std::set<std::string> names_in(const SamplesByName& a, const SamplesByName& b) {
  std::set<std::string> names;
  for (const SamplesByName* side : {&a, &b}) {
    for (const auto& [name, sample] : *side) names.insert(name);
  }
  return names;
}

std::vector<Metric> metrics_of(RoundFigures a, RoundFigures b) {
  std::vector<Metric> metrics{
      {"time", "time", "s", false, a.seconds, b.seconds},
      {"energy", "energy", "J", false, a.joules, b.joules},
      {"power", "mean power", "W", false, combined(a.joules, a.seconds, std::divides()),
       combined(b.joules, b.seconds, std::divides())},
      {"edp", "energy × delay", "J·s", false, combined(a.joules, a.seconds, std::multiplies()),
       combined(b.joules, b.seconds, std::multiplies())}};
  for (const std::string& name : names_in(a.regions, b.regions)) {
    metrics.push_back(
        {"region:" + name, "region " + name, "J", false, a.regions[name], b.regions[name]});
  }
  for (const std::string& name : names_in(a.counters, b.counters)) {
    metrics.push_back({"counter:" + name, name + " per joule", "/J", true,
                       combined(a.counters[name], a.joules, std::divides()),
                       combined(b.counters[name], b.joules, std::divides())});
  }
  return metrics;
}

std::string hosts_phrase(const RunSummary& run) {
  std::vector<std::string> hosts;
  hosts.reserve(run.nodes.size());
  for (const NodeSummary& node : run.nodes) hosts.push_back(node.header.node.host);
  return name_a_few(hosts, 3);
}

std::string coverage_phrase(const RunSummary& run) {
  return run.energy.covers == 0 ? "nothing" : join(coverage_names(run.energy.covers), " + ");
}

void add_warnings_of_side(const char* side, const RunSummary& run, std::vector<Warning>& warnings) {
  if (run.state != State::finished || run.signal || run.exit_code.value_or(0) != 0) {
    warnings.push_back(
        {"did-not-succeed", "",
         fmt::format("{} did not finish with status 0, so its last round may be cut short", side)});
  }
  if (run.missing_nodes > 0 || run.energy.missing_s > 0.01 * run.duration_s) {
    warnings.push_back(
        {"energy-incomplete", "",
         fmt::format("{} lacks nodes or readings, so its energy is too low; see its report",
                     side)});
  }
  if (run.share.available() && run.share.joules < 0.9 * run.energy.joules) {
    warnings.push_back(
        {"shared-hardware", "",
         fmt::format("other work shared {}'s hardware, and is {} of its energy", side,
                     percent_phrase(1 - run.share.joules / run.energy.joules))});
  }
}

std::vector<Warning> warnings_of(const RunSummary& a, const RunSummary& b) {
  std::vector<Warning> warnings;
  const auto differ = [&](const char* code, const char* what, auto&& phrase) {
    const std::string of_a(phrase(a));
    const std::string of_b(phrase(b));
    if (of_a != of_b) {
      warnings.push_back({code, "", fmt::format("{}: A {}, B {}", what, of_a, of_b)});
    }
    return of_a != of_b;
  };
  if (!differ("hardware-differs", "the hardware differs", hardware_phrase)) {
    differ("hosts-differ", "the nodes differ, and like ones can draw some percent apart",
           hosts_phrase);
  }
  differ("coverage-differs", "the energies cover different hardware", coverage_phrase);
  if (!differ("basis-differs", "the energies are known in different ways",
              [](const RunSummary& run) { return run.energy.basis(); }) &&
      a.energy.estimated) {
    warnings.push_back({"energy-estimated", "",
                        "CPU energy is estimated from CPU time, so it cannot show a change in what "
                        "a busy core draws"});
  }
  add_warnings_of_side("A", a, warnings);
  add_warnings_of_side("B", b, warnings);
  return warnings;
}

}  // namespace

Comparison compare_runs(const RunSummary& a, const RunSummary& b) {
  return {a, b, metrics_of(figures_by_round(a), figures_by_round(b)), warnings_of(a, b)};
}

}  // namespace jobwatt::compare
