#include "formats/paraver/merge_report.hpp"

#include <array>

#include <fmt/format.h>

#include "base/host_list.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "views/report/json_parts.hpp"
#include "views/report/mark_tables.hpp"
#include "views/report/phrases.hpp"
#include "views/report/warning_help.hpp"
#include "views/report/wrapping.hpp"

namespace jobwatt::formats::paraver {
namespace {

/// In the order of Alignment::Method.
constexpr std::array alignment_names{"unix-time", "monotonic-time", "offset", "start"};

std::string alignment_phrase(const Alignment& alignment) {
  const Nanos start = alignment.typical_start;
  const std::string when = fmt::format("the trace begins {} {} the run",
                                       format_seconds(to_seconds(std::chrono::abs(start))),
                                       start < 0s ? "before" : "after");
  switch (alignment.method) {
    case Alignment::Method::unix_time:
      return "by the trace's Unix time: " + when;
    case Alignment::Method::monotonic_time:
      return "by the trace's monotonic time: " + when;
    case Alignment::Method::offset:
      return "by --offset: " + when;
    case Alignment::Method::start:
      break;
  }
  return "by start, since the trace and the run have no clock in common; --offset moves it";
}

void add_node_rows(const MergeResult& result, bool all, views::Table& table) {
  std::vector<std::string> matched;
  std::vector<std::string> only_in_trace;
  std::vector<std::string> only_in_run;
  for (const auto& [in_trace, in_run] : result.nodes) {
    if (in_run.empty()) {
      only_in_trace.push_back(in_trace);
    } else if (in_trace.empty()) {
      only_in_run.push_back(in_run);
    } else {
      matched.push_back(in_trace == in_run ? in_run : fmt::format("{} = {}", in_trace, in_run));
    }
  }
  const auto add = [&](const char* heading, const std::vector<std::string>& names,
                       const char* remark) {
    if (names.empty()) return;
    table.rows.push_back({heading, (all ? join(names, ", ") : name_a_few(names)) + remark});
  };
  add("nodes", matched, "");
  add("only in the trace", only_in_trace, ": no power, unless --host-map pairs them");
  add("only in the run", only_in_run, ": added to the trace");
}

/// The tables of regions, in the words of tasks.
std::vector<views::Table> task_tables(const analysis::RunSummary& tasks, bool all) {
  std::vector<views::Table> tables = views::mark_tables(tasks, all ? SIZE_MAX : 24);
  std::erase_if(tables, [](const views::Table& table) { return table.rows.empty(); });
  if (tables.empty()) return tables;
  for (views::Table& table : tables) table.headings.front() = "task";
  tables.back().title = "Tasks' energy by device";
  views::Table& types = tables.front();
  types.title =
      fmt::format("Tasks ({}; time is summed over threads)", views::basis_phrase(tasks.energy));
  // Tasks do not nest, so the columns for own and total time would be the same.
  types.headings = {"task", ">calls", ">time", ">energy", ">share", ">power", "attribution"};
  for (std::vector<std::string>& row : types.rows) row.erase(row.begin() + 2, row.begin() + 4);
  if (tasks.energy.available()) types.rows.back().front() = "(no task)";
  return tables;
}

}  // namespace

std::string merge_text(const MergeResult& result, bool all) {
  const analysis::RunSummary& tasks = result.tasks;
  views::Table table{.headings = {"", ""}};
  table.rows.push_back(
      {"records", fmt::format("{}, all kept{}", result.records,
                              result.was_sorted ? "" : ", and now in order of time")});
  add_node_rows(result, all, table);
  table.rows.push_back({"aligned", alignment_phrase(result.alignment)});
  table.rows.push_back({"energy", views::energy_phrase(tasks.energy)});
  if (result.before_trace.joules > 0) {
    table.rows.push_back({"before the trace", views::joules_phrase(result.before_trace) +
                                                  " of that, which the trace does not show"});
  }
  if (result.unmeasured_tasks > 0) {
    table.rows.push_back({"not measured", count_of(result.unmeasured_tasks, "task") +
                                              " began at a time or on a node that the run lacks"});
  }
  for (const analysis::Warning& warning : tasks.warnings)
    table.rows.push_back({"warning", views::explain_warning(warning.code, warning.message)});
  table.rows.push_back(
      {"saved as", views::path_phrase(result.files.front()) + ", with its .pcf, .row and views"});

  std::string text = views::wrap("", fmt::format("Merged run {} with {}", tasks.id(),
                                                 views::path_phrase(result.trace))) +
                     views::labelled_lines(table.rows);
  for (const views::Table& each : task_tables(tasks, all)) text += '\n' + each.text("  ");
  return text;
}

std::string merge_json(const MergeResult& result) {
  const analysis::RunSummary& tasks = result.tasks;
  const auto node_json = [](const NodeMatch& node) {
    return Object()
        .add("trace", text_or_null(node.in_trace))
        .add("run", text_or_null(node.in_run))
        .done();
  };
  const auto warning_json = [](const analysis::Warning& warning) {
    return Object().add("code", warning.code).add("message", warning.message).done();
  };
  const Json json =
      Object()
          .add("schema", 1)
          .add("id", tasks.id())
          .add("trace", result.trace.native())
          .add("records", result.records)
          .add("was_sorted", result.was_sorted)
          .add("nodes", array_of(result.nodes, node_json))
          .add("aligned_by", alignment_names.at(static_cast<std::size_t>(result.alignment.method)))
          .add("offset_s", to_seconds(result.alignment.typical_start))
          .add("energy", views::energy_json(tasks.energy))
          .add("before_trace", views::energy_json(result.before_trace))
          .add("tasks", views::regions_json(tasks))
          .add("outside_tasks", views::energy_json(tasks.marks.unmarked(tasks.energy)))
          .add("unmeasured_tasks", result.unmeasured_tasks)
          .add("files", array_of(result.files, [](const fs::path& file) { return file.native(); }))
          .add("warnings", array_of(tasks.warnings, warning_json))
          .done();
  return json_text(json, {.indent = 2}) + '\n';
}

}  // namespace jobwatt::formats::paraver
