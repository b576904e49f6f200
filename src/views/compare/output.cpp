#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "analysis/statistics.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "views/compare/gate.hpp"
#include "views/compare/profile_changes.hpp"
#include "views/report/json_parts.hpp"
#include "views/report/phrases.hpp"
#include "views/report/table.hpp"

namespace jobwatt::views::compare {
namespace {

std::string side_phrase(const ComparedMetric& metric, const RoundValues& values, bool is_bound,
                        const analysis::RunSummary& run) {
  if (values.empty()) return no_figure;
  const auto amount = [&](double value) {
    if (metric.unit == "B") return format_bytes(value);
    return metric.unit == "s" ? format_seconds(value) : format_si(value, metric.unit);
  };
  if (is_bound)
    return (metric.more_is_better ? "over " : "under ") + amount(analysis::mean_of(values));
  const auto spread = analysis::spread_of(values);
  const bool is_estimated = run.energy.estimated && metric.unit != "s" && metric.unit != "B";
  return (is_estimated ? "~" : "") + amount(analysis::mean_of(values)) +
         (spread ? " ± " + amount(spread->half_width) : "");
}

std::string signed_percent(double part) { return fmt::format("{:+.1f}%", 100 * part); }

std::string range_phrase(const Difference& difference) {
  if (!difference.margin) return no_figure;
  return fmt::format("{} to {}", signed_percent(difference.change - *difference.margin),
                     signed_percent(difference.change + *difference.margin));
}

std::string verdict_phrase(const ComparedMetric& metric) {
  const auto difference = metric.difference();
  if (metric.a.empty() != metric.b.empty()) return metric.a.empty() ? "only in B" : "only in A";
  if (!difference) return "no figure";
  if (!difference->margin) return "too few rounds to tell";
  if (!difference->is_shown()) return "no difference shown";
  return difference->change > 0 ? "B is higher" : "B is lower";
}

std::string answer(const Comparison& comparison) {
  const ComparedMetric& energy =
      *std::ranges::find(comparison.metrics, "energy", &ComparedMetric::name);
  const auto difference = energy.difference();
  if (!difference) return "Energy cannot be compared: a run, or one of its rounds, has none.";
  if (!difference->margin) {
    return R"(One round cannot tell a change from noise; measure with "jobwatt run --rounds 5".)";
  }
  if (!difference->is_shown()) {
    return fmt::format("No difference shown in energy (95% interval {}).",
                       range_phrase(*difference));
  }
  if (energy.a_is_bound || energy.b_is_bound) {
    return fmt::format("B used at least {:.1f}% {} energy than A.",
                       100 * (std::abs(difference->change) - *difference->margin),
                       difference->change > 0 ? "more" : "less");
  }
  return fmt::format("B used {:.1f}% {} energy than A (95% interval {}).",
                     100 * std::abs(difference->change), difference->change > 0 ? "more" : "less",
                     range_phrase(*difference));
}

Table metric_table(const Comparison& comparison) {
  Table table{.headings = {"each round", ">A", ">B", ">change", ">95% interval", ""}};
  for (const ComparedMetric& metric : comparison.metrics) {
    const auto difference = metric.difference();
    table.rows.push_back(
        {metric.label, side_phrase(metric, metric.a, metric.a_is_bound, comparison.a),
         side_phrase(metric, metric.b, metric.b_is_bound, comparison.b),
         difference ? signed_percent(difference->change) : no_figure,
         difference ? range_phrase(*difference) : no_figure, verdict_phrase(metric)});
  }
  return table;
}

/// None for a job of one program, of which the energy above says it all.
std::vector<Table> change_tables(const Comparison& comparison) {
  const auto count_working = [](const analysis::RunSummary& run) {
    return std::ranges::count_if(run.profile.programs,
                                 [](const auto& entry) { return entry.second.use.cpu_s >= 0.01; });
  };
  std::vector<Table> tables;
  const auto add = [&](const char* heading, const std::vector<ProfileChange>& changes) {
    if (changes.empty()) return;
    Table& table = tables.emplace_back(Table{.headings = {heading, ">A", ">B", ">change"}});
    for (const ProfileChange& change : changes) {
      table.rows.push_back(
          {change.name.substr(0, 80), joules_phrase(change.a), joules_phrase(change.b),
           (change.joules() > 0 ? "+" : "-") + format_si(std::abs(change.joules()), "J")});
    }
  };
  if (std::max(count_working(comparison.a), count_working(comparison.b)) > 1)
    add("programs that changed most", changed_programs(comparison.a, comparison.b));
  add("functions that changed most", changed_functions(comparison.a, comparison.b));
  return tables;
}

Json change_json(const ProfileChange& change) {
  return Object()
      .add("name", change.name)
      .add("library", text_or_null(change.library))
      .add("a", energy_json(change.a))
      .add("b", energy_json(change.b))
      .done();
}

/// A label and a line each.
Table notes_table(const Comparison& comparison, const std::vector<Gate>& gates) {
  const auto about = [](const analysis::RunSummary& run) {
    const analysis::Energy& energy = run.energy;
    return fmt::format("{} ({}), {}, {} {}", run.header.run.name, run.id(),
                       count_of(run.rounds.size(), "round"), energy.basis(),
                       join(analysis::coverage_names(energy.covers), " + "));
  };
  Table table{.headings = {"", ""},
              .rows = {{"A", about(comparison.a)}, {"B", about(comparison.b)}}};
  for (const analysis::Warning& warning : comparison.warnings) {
    table.rows.push_back({"warning", warning.message});
  }
  if (!gates.empty() && !comparison.b.succeeded()) {
    table.rows.push_back({"FAILED", "B did not succeed, so no gate can pass it"});
    return table;
  }
  for (const Gate& gate : gates) {
    table.rows.push_back(
        {gate.failed ? "FAILED" : "passed",
         fmt::format("{} is {} worse by over {:g}%", gate.metric,
                     gate.failed ? "shown to be" : "not shown to be", 100 * gate.limit)});
  }
  return table;
}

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

}  // namespace

std::string comparison_text(const Comparison& comparison, const std::vector<Gate>& gates) {
  std::string text =
      fmt::format("{}\n\n{}\n", answer(comparison), metric_table(comparison).text("  "));
  for (const Table& table : change_tables(comparison)) text += table.text("  ") + '\n';
  return text + notes_table(comparison, gates).text("  ");
}

std::string comparison_markdown(const Comparison& comparison, const std::vector<Gate>& gates) {
  std::string text = fmt::format("**{}**\n\n{}\n", escape_markdown(answer(comparison)),
                                 metric_table(comparison).markdown());
  for (const Table& table : change_tables(comparison)) text += table.markdown() + '\n';
  for (const auto& row : notes_table(comparison, gates).rows) {
    text += fmt::format("- **{}**: {}\n", row[0], escape_markdown(row[1]));
  }
  return text;
}

std::string comparison_json(const Comparison& comparison, const std::vector<Gate>& gates) {
  const auto warning_json = [](const analysis::Warning& warning) {
    return Object().add("code", warning.code).add("message", warning.message).done();
  };
  const Json all =
      Object()
          .add("schema", 1)
          .add("a", run_json(comparison.a))
          .add("b", run_json(comparison.b))
          .add("metrics", array_of(comparison.metrics, metric_json))
          .add("programs", array_of(changed_programs(comparison.a, comparison.b), change_json))
          .add("functions", array_of(changed_functions(comparison.a, comparison.b), change_json))
          .add("gates", array_of(gates, gate_json))
          .add("warnings", array_of(comparison.warnings, warning_json))
          .done();
  return json_text(all, {.indent = 2}) + '\n';
}

}  // namespace jobwatt::views::compare
