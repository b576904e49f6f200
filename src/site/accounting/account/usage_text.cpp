#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "site/accounting/account/usage_report.hpp"
#include "views/report/phrases.hpp"
#include "views/report/table.hpp"

namespace jobwatt::site {
namespace {

constexpr std::size_t most_implausible_shown = 20;

std::string scaled(const std::optional<double>& value, double unit) {
  return value ? format_number(*value / unit) : views::no_figure;
}

/// Only the energy keeps its digits when it is tiny.
std::string minor_cell(const std::optional<double>& value, double unit) {
  return value > 0 && *value / unit < 1e-4 ? "< 0.0001" : scaled(value, unit);
}

std::string kwh_cell(const Figures& figures) {
  if (const analysis::Energy energy = figures.energy(); energy.is_unresolved()) {
    return "< " + scaled(energy.high_joules(), joules_per_kwh);
  }
  return (figures.estimated ? "~" : "") + scaled(figures.joules, joules_per_kwh);
}

std::string cost_cell(double cost, const std::string& currency) {
  return fmt::format("{} {}", cost >= 1 ? fmt::format("{:.2f}", cost) : minor_cell(cost, 1),
                     currency);
}

std::string notes_cell(const Totals& totals) {
  std::vector<std::string> notes;
  for (const auto& [count, what] :
       {std::pair(totals.jobs_without_energy, "without energy"),
        std::pair(totals.incomplete_jobs, "incomplete"), std::pair(totals.reduced_jobs, "reduced"),
        std::pair(totals.implausible_jobs, "implausible")}) {
    if (count > 0) notes.push_back(totals.jobs == 1 ? what : fmt::format("{} {}", count, what));
  }
  if (totals.figures.energy().is_unresolved()) notes.emplace_back("too small to resolve");
  return join(notes, ", ");
}

void append_totals(std::vector<std::string>& cells, const Totals& totals, bool with_stake) {
  const Figures& figures = totals.figures;
  const std::string covers =
      totals.coverages.empty() ? views::no_figure : totals.coverages.begin()->first;
  // What is made from a share that is not resolved says nothing either.
  const bool is_resolved = !figures.energy().is_unresolved();
  cells.insert(cells.end(),
               {std::to_string(totals.jobs), kwh_cell(figures),
                is_resolved && figures.estimated ? scaled(figures.estimated_joules, joules_per_kwh)
                                                 : views::no_figure,
                totals.mixes_coverages() ? "MIXED" : covers,
                is_resolved ? minor_cell(figures.co2e_g, 1000) : views::no_figure,
                is_resolved && totals.cost() ? cost_cell(*totals.cost(), totals.currency())
                                             : views::no_figure,
                minor_cell(figures.node_s, 3600), minor_cell(figures.cpu_s, 3600),
                minor_cell(figures.gpu_s, 3600)});
  if (with_stake) {
    const bool is_estimate = figures.estimated && figures.at_stake_joules > 0;
    cells.push_back((is_estimate ? "~" : "") + scaled(figures.at_stake_joules, joules_per_kwh));
  }
  cells.push_back(notes_cell(totals));
}

/// Of a job's many keys, those that tell a person something.
std::vector<std::size_t> shown_keys(const UsageTable& table) {
  const bool by_job = Query{table.keys}.has_key("job_id");
  std::vector<std::size_t> shown;
  for (std::size_t i = 0; i < table.keys.size(); ++i) {
    const std::string_view name = table.keys[i].name;
    const auto says_something = [&](const UsageRow& row) {
      if (name == "cluster") return row.keys[i] != table.rows.front().keys[i];
      return !row.keys[i].empty() && (name != "restart" || row.keys[i] != "0");
    };
    if (name == "ended_at" || name == "route" || name == "implausible") continue;
    if (!by_job || name == "job_id" || std::ranges::any_of(table.rows, says_something))
      shown.push_back(i);
  }
  return shown;
}

/// A table with the keys filled in, for more columns to be added.
views::Table table_of_keys(const UsageTable& source) {
  const std::vector<std::size_t> shown = shown_keys(source);
  views::Table table;
  for (const std::size_t i : shown) {
    const std::string_view name = source.keys[i].name;
    std::string& heading =
        table.headings.emplace_back(contains(name, ":") ? name : name.substr(0, name.find('_')));
    heading.front() = static_cast<char>(std::toupper(heading.front()));
  }
  for (const UsageRow& row : source.rows) {
    std::vector<std::string>& cells = table.rows.emplace_back();
    for (const std::size_t i : shown)
      cells.push_back(row.keys[i].empty() ? views::no_figure : row.keys[i]);
  }
  return table;
}

views::Table totals_table(const UsageReport& report) {
  views::Table table = table_of_keys(report.table);
  const bool with_stake =
      report.total.figures.at_stake_joules > 0 || report.query.order == &Figures::at_stake_joules;
  for (std::size_t i = 0; i < table.rows.size(); ++i) {
    append_totals(table.rows[i], report.table.rows[i].totals, with_stake);
  }
  if (table.rows.size() > 1 || report.query.top) {
    std::vector<std::string>& total = table.rows.emplace_back(table.headings.size());
    total.front() = "Total";
    append_totals(total, report.total, with_stake);
  }
  table.headings.insert(table.headings.end(), {">Jobs", ">kWh", ">Estimated", "Covers", ">kg CO2e",
                                               ">Cost", ">Node h", ">CPU h", ">GPU h"});
  if (with_stake) table.headings.emplace_back(">kWh at stake");
  table.headings.emplace_back();
  return table;
}

views::Table implausible_table(const UsageReport& report, bool all) {
  const UsageTable& source = report.implausible;
  views::Table table = table_of_keys(source);
  table.title = report.query.include_implausible
                    ? "Implausible jobs, which are in the sums"
                    : "Implausible jobs, whose energy is left out (--include-implausible adds it)";
  table.headings.insert(table.headings.end(), {">kWh", "Why"});
  for (std::size_t i = 0; i < table.rows.size(); ++i) {
    table.rows[i].push_back(kwh_cell(source.rows[i].totals.figures));
    table.rows[i].push_back(source.key_of(source.rows[i], "implausible"));
  }
  if (!all && table.rows.size() > most_implausible_shown) {
    table.omitted_rows = table.rows.size() - most_implausible_shown;
    table.rows.resize(most_implausible_shown);
  }
  return table;
}

std::vector<std::string> footnotes(const UsageReport& report) {
  const Totals& total = report.total;
  std::vector<std::string> notes;
  if (report.own_jobs_only) notes.emplace_back("You can see only your own jobs.");
  if (total.mixes_coverages()) {
    std::vector<std::string> parts;
    for (const auto& [covers, part] : total.coverages) {
      parts.push_back(fmt::format("{} kWh of {}", scaled(part.joules, joules_per_kwh), covers));
    }
    notes.push_back(fmt::format("The total mixes coverages: {}. Add coverage to --by to part them.",
                                join(parts, ", ")));
  }
  if (total.costs.size() > 1) {
    std::vector<std::string> parts;
    for (const auto& [currency, cost] : total.costs) parts.push_back(cost_cell(cost, currency));
    notes.push_back(fmt::format("The cost is in several currencies: {}.", join(parts, ", ")));
  }
  if (total.reduced_jobs > 0) {
    notes.push_back(
        fmt::format("The share of {} is reduced, since jobs on one node claimed the same energy.",
                    count_of(total.reduced_jobs, "job")));
  }
  if (total.jobs_with_assumed_factors > 0) {
    notes.push_back(fmt::format("The CO2e or the cost of {} rests on a default factor.",
                                count_of(total.jobs_with_assumed_factors, "job")));
  }
  if (!report.carbon_note.empty()) notes.push_back(printable(report.carbon_note) + '.');
  if (report.undated_jobs > 0) {
    notes.push_back(
        fmt::format("Left out for lack of a date: {}.", count_of(report.undated_jobs, "job")));
  }
  return notes;
}

}  // namespace

void write_usage_text(const UsageReport& report, bool all, const views::Output& out) {
  out(report.table.rows.empty() ? "No job matches.\n" : totals_table(report).text(""));
  if (const auto notes = footnotes(report); !notes.empty()) out('\n' + join(notes, "\n") + '\n');
  if (!report.implausible.rows.empty()) out('\n' + implausible_table(report, all).text("  "));
}

}  // namespace jobwatt::site
