#include "formats/meters/meter_log.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/host_list.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"
#include "formats/meters/log_columns.hpp"
#include "formats/meters/log_time_zone.hpp"

namespace jobwatt::formats::meters {
namespace {

std::size_t only_node(const analysis::RunSummary& run, const std::string& name) {
  if (name.empty() && run.nodes.size() > 1) {
    throw UsageError(fmt::format(
        R"(run {} has {} nodes; say with --node which one this log is of, or give it a column "host")",
        run.id(), run.nodes.size()));
  }
  const std::optional<std::size_t> node = name.empty() ? 0 : node_named(run, name);
  if (!node) throw UsageError(fmt::format(R"(run {} has no node "{}")", run.id(), printable(name)));
  return *node;
}

/// Rows of several devices that nothing tells apart, or energy that is not added up, would pass for
/// one meter's readings.
void check_shape(const TimeTable& log, const AddedSeries& series) {
  const std::vector<MeterReading>& readings = series.readings;
  const Nanos mean_step = (readings.back().time - readings.front().time) / std::ssize(readings);
  std::size_t together = 0;
  std::size_t falling = 0;
  for (std::size_t index = 1; index < readings.size(); ++index) {
    const auto& [time, value] = readings[index];
    const auto& [time_before, value_before] = readings[index - 1];
    // nvidia-smi takes a while for each GPU, but keeps its period.
    if (series.device.kind == recording::DeviceKind::gpu_slot
            ? time - time_before < mean_step / 2
            : time - time_before <= std::min<Nanos>(mean_step / 5, 100ms) && value != value_before)
      ++together;
    if (series.is_energy && value && value < value_before) ++falling;
  }
  if (3 * together > readings.size()) {
    throw Error(
        log.name +
        R"( has several rows for each time; add a column "index", "outlet" or "host" that tells their meters apart, or give the times their seconds)");
  }
  if (falling > 1 && 5 * falling > readings.size())
    throw Error(log.name + ": the energy is no running total; give one, or the power");
}

/// The rows of each of the run's nodes.
std::map<std::size_t, std::vector<const TimeTable::Row*>> rows_by_node(
    const TimeTable& log, std::optional<std::size_t> host_column, const std::string& chosen_node,
    const analysis::RunSummary& run) {
  std::set<std::string> hosts;
  for (const TimeTable::Row& row : log.rows)
    hosts.insert(host_column ? row.cells[*host_column] : "");
  // --node also gives a log's only host the name that the run has for it.
  const bool goes_by_column = host_column && (chosen_node.empty() || hosts.size() > 1);
  std::optional<std::size_t> chosen;
  if (!goes_by_column || !chosen_node.empty()) chosen = only_node(run, chosen_node);
  std::map<std::size_t, std::vector<const TimeTable::Row*>> rows;
  for (const TimeTable::Row& row : log.rows) {
    const auto node = goes_by_column ? node_named(run, row.cells[*host_column]) : chosen;
    if (node && (!chosen || node == chosen)) rows[*node].push_back(&row);
  }
  if (!rows.empty()) return rows;
  throw Error(
      fmt::format("{} has rows for {}, and none for {}{}", log.name,
                  printable(name_a_few({hosts.begin(), hosts.end()})),
                  run.nodes[chosen.value_or(0)].header.node.host,
                  hosts.size() == 1 ? "; if that is the same node, name it with --node" : ""));
}

/// Where a log has rows of totals, its other rows would count everything twice.
void keep_only_totals(std::vector<const TimeTable::Row*>& rows, std::size_t device_column) {
  const auto is_total = [&](const TimeTable::Row* row) {
    const std::string label = lower_case(row->cells[device_column]);
    return label.starts_with("total") || label == "sum" || label == "all";
  };
  if (std::ranges::any_of(rows, is_total)) std::erase_if(rows, std::not_fn(is_total));
}

MeterReading reading_in(const TimeTable& log, const TimeTable::Row& row, std::size_t column,
                        const MeterUnit& unit) {
  const std::optional<TimeTable::Number> number = log.number(row, column);
  if (!number) return {row.time, std::nullopt};
  // A display may change its unit as the value grows.
  return {row.time, number->value * MeterUnit::of(number->unit).value_or(unit).factor};
}

std::vector<AddedSeries> series_of_rows(const TimeTable& log, const LogColumns& columns,
                                        std::vector<const TimeTable::Row*> rows,
                                        const LogOptions& options) {
  if (columns.device) keep_only_totals(rows, *columns.device);
  std::map<std::pair<std::string, bool>, AddedSeries> found;
  for (const TimeTable::Row* row : rows) {
    for (const auto& [column, unit] : columns.meters) {
      std::string name = options.columns.size() > 1 ? to_identifier(log.headings[column])
                                                    : std::string(covers_word(options.kind));
      if (columns.device) name += '-' + to_identifier(row->cells[*columns.device]);
      AddedSeries& series = found[{name, unit->is_energy}];
      if (series.readings.empty()) {
        series.device = {.source = "log", .name = name, .kind = options.kind, .preference = 25};
        series.is_energy = unit->is_energy;
        series.origin = log.headings[column];
      }
      series.readings.push_back(reading_in(log, *row, column, *unit));
    }
    if (constexpr std::size_t most = 4096; found.size() > most)
      throw Error(fmt::format("{} has over {} meters for one node", log.name, most));
  }
  std::vector<AddedSeries> all;
  for (auto& [key, series] : found) {
    if (std::ranges::count_if(series.readings, [](const MeterReading& each) {
          return each.value.has_value();
        }) >= 2) {
      all.push_back(std::move(series));
    } else {
      print_message(fmt::format(R"({} has under two values for "{}", which is left out)", log.name,
                                series.device.name));
    }
  }
  return all;
}

}  // namespace

std::vector<AddedSeries> read_meter_log(const TimeTable& log, const LogOptions& options,
                                        const analysis::RunSummary& run) {
  const LogColumns columns = LogColumns::of(log, options);
  std::vector<AddedSeries> all;
  for (const auto& [index, rows] : rows_by_node(log, columns.host, options.node, run)) {
    const analysis::NodeSummary& node = run.nodes[index];
    for (AddedSeries& series : series_of_rows(log, columns, rows, options)) {
      series.node = index;
      check_shape(log, series);
      if (!log.has_zone) convert_to_utc(series.readings, options.time_zone, node, log.name);
      if (const auto why = why_not_covered(node, series.readings))
        throw Error(fmt::format("{} does not cover the run: {}", log.name, *why));
      all.push_back(std::move(series));
    }
  }
  if (all.empty()) throw Error(log.name + " has no readings");
  return all;
}

}  // namespace jobwatt::formats::meters
