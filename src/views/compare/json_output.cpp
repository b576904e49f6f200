#include "analysis/statistics.hpp"
#include "views/compare/output.hpp"
#include "views/compare/profile_changes.hpp"
#include "views/report/json_parts.hpp"

namespace jobwatt::views::compare {
namespace {

Json change_json(const ProfileChange& change) {
  return Object()
      .add("name", change.name)
      .add("library", text_or_null(change.library))
      .add("a", energy_json(change.a))
      .add("b", energy_json(change.b))
      .done();
}

Json run_json(const analysis::RunSummary& run) {
  return Object()
      .add("id", run.id())
      .add("name", text_or_null(run.header.run.name))
      .add("tags", Json(run.tags))
      .add("rounds", run.rounds.size())
      .add("launches", run.launches)
      .add("energy", energy_json(run.energy))
      .add("job_share", job_share_json(run.share, run.duration_s).done())
      .done();
}

Json values_json(const RoundValues& values) {
  if (values.empty()) return {};
  const auto spread = analysis::spread_of(values);
  return Object()
      .add("mean", analysis::mean_of(values))
      .add("low", spread ? Json(spread->mean - spread->half_width) : Json())
      .add("high", spread ? Json(spread->mean + spread->half_width) : Json())
      .add("rounds", Json(values))
      .done();
}

const char* verdict_of(const std::optional<Difference>& difference) {
  if (!difference) return "unavailable";
  if (!difference->margin) return "too-few-rounds";
  if (!difference->is_shown()) return "no-difference-shown";
  return difference->change > 0 ? "higher" : "lower";
}

Json metric_json(const ComparedMetric& metric) {
  const auto difference = metric.difference();
  const auto [change, margin] = difference.value_or(Difference{});
  return Object()
      .add("name", metric.name)
      .add("unit", metric.unit)
      .add("a", values_json(metric.a))
      .add("b", values_json(metric.b))
      .add("change", when(difference.has_value(), change))
      .add("change_low", when(margin.has_value(), change - margin.value_or(0)))
      .add("change_high", when(margin.has_value(), change + margin.value_or(0)))
      .add("verdict", verdict_of(difference))
      .done();
}

Json gate_json(const Gate& gate) {
  return Object()
      .add("metric", gate.metric)
      .add("limit", gate.limit)
      .add("failed", gate.failed)
      .done();
}

Json pair_json(const JudgedComparison& judged) {
  const auto& [comparison, gates] = judged;
  const auto warning_json = [](const analysis::Warning& warning) {
    return Object().add("code", warning.code).add("message", warning.message).done();
  };
  return Object()
      .add("schema", 1)
      .add("a", run_json(comparison.a))
      .add("b", run_json(comparison.b))
      .add("metrics", array_of(comparison.metrics, metric_json))
      .add("programs", array_of(changed_programs(comparison.a, comparison.b), change_json))
      .add("functions", array_of(changed_functions(comparison.a, comparison.b), change_json))
      .add("gates", array_of(gates, gate_json))
      .add("warnings", array_of(comparison.warnings, warning_json))
      .done();
}

}  // namespace

std::string comparison_json(std::span<const JudgedComparison> all) {
  const Json json = all.size() == 1 ? pair_json(all.front())
                                    : Object()
                                          .add("schema", 1)
                                          .add("baseline", run_json(all.front().comparison.a))
                                          .add("comparisons", array_of(all, pair_json))
                                          .done();
  return json_text(json, {.indent = 2}) + '\n';
}

}  // namespace jobwatt::views::compare
