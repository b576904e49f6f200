#include "views/compare/output.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "analysis/statistics.hpp"
#include "base/host_list.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "views/compare/profile_changes.hpp"
#include "views/report/phrases.hpp"
#include "views/report/table.hpp"
#include "views/report/warning_help.hpp"
#include "views/report/wrapping.hpp"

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

std::string range_phrase(const Difference& difference) {
  if (!difference.margin) return no_figure;
  return fmt::format("{} to {}", signed_percent_phrase(difference.change - *difference.margin),
                     signed_percent_phrase(difference.change + *difference.margin));
}

std::string verdict_phrase(const ComparedMetric& metric) {
  const auto difference = metric.difference();
  if (metric.a.empty() != metric.b.empty()) return metric.a.empty() ? "only in B" : "only in A";
  if (!difference) return "no figure";
  if (!difference->margin) return "too few rounds to tell";
  if (!difference->is_shown()) return "no difference shown";
  return difference->change > 0 ? "B is higher" : "B is lower";
}

const ComparedMetric& figure_of(const Comparison& comparison, std::string_view name) {
  return *std::ranges::find(comparison.metrics, name, &ComparedMetric::name);
}

std::string answer(const Comparison& comparison) {
  const ComparedMetric& energy = figure_of(comparison, "energy");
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
  const bool has_others = is_shared(comparison.a) || is_shared(comparison.b);
  for (const ComparedMetric& metric : comparison.metrics) {
    if (metric.name == "node-energy" && !has_others) continue;  // it would repeat "energy"
    const auto difference = metric.difference();
    table.rows.push_back(
        {metric.label, side_phrase(metric, metric.a, metric.a_is_bound, comparison.a),
         side_phrase(metric, metric.b, metric.b_is_bound, comparison.b),
         difference ? signed_percent_phrase(difference->change) : no_figure,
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
    table.rows.push_back({"warning", explain_warning(warning.code, warning.message)});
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

Table table_of_several(std::span<const JudgedComparison> all) {
  const Comparison& first = all.front().comparison;
  const ComparedMetric& first_energy = figure_of(first, "energy");
  const ComparedMetric& first_time = figure_of(first, "time");
  Table table{.headings = {"each round", ">" + first_energy.label, ">change", ">95% interval", "",
                           ">time", ">change", "tags"}};
  table.rows.push_back({first.a.id(),
                        side_phrase(first_energy, first_energy.a, first_energy.a_is_bound, first.a),
                        "", "", "baseline", side_phrase(first_time, first_time.a, false, first.a),
                        "", tags_phrase(first.a.tags)});
  for (const auto& [comparison, gates] : all) {
    const ComparedMetric& energy = figure_of(comparison, "energy");
    const ComparedMetric& time = figure_of(comparison, "time");
    const auto difference = energy.difference();
    const std::string verdict =
        energy.b.empty() || energy.a.empty() ? "no figure" : verdict_phrase(energy);
    table.rows.push_back(
        {comparison.b.id(), side_phrase(energy, energy.b, energy.b_is_bound, comparison.b),
         difference ? signed_percent_phrase(difference->change) : no_figure,
         difference ? range_phrase(*difference) : no_figure,
         verdict.starts_with("B is ") ? verdict.substr(5) : verdict,
         side_phrase(time, time.b, false, comparison.b),
         time.difference() ? signed_percent_phrase(time.difference()->change) : no_figure,
         tags_phrase(comparison.b.tags)});
  }
  if (std::ranges::all_of(table.rows, [](const auto& row) { return row.back().empty(); }))
    table.headings.back().clear();
  return table;
}

/// What the notes of the single comparisons say, with the runs of which they say it.
Table notes_of_several(std::span<const JudgedComparison> all) {
  std::map<std::vector<std::string>, std::vector<std::string>> runs_by_note;
  for (const auto& [comparison, gates] : all) {
    for (const std::vector<std::string>& row : notes_table(comparison, gates).rows) {
      if (row[0] != "A" && row[0] != "B") runs_by_note[row].push_back(comparison.b.id());
    }
  }
  Table table{.headings = {"", ""},
              .rows = {{"A", fmt::format("is the baseline, {}, and B each other run",
                                         all.front().comparison.a.id())}}};
  if (!all.front().gates.empty())
    table.rows.push_back(
        {"gates",
         fmt::format(
             "share their 5% level among {} runs, so they ask more than the intervals above",
             all.size())});
  for (const auto& [note, runs] : runs_by_note)
    table.rows.push_back(
        {note[0], (runs.size() == all.size() ? "" : name_a_few(runs) + ": ") + note[1]});
  return table;
}

std::string answer_of_several(std::span<const JudgedComparison> all) {
  std::size_t lower = 0;
  std::size_t higher = 0;
  for (const auto& [comparison, gates] : all) {
    const auto difference = figure_of(comparison, "energy").difference();
    if (difference && difference->is_shown()) ++(difference->change < 0 ? lower : higher);
  }
  return fmt::format(
      "Of {} runs, {} used less energy than {}, {} used more, and for {} no difference is shown.",
      all.size(), lower, printable(all.front().comparison.a.id()), higher,
      all.size() - lower - higher);
}

struct Sections {
  std::string answer;
  std::vector<Table> tables;
  Table notes;
};

Sections sections_of(std::span<const JudgedComparison> all) {
  if (all.size() > 1)
    return {answer_of_several(all), {table_of_several(all)}, notes_of_several(all)};
  const auto& [comparison, gates] = all.front();
  std::vector<Table> tables = change_tables(comparison);
  tables.insert(tables.begin(), metric_table(comparison));
  return {answer(comparison), std::move(tables), notes_table(comparison, gates)};
}

}  // namespace

std::string comparison_text(std::span<const JudgedComparison> all) {
  const Sections sections = sections_of(all);
  std::string text = wrap("", sections.answer) + '\n';
  for (const Table& table : sections.tables) text += table.text("  ") + '\n';
  return text + labelled_lines(sections.notes.rows);
}

std::string comparison_markdown(std::span<const JudgedComparison> all) {
  const Sections sections = sections_of(all);
  std::string text = fmt::format("**{}**\n\n", escape_markdown(sections.answer));
  for (const Table& table : sections.tables) text += table.markdown() + '\n';
  for (const auto& row : sections.notes.rows)
    text += fmt::format("- **{}**: {}\n", row[0], escape_markdown(row[1]));
  return text;
}

}  // namespace jobwatt::views::compare
