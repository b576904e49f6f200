#include "views/report/profile_tables.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/profile/profile_rows.hpp"
#include "base/host_list.hpp"
#include "base/units.hpp"
#include "views/report/json_parts.hpp"
#include "views/report/phrases.hpp"

namespace jobwatt::views {
namespace {

using analysis::ProfileRow;

bool has_energy(const analysis::RunSummary& run) {
  return run.share.joules > 0 && !run.share.is_unresolved();
}

/// Of the share or, where that says nothing, of the CPU time.
std::string part_of_run(const analysis::CpuShareOf& use, const analysis::RunSummary& run) {
  if (!has_energy(run)) return format_seconds(use.cpu_s);
  return percent_phrase(use.share.joules / run.share.joules);
}

/// A long one loses its parameters and those of its templates, which can fill several lines.
std::string short_name(const std::string& name, std::size_t most) {
  if (name.size() <= most) return name;
  std::string text;
  int depth = 0;
  for (const char letter : name) {
    if (depth > 0 && (letter == '>' || letter == ')')) --depth;
    if (depth == 0) text += letter;
    // What follows a blank is no list of parameters, as in "(called from solve)".
    if (letter == '<' ||
        (letter == '(' && (depth > 0 || (text.size() > 1 && !text.ends_with(" (")))))
      ++depth;
  }
  return text;
}

std::string top_rows(const std::vector<ProfileRow>& rows, const analysis::RunSummary& run,
                     std::size_t most_named) {
  std::vector<std::string> parts;
  for (const ProfileRow& row : rows) {
    const bool matters = row.is_placeholder() ? row.own.share.joules >= 0.005 * run.share.joules &&
                                                    row.own.share.joules > 0
                                              : row.own.cpu_s > 0;
    if (matters) parts.push_back(short_name(row.name, 24) + ' ' + part_of_run(row.own, run));
  }
  return name_a_few(parts, most_named);
}

/// The shell around one program is no second one.
bool has_several_programs(const std::vector<ProfileRow>& rows) {
  double cpu_s = 0;
  for (const ProfileRow& row : rows) cpu_s += row.own.cpu_s;
  const auto matters = [&](const ProfileRow& row) {
    return row.own.cpu_s >=
           (row.is_placeholder() ? std::max(0.1 * cpu_s, 0.1) : std::max(0.005 * cpu_s, 0.01));
  };
  return std::ranges::count_if(rows, matters) > 1;
}

std::string efficiency_line(const analysis::RunSummary& run) {
  const std::optional<analysis::Efficiency> efficiency = efficiency_of(run);
  if (!efficiency) return "";
  const std::vector<int>& slowest = efficiency->slowest_ranks;
  return fmt::format(
      "parallel {} = load balance {} × communication {}{}", percent_phrase(efficiency->parallel),
      percent_phrase(efficiency->load_balance), percent_phrase(efficiency->communication),
      slowest.empty() ? "" : fmt::format("; slowest: rank {}", fmt::join(slowest, ", ")));
}

/// The uncertainty that comes from the number of samples alone.
std::string sampling_margin(const analysis::CpuShareOf& use, const analysis::RunSummary& run) {
  double all_s = 0;
  for (const auto& [name, activity] : run.profile.activities) all_s += activity.cpu_s;
  if (use.cpu_s <= 0) return "";
  const double samples = use.cpu_s / run.profile.sample_period_s.value_or(1);
  const double part = 1.96 * std::sqrt(std::max(1 - use.cpu_s / all_s, 0.0) / samples);
  return "± " + (has_energy(run) ? format_si(part * use.share.joules, "J")
                                 : format_seconds(part * use.cpu_s));
}

Table table_of(const char* title, std::vector<std::string> headings,
               const std::vector<ProfileRow>& rows, const analysis::RunSummary& run,
               std::size_t most_rows, auto&& more_cells) {
  headings.insert(headings.begin() + 1, {">CPU time", ">energy", ">part"});
  Table table{fmt::format("{} ({}{}; each interval's energy is shared by CPU time)", title,
                          is_shared(run) ? "the job's share, " : "", run.share.basis()),
              std::move(headings)};
  table.omitted_rows = rows.size() - std::min(rows.size(), most_rows);
  for (const ProfileRow& row : std::span(rows).first(rows.size() - table.omitted_rows)) {
    std::vector<std::string> cells = more_cells(row);
    cells.insert(cells.begin(), {short_name(row.name, 60), format_seconds(row.own.cpu_s),
                                 joules_phrase(row.own.share),
                                 has_energy(run) ? part_of_run(row.own, run) : no_figure});
    table.rows.push_back(std::move(cells));
  }
  return table;
}

Object use_json(Object object, const analysis::CpuShareOf& use) {
  return std::move(object)
      .add("cpu_s", use.cpu_s)
      .add("job_share", Object().add("energy", energy_json(use.share)).done());
}

Json efficiency_json(const analysis::RunSummary& run) {
  const std::optional<analysis::Efficiency> efficiency = efficiency_of(run);
  if (!efficiency) return {};
  return Object()
      .add("load_balance", efficiency->load_balance)
      .add("communication", efficiency->communication)
      .add("parallel", efficiency->parallel)
      .add("slowest_ranks", efficiency->slowest_ranks)
      .done();
}

}  // namespace

std::vector<std::vector<std::string>> profile_lines(const analysis::RunSummary& run,
                                                    std::size_t most_named) {
  const std::vector<ProfileRow> programs = program_rows(run);
  const std::vector<ProfileRow> activities = activity_rows(run);
  std::vector<std::vector<std::string>> lines{
      {"programs", has_several_programs(programs) ? top_rows(programs, run, most_named) : ""},
      {"functions", top_rows(function_rows(run), run, most_named)},
      {"activities", top_rows(activities, run, activities.size())},
      {"efficiency", efficiency_line(run)}};
  std::erase_if(lines, [](const auto& line) { return line.back().empty(); });
  return lines;
}

std::vector<Table> profile_tables(const analysis::RunSummary& run, std::size_t most_rows) {
  using Texts = std::vector<std::string>;
  std::vector<ProfileRow> programs = program_rows(run);
  if (!has_several_programs(programs)) programs.clear();
  // Those that only call others are in the flame graph and in JSON.
  std::vector<ProfileRow> functions = function_rows(run);
  std::erase_if(functions, [](const ProfileRow& row) {
    return row.own.cpu_s == 0 && row.own.share.joules == 0;
  });
  const auto margin = [&](const ProfileRow& row) { return Texts{sampling_margin(row.own, run)}; };
  return {
      table_of("Programs", {"program", ">processes"}, programs, run, most_rows,
               [](const ProfileRow& row) {
                 return Texts{row.is_placeholder() ? "" : std::to_string(row.processes)};
               }),
      table_of("Functions", {"function", ">sampling", ">with callees", "library"}, functions, run,
               most_rows,
               [&](const ProfileRow& row) {
                 return Texts{sampling_margin(row.own, run), joules_phrase(row.inclusive.share),
                              row.library};
               }),
      table_of("Activities", {"activity", ">sampling"}, activity_rows(run), run, most_rows, margin),
      table_of("MPI calls", {"call", ">sampling"}, mpi_call_rows(run), run, most_rows, margin)};
}

Object&& add_profile(Object&& report, const analysis::RunSummary& run) {
  const auto named = [](const ProfileRow& row) { return Object().add("name", row.name); };
  const auto program_json = [&](const ProfileRow& row) {
    return use_json(named(row).add("processes", row.processes), row.own).done();
  };
  const auto function_json = [&](const ProfileRow& row) {
    return named(row)
        .add("library", text_or_null(row.library))
        .add("own", use_json({}, row.own).done())
        .add("inclusive", use_json({}, row.inclusive).done())
        .done();
  };
  const auto call_json = [&](const ProfileRow& row) {
    return use_json(named(row), row.own).done();
  };
  const auto activity_json = [&](const ProfileRow& row) {
    return use_json(named(row), row.own)
        .add("calls", array_of(row.name == "mpi" ? mpi_call_rows(run) : std::vector<ProfileRow>(),
                               call_json))
        .done();
  };
  return std::move(report)
      .add("programs", array_of(program_rows(run), program_json))
      .add("functions", array_of(function_rows(run), function_json))
      .add("activities", array_of(activity_rows(run), activity_json))
      .add("efficiency", efficiency_json(run))
      .add("profile", Object()
                          .add("attribution", "time-share")
                          .add("sample_period_s", run.profile.sample_period_s)
                          .done());
}

}  // namespace jobwatt::views
