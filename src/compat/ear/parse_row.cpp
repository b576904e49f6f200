#include "compat/ear/parse_row.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "analysis/facility.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "formats/common/importing.hpp"
#include "formats/common/typed_number.hpp"
#include "recording/frame.hpp"

namespace jobwatt::compat::ear {
namespace {

using ColumnIndex = std::optional<std::size_t>;

constexpr std::int64_t id_range = std::int64_t{1} << 32;
/// What EAR leaves in a time that it never set.
constexpr std::int64_t unset_time = id_range / 2 - 1;
constexpr double most_watts = 1e5;
constexpr double most_seconds = 366 * 86400;

double plausible(const RowReader& table, ColumnIndex place, double most) {
  const double value = table.real(place).value_or(0);
  if (value < 0) table.refuse(*place, "which cannot be negative");
  if (value > most) {
    table.refuse(*place,
                 "which is impossibly large; a spreadsheet may have taken the decimal point for a "
                 "separator of thousands, so use the original file");
  }
  return value;
}

/// A figure without which the row has no energy.
double required_figure(RowReader& table, Column column, double most) {
  const ColumnIndex place = table.find(column);
  if (place && !table.real(place)) {
    table.remark("input-incomplete"_warning,
                 fmt::format("{} has no value, so this row's energy is missing",
                             printable(table.columns().names()[*place])));
  }
  return plausible(table, place, most);
}

std::int64_t identifier(const RowReader& table, Column column) {
  const ColumnIndex place = table.find(column);
  if (!place) return 0;
  const auto id = table.whole(place);
  if (!id) table.refuse(*place, "and without it the row cannot be placed");
  // Some releases print these unsigned numbers as signed.
  return *id < 0 ? *id + id_range : *id;
}

std::optional<std::int64_t> step_called(std::string_view name) {
  const std::string word = lower_case(name);
  if (word == "interactive" || word == "inte") return id_range - 6;
  if (word == "batch" || word == "sbatch" || word == "sb") return id_range - 5;
  return word == "extern" ? std::optional(id_range - 4) : std::nullopt;
}

std::int64_t step_of(const RowReader& table) {
  const auto named = step_called(table.text(table.find(Column::step)));
  return named ? *named : identifier(table, Column::step);
}

/// From "4711-0", "4711-sb" or, with the application, "4711-0-123".
RowOwner summary_owner(const RowReader& table) {
  const std::size_t place = table.find(Column::job_and_step).value_or(0);
  std::vector<std::int64_t> ids;
  const std::vector<std::string_view> words = split(table.text(place), '-');
  for (const std::string_view word : words) {
    const auto named = ids.size() == 1 ? step_called(trim(word)) : std::nullopt;
    if (const auto id = named ? named : parse_integer(trim(word))) ids.push_back(*id);
  }
  if (ids.size() != words.size() || ids.size() < 2 || ids.size() > 3) {
    table.refuse(place,
                 "which is no job and step such as 4711-0; a spreadsheet may have taken it for a "
                 "date, so use the original file");
  }
  return {.job = ids[0],
          .host = std::string(trim(printable(table.text(table.find(Column::host))))),
          .id = {ids[1], ids.size() == 3 ? ids[2] : identifier(table, Column::app)}};
}

/// The row's energy over all its nodes, for which time times power gives `by_power`.
double summary_joules(RowReader& table, double by_power) {
  constexpr double most_joules = 1e15;
  const bool is_in_kwh = !table.columns().has(Column::joules);
  const double unit = is_in_kwh ? joules_per_kwh : 1;
  const ColumnIndex place = table.find(is_in_kwh ? Column::kwh : Column::joules);
  const double stated = unit * plausible(table, place, most_joules / unit);
  if (by_power == 0) return stated;
  if (!table.real(place)) return by_power;
  // eacct rounds to whole joules, or to hundredths of a kWh, which time and power are finer than.
  const bool is_rounding = std::abs(stated - by_power) <= (is_in_kwh ? 0.005 : 0.5) * unit;
  if (formats::totals_differ(by_power, stated) && !is_rounding) {
    table.remark(
        "total-differs"_warning,
        fmt::format("the row states {}, which is kept, but its nodes, time and power give {}",
                    format_si(stated, "J"), format_si(by_power, "J")));
    return stated;
  }
  return is_in_kwh && is_rounding ? by_power : stated;
}

std::optional<std::int64_t> unix_time(const RowReader& table, Column column) {
  const ColumnIndex place = table.find(column);
  const auto time = table.whole(place);
  if (!time || time == 0 || time == unset_time) return std::nullopt;
  if (*time < 0 || *time > recording::latest_time / 1s)
    table.refuse(*place, "which is no time in seconds");
  return time;
}

RowFigures figures_of(RowReader& table) {
  const Columns& columns = table.columns();
  RowFigures figures;
  figures[Column::node_watts] = columns.kind() == FileKind::summary
                                    ? plausible(table, columns.find(Column::node_watts), most_watts)
                                    : required_figure(table, Column::node_watts, most_watts);
  for (const Column part : {Column::package_watts, Column::dram_watts}) {
    figures[part] = plausible(table, columns.find(part), most_watts);
  }
  for (auto i = static_cast<std::size_t>(Column::cpu_khz); i < figure_count; ++i) {
    figures.node[i] = std::max(0.0, table.real(columns.find(static_cast<Column>(i))).value_or(0));
  }
  for (const auto& [number, places] : columns.gpus()) {
    std::array<double, gpu_figure_count> gpu{plausible(table, places[0], most_watts)};
    for (std::size_t i = 1; i < gpu.size(); ++i) gpu[i] = table.real(places[i]).value_or(0);
    if (std::ranges::max(gpu) > 0) figures.gpus[number] = gpu;
  }
  return figures;
}

void take_daemon_figures(const RowReader& table, AppRow& row) {
  const double seconds = plausible(table, table.find(Column::daemon_seconds), most_seconds);
  if (seconds == 0) return;
  row.seconds = seconds;
  for (const auto& [column, daemons] : {std::pair(Column::node_watts, Column::daemon_node_watts),
                                        {Column::package_watts, Column::daemon_package_watts},
                                        {Column::dram_watts, Column::daemon_dram_watts}}) {
    row.figures[column] = plausible(table, table.find(daemons), most_watts);
  }
  row.figures[Column::cpu_khz] = table.real(table.find(Column::daemon_cpu_khz)).value_or(0);
}

}  // namespace

SummaryRow parse_summary(RowReader& table) {
  constexpr int most_nodes = 20'000;
  SummaryRow summary{.owner = summary_owner(table)};
  summary.row = parse_app(table, summary.owner.id);
  AppRow& row = summary.row;
  row.is_of_summary = true;
  if (summary.owner.host.empty() && table.find(Column::nodes)) {
    const std::int64_t nodes = table.whole(table.find(Column::nodes)).value_or(0);
    if (nodes < 1 || nodes > most_nodes) {
      table.refuse(*table.find(Column::nodes),
                   fmt::format("which is not from 1 to {}", most_nodes));
    }
    summary.nodes = static_cast<int>(nodes);
  }
  const std::string_view clocks = table.text(table.find(Column::cpu_ghz));
  const formats::TypedNumber ghz =
      formats::TypedNumber::of(trim(clocks.substr(0, clocks.find('/'))));
  const double khz = 1e6 * parse_real(ghz.by_point.value_or(ghz.by_comma.value_or(""))).value_or(0);
  row.figures[Column::cpu_khz] = khz > 0 && khz < 1e8 ? khz : 0;

  double& watts = row.figures[Column::node_watts];
  const double node_seconds = summary.nodes * row.seconds;
  const double joules = summary_joules(table, watts * node_seconds);
  if (node_seconds > 0) watts = joules / node_seconds;
  if (watts > most_watts) {
    table.refuse(table.find(Column::joules).value_or(table.find(Column::kwh).value_or(0)),
                 "which is impossibly large for the row's nodes and time; a spreadsheet may have "
                 "taken the decimal point for a separator of thousands, so use the original file");
  }
  return summary;
}

RowOwner parse_owner(const RowReader& table) {
  const ColumnIndex host = table.find(Column::host);
  if (table.text(host).empty()) table.refuse(*host, "and without it the row cannot be placed");
  return {.job = table.columns().has(Column::job) ? identifier(table, Column::job) : unknown_job,
          .host = std::string(trim(printable(table.text(host)))),
          .id = {step_of(table), identifier(table, Column::app)}};
}

AppRow parse_app(RowReader& table, const AppId& id) {
  AppRow row{.name = printable(table.text(table.find(Column::name))),
             .tag = std::string(table.text(table.find(Column::tag))),
             .start = unix_time(table, Column::library_start),
             .seconds = required_figure(table, Column::seconds, most_seconds),
             .figures = figures_of(table)};
  if (!row.start) row.start = unix_time(table, Column::start);
  const auto enabled = table.whole(table.find(Column::library_enabled));
  row.by_daemon = enabled ? *enabled == 0 : id.app == 0 && row.figures[Column::cpi] == 0;
  if (row.seconds == 0 || (row.by_daemon && row.figures[Column::node_watts] == 0)) {
    take_daemon_figures(table, row);
  }
  return row;
}

LoopRow parse_loop(RowReader& table) {
  const Columns& columns = table.columns();
  LoopRow row{.timestamp = unix_time(table, Column::timestamp),
              .is_relative = columns.has(Column::iterations),
              .elapsed_s = plausible(table, columns.find(Column::elapsed), most_seconds),
              .figures = figures_of(table)};
  if (row.is_relative && row.timestamp > most_seconds) row.is_relative = false;
  if (columns.has(Column::timestamp) && !table.whole(columns.find(Column::timestamp))) {
    table.remark("input-incomplete"_warning, "TIMESTAMP has no value, so this row is left out");
  }
  return row;
}

}  // namespace jobwatt::compat::ear
