#include "views/compare/gate.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace jobwatt::views::compare {
namespace {

const ComparedMetric& metric_named(const std::string& name,
                                   const std::vector<ComparedMetric>& metrics) {
  const auto found = std::ranges::find(metrics, name, &ComparedMetric::name);
  if (found != metrics.end()) return *found;
  std::vector<std::string> names(metrics.size());
  std::ranges::transform(metrics, names.begin(), &ComparedMetric::name);
  throw UsageError(fmt::format(R"(--fail-above: these runs have no "{}"; did you mean "{}"?)",
                               printable(name), printable(nearest(name, names))));
}

}  // namespace

std::vector<Gate> parse_gates(std::string_view text) {
  std::vector<Gate> gates;
  for (const std::string_view item : split(text, ',')) {
    const std::size_t equals = item.rfind('=');
    const auto limit =
        parse_percentage(equals == std::string_view::npos ? "" : item.substr(equals + 1));
    if (!limit) {
      gates.clear();
      break;
    }
    gates.push_back({std::string(trim(item.substr(0, equals))), *limit});
  }
  if (!gates.empty()) return gates;
  throw UsageError(fmt::format(
      R"(--fail-above cannot be "{}"; it takes a figure and a percentage, as in energy=5%,time=10%)",
      printable(text)));
}

std::vector<Gate> judge_gates(std::vector<Gate> gates, const std::vector<ComparedMetric>& metrics,
                              std::size_t runs) {
  for (Gate& gate : gates) {
    const ComparedMetric& metric = metric_named(gate.metric, metrics);
    const auto difference = metric.difference(1 - 0.05 / static_cast<double>(gates.size() * runs));
    if (!difference) {
      throw UsageError(fmt::format("--fail-above: run {} has no figure for {}",
                                   metric.b.empty() ? "B" : "A", printable(metric.label)));
    }
    if (!difference->margin) {
      throw UsageError(fmt::format(
          "--fail-above needs two rounds a side or more to tell a change from noise, and A has {} "
          R"(and B {}; measure with "jobwatt run --rounds 5")",
          metric.a.size(), metric.b.size()));
    }
    const double regression = metric.more_is_better ? -difference->change : difference->change;
    gate.failed = difference->is_shown() && regression > gate.limit;
  }
  return gates;
}

std::vector<Gate> judge_gates(std::vector<Gate> gates, const Comparison& comparison,
                              std::size_t runs) {
  if (comparison.b.succeeded()) return judge_gates(std::move(gates), comparison.metrics, runs);
  for (Gate& gate : gates) gate.failed = true;
  return gates;
}

}  // namespace jobwatt::views::compare
