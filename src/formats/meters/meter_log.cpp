#include "formats/meters/meter_log.hpp"

#include <algorithm>
#include <cctype>
#include <functional>
#include <map>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"
#include "formats/meters/log_time_zone.hpp"

namespace jobwatt::formats::meters {
namespace {

struct MeterColumn {
  std::size_t column;
  std::optional<MeterUnit> unit;
};

std::vector<std::string> words_of_heading(std::string_view heading) {
  std::string text = lower_case(heading);
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < 0x80 && std::isalnum(letter) == 0; }, ' ');
  std::vector<std::string> words;
  std::string_view rest = text;
  for (auto word = take_word(rest); !word.empty(); word = take_word(rest)) words.emplace_back(word);
  return words;
}

bool has_any_word(std::string_view heading, std::initializer_list<std::string_view> wanted) {
  const std::vector<std::string> words = words_of_heading(heading);
  return std::ranges::find_first_of(words, wanted) != words.end();
}

/// From the heading, or else from behind the first number.
std::optional<MeterUnit> unit_of_column(const TimeTable& log, std::size_t column) {
  const std::vector<std::string> words = words_of_heading(log.headings[column]);
  for (auto word = words.rbegin(); word != words.rend(); ++word) {
    if (const auto unit = MeterUnit::of(*word)) return unit;
  }
  for (const TimeTable::Row& row : log.rows) {
    const std::string& cell = row.cells[column];
    const std::size_t last_digit = cell.find_last_of("0123456789");
    if (last_digit != std::string::npos) return MeterUnit::of(cell.substr(last_digit + 1));
  }
  return std::nullopt;
}

std::string list_headings(const TimeTable& log, const std::vector<MeterColumn>& columns) {
  std::vector<std::string> names;
  for (const MeterColumn& each : columns) {
    if (names.size() < 12)
      names.push_back('"' + printable(log.headings[each.column].substr(0, 60)) + '"');
  }
  return join(names, ", ");
}

/// At most one of power and one of energy, which are then two views of one meter.
std::vector<MeterColumn> found_columns(const TimeTable& log, std::vector<MeterColumn> all) {
  const std::string headings = list_headings(log, all);
  std::erase_if(all, [&](const MeterColumn& each) {
    const std::string& heading = log.headings[each.column];
    const bool is_meant = each.unit || has_any_word(heading, {"power", "energy", "apower"}) ||
                          log.columns.size() == 1;
    return !is_meant || has_any_word(heading, {"limit", "cap", "max", "maximum", "min", "minimum",
                                               "peak", "apparent", "reactive", "factor", "va",
                                               "management", "returned"});
  });
  // nvidia-smi also offers the same as "power.draw.average" and "power.draw.instant".
  const auto is_plain_draw = [&](const MeterColumn& each) {
    return words_of_heading(log.headings[each.column]) ==
           std::vector<std::string>{"power", "draw", "w"};
  };
  if (std::ranges::any_of(all, is_plain_draw)) std::erase_if(all, std::not_fn(is_plain_draw));
  if (std::ranges::any_of(all, [](const MeterColumn& each) { return each.unit.has_value(); })) {
    std::erase_if(all, [](const MeterColumn& each) { return !each.unit; });
  }
  if (all.empty())
    throw Error(fmt::format("{} has no column of power or energy among {}; name it with --column",
                            log.name, headings));
  if (all.size() == 1 ||
      (all.size() == 2 && all[0].unit && all[0].unit->is_energy != all[1].unit->is_energy))
    return all;
  throw Error(
      fmt::format("{} has several meters, {}; name one with --column, or several that add up",
                  log.name, list_headings(log, all)));
}

std::vector<MeterColumn> meter_columns(const TimeTable& log, const LogOptions& options) {
  std::vector<MeterColumn> all;
  all.reserve(log.columns.size());
  for (const std::size_t column : log.columns) all.push_back({column, unit_of_column(log, column)});
  std::vector<MeterColumn> chosen =
      options.columns.empty() ? found_columns(log, all) : std::vector<MeterColumn>();
  for (const std::string& name : options.columns) {
    const auto column = std::ranges::find(
        all, words_of_heading(name),
        [&](const MeterColumn& each) { return words_of_heading(log.headings[each.column]); });
    if (column == all.end())
      throw UsageError(fmt::format(R"({} has no column "{}"; it has {})", log.name, printable(name),
                                   list_headings(log, all)));
    chosen.push_back(*column);
  }
  for (MeterColumn& each : chosen) {
    if (!options.unit.empty()) each.unit = MeterUnit::of(options.unit);
    if (!each.unit)
      throw Error(fmt::format("{}: the unit of {} is unknown; give it as --unit W, kW, J or kWh",
                              log.name, list_headings(log, {each})));
  }
  return chosen;
}

std::optional<std::size_t> column_named(const TimeTable& log,
                                        std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const auto column = std::ranges::find(log.columns, name, [&](std::size_t each) {
      return join(words_of_heading(log.headings[each]), " ");
    });
    if (column != log.columns.end()) return *column;
  }
  return std::nullopt;
}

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
    if (time - time_before <= std::min<Nanos>(mean_step / 5, 100ms) &&
        (series.device.kind == recording::DeviceKind::gpu_slot || value != value_before))
      ++together;
    if (series.is_energy && value && value < value_before) ++falling;
  }
  if (3 * together > readings.size()) {
    throw Error(
        log.name +
        R"( has several rows for each time; add a column "index", "outlet" or "host" that tells their meters apart)");
  }
  if (falling > 1 && 5 * falling > readings.size())
    throw Error(log.name + ": the energy is no running total; give one, or the power");
}

}  // namespace

std::vector<AddedSeries> read_meter_log(const TimeTable& log, const LogOptions& options,
                                        const analysis::RunSummary& run) {
  const std::vector<MeterColumn> columns = meter_columns(log, options);
  const auto host_column =
      options.node.empty() ? column_named(log, {"host", "hostname", "node"}) : std::nullopt;
  const auto device_column =
      column_named(log, {"index", "uuid", "gpu uuid", "pci bus id", "gpu", "outlet", "socket"});
  const std::optional<std::size_t> fixed_node =
      host_column ? std::nullopt : std::optional(only_node(run, options.node));
  std::map<std::tuple<std::size_t, std::string, bool>, AddedSeries> found;
  for (const TimeTable::Row& row : log.rows) {
    const std::optional<std::size_t> node =
        host_column ? node_named(run, row.cells[*host_column]) : fixed_node;
    if (!node) continue;
    for (const auto& [column, unit] : columns) {
      std::string name = options.columns.size() > 1 ? to_identifier(log.headings[column])
                                                    : std::string(covers_word(options.kind));
      if (device_column) name += '-' + to_identifier(row.cells[*device_column]);
      AddedSeries& series = found[{*node, name, unit->is_energy}];
      if (series.readings.empty())
        series = {*node,
                  {.source = "log", .name = name, .kind = options.kind, .preference = 25},
                  unit->is_energy};
      const std::optional<TimeTable::Number> number = log.number(row, column);
      // A display may change its unit as the value grows.
      const double factor = number ? MeterUnit::of(number->unit).value_or(*unit).factor : 0;
      series.readings.push_back(
          {row.time, number ? std::optional(number->value * factor) : std::nullopt});
      if (constexpr std::size_t most = 100'000; found.size() > most)
        throw Error(fmt::format("{} has over {} meters", log.name, most));
    }
  }
  if (found.empty())
    throw Error(fmt::format("{} has no row for a node of run {}, such as {}", log.name, run.id(),
                            run.nodes.front().header.node.host));
  std::vector<AddedSeries> all_series;
  for (auto& [key, series] : found) {
    if (series.readings.size() < 2)
      throw Error(fmt::format(R"({} has only one reading of "{}")", log.name, series.device.name));
    check_shape(log, series);
    const analysis::NodeSummary& node = run.nodes[series.node];
    if (!log.has_zone) convert_to_utc(series.readings, options.time_zone, node, log.name);
    if (const auto why = why_not_covered(node, series.readings))
      throw Error(fmt::format("{} does not cover the run: {}", log.name, *why));
    all_series.push_back(std::move(series));
  }
  return all_series;
}

}  // namespace jobwatt::formats::meters
