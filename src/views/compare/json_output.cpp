#include "views/compare/gate.hpp"
#include "views/report/json_parts.hpp"

namespace jobwatt::views::compare {
namespace {

Json run_json(const analysis::RunSummary& run) {
  return Object()
      .add("id", run.id())
      .add("name", text_or_null(run.header.run.name))
      .add("rounds", run.rounds.size())
      .add("launches", run.launches)
      .add("energy", energy_json(run.energy))
      .add("job_share", job_share_json(run.share, run.duration_s).done())
      .done();
}

Json sample_json(const RoundValues& sample) {
  if (sample.empty()) return {};
  const auto spread = analysis::spread_of(sample);
  return Object()
      .add("mean", analysis::mean_of(sample))
      .add("low", spread ? Json(spread->mean - spread->half_width) : Json())
      .add("high", spread ? Json(spread->mean + spread->half_width) : Json())
      .add("rounds", Json(sample))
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
      .add("a", sample_json(metric.a))
      .add("b", sample_json(metric.b))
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

}  // namespace

std::string comparison_json(const Comparison& comparison, const std::vector<Gate>& gates) {
  const auto warning_json = [](const analysis::Warning& warning) {
    return Object().add("code", warning.code).add("message", warning.message).done();
  };
  const Json all = Object()
                       .add("schema", 1)
                       .add("a", run_json(comparison.a))
                       .add("b", run_json(comparison.b))
                       .add("metrics", array_of(comparison.metrics, metric_json))
                       .add("gates", array_of(gates, gate_json))
                       .add("warnings", array_of(comparison.warnings, warning_json))
                       .done();
  return json_text(all, {.indent = 2}) + '\n';
}

}  // namespace jobwatt::views::compare
