#include "compat/perun/files/views.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/csv_cell.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace jobwatt::compat::perun {
namespace {

using TableRow = std::vector<std::string>;

struct Prefix {
  std::string_view symbol;
  double factor;
};

constexpr auto prefixes = std::to_array<Prefix>({{"T", 1e12},
                                                 {"G", 1e9},
                                                 {"M", 1e6},
                                                 {"k", 1e3},
                                                 {"", 1},
                                                 {"m", 1e-3},
                                                 {"µ", 1e-6},
                                                 {"n", 1e-9},
                                                 {"p", 1e-12}});

std::string metric_text(const Metric& metric) {
  const std::string& unit = metric.format.unit;
  const double magnitude = metric.format.magnitude;
  const auto* fitting = std::ranges::find_if(
      prefixes,
      [value = metric.value * magnitude](const Prefix& each) { return value > each.factor; });
  const bool scales = unit == "J" || unit == "W" || unit.starts_with('B');
  const Prefix prefix = scales && fitting != prefixes.end() ? *fitting : Prefix{"", 1};
  const double factor = magnitude / prefix.factor;
  if (!metric.statistics)
    return fmt::format("{:.3f} {}{}", metric.value * factor, prefix.symbol, unit);
  return fmt::format("{:.2f} ± {:.2f} {}{}", metric.value * factor,
                     metric.statistics->deviation * factor, prefix.symbol, unit);
}

/// Rows that begin with labels, and go on with whichever of some metrics any of them has.
struct MetricTable {
  TableRow headings;
  std::vector<std::pair<TableRow, const Metrics*>> entries;

  std::string text(const std::vector<std::pair<std::string, std::string>>& columns) && {
    std::ranges::stable_sort(entries, {}, [](const auto& entry) { return entry.first[1]; });
    std::vector<TableRow> rows{headings};
    for (const auto& entry : entries) rows.push_back(entry.first);
    for (const auto& column : columns) {
      const auto has_it = [&](const auto& entry) { return entry.second->contains(column.first); };
      if (std::ranges::none_of(entries, has_it)) continue;
      rows[0].push_back(column.second.empty() ? metric_name(column.first) : column.second);
      for (std::size_t i = 0; i < entries.size(); ++i) {
        rows[i + 1].push_back(has_it(entries[i]) ? metric_text(entries[i].second->at(column.first))
                                                 : "");
      }
    }
    return pipe_table(rows) + '\n';
  }
};

std::string app_summary(const Node& app, const Node& run) {
  const auto total = [&](std::string_view type) {
    const auto metric = app.metrics.find(type);
    return metric == app.metrics.end() ? 0 : metric->second.statistics.value_or(Statistics{}).sum;
  };
  std::string runs = fmt::format("The application has been run {} times.", app.nodes.size());
  if (!app.metrics.contains("energy")) return runs;
  return fmt::format(
      "Application Summary\n\n{} In total, it has used {:.3f} kWh, released a total of {:.3f} "
      "kgCO2e into the atmosphere, and you paid {:.2f} {} in electricity for it.",
      runs, total("energy") / joules_per_kwh, total("co2") / 1000, total("money"),
      printable(run.setting("post-processing", "price_unit").value_or("")));
}

bool is_listed(std::string list, std::string_view type) {
  std::ranges::replace(list, ' ', ',');
  return contains(',' + lower_case(list) + ',', fmt::format(",{},", type));
}

Json bench_entry(const Node& run, const std::string& subject, std::string_view type,
                 const Metric& metric) {
  static const Metadata unit_names{
      {"J", "joule"}, {"s", "second"}, {"%", "percent"}, {"W", "watt"}, {"B", "byte"}};
  const auto name = unit_names.find(metric.format.unit);
  std::string symbol =
      name == unit_names.end() ? "" : run.text("benchmarking.units." + name->second);
  if (!magnitude_of(symbol)) symbol.clear();
  const double factor = metric.format.magnitude / magnitude_of(symbol).value_or(1);
  Json entry = Object()
                   .add("name", fmt::format("{}_{} - {}", subject, run.id, metric_name(type)))
                   .add("unit", symbol + metric.format.unit)
                   .add("value", metric.value * factor)
                   .done();
  if (metric.statistics) entry["range"] = metric.statistics->deviation * factor;
  return entry;
}

/// As pandas writes it.
std::string csv_number(double value, const NumberFormat& format) {
  if (std::isnan(value)) return "";
  const std::string text = format.dtype == "float32" ? fmt::format("{}", static_cast<float>(value))
                                                     : fmt::format("{}", value);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

}  // namespace

std::optional<double> magnitude_of(std::string_view symbol) {
  const auto* prefix = std::ranges::find(prefixes, symbol, &Prefix::symbol);
  return prefix == prefixes.end() ? std::nullopt : std::optional(prefix->factor);
}

std::string pipe_table(const std::vector<std::vector<std::string>>& rows) {
  const auto letters = [](std::string_view text) -> std::size_t {
    return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
  };
  std::vector<std::size_t> widths;
  std::string rule = "|";
  for (std::size_t column = 0; column < rows.front().size(); ++column) {
    std::size_t& width = widths.emplace_back(letters(rows.front()[column]) + 2);
    for (const TableRow& row : rows) width = std::max(width, letters(printable(row[column])));
    rule += std::string(width + 1, '-') + ":|";
  }
  std::string text;
  for (const TableRow& row : rows) {
    for (std::size_t column = 0; column < widths.size(); ++column) {
      const std::string cell = printable(row[column]);
      text += fmt::format("| {:{}}{} ", "", widths[column] - letters(cell), cell);
    }
    text += &row == rows.data() ? fmt::format("|\n{}\n", rule) : "|\n";
  }
  return text;
}

std::string basis_text(const Node& run) {
  std::string text = run.text(key::basis);
  const std::string covers = run.text(key::covers);
  if (!covers.empty()) text += fmt::format(": {}", fmt::join(split(covers, ','), ", "));
  const double missing_s = parse_real(run.text(key::missing_s)).value_or(0);
  return printable(missing_s < 0.001 ? text : text + "; lacks " + format_seconds(missing_s));
}

std::string text_report(const Node& app, const Node& run) {
  MetricTable hosts{{"Round #", "Host"}};
  MetricTable regions{{"Round #", "Function", "Avg Calls / Rank"}};
  for (const Node& round : run.nodes) {
    hosts.entries.push_back({{round.id, "All"}, &round.metrics});
    for (const Node& host : round.nodes)
      hosts.entries.push_back({{round.id, host.id}, &host.metrics});
    for (const auto& [id, region] : round.regions) {
      regions.entries.push_back(
          {{round.id, id, fmt::format("{:g}", region.calls.value)}, &region.metrics});
    }
  }
  std::string text =
      fmt::format("PERUN REPORT\n\nApp name: {}\nFirst run: {}\nLast run: {}\n\n\nRUN ID: {}\n\n",
                  printable(app.id), printable(app.text("creation_dt")),
                  printable(app.text("last_execution_dt")), printable(run.id));
  text += std::move(hosts).text({{"runtime", ""},
                                 {"energy", ""},
                                 {"power", ""},
                                 {"cpu_power", ""},
                                 {"cpu_util", ""},
                                 {"gpu_power", ""},
                                 {"gpu_mem", ""},
                                 {"dram_power", ""},
                                 {"dram_mem", ""}});
  if (!regions.entries.empty()) {
    text += "Monitored Functions\n\n" + std::move(regions).text({{"runtime", "Avg Runtime"},
                                                                 {"cpu_util", "Avg CPU Util"},
                                                                 {"dram_mem", "Avg RAM Mem Util"},
                                                                 {"power", "Avg Power"},
                                                                 {"gpu_mem", "Avg GPU Mem Util"}});
  }
  text += app_summary(app, run);
  const std::string basis = basis_text(run);
  return basis.empty() ? text : fmt::format("{}\n\nThis run's energy is {}\n", text, basis);
}

std::string bench_json(const Node& app, const Node& run) {
  Json entries = Json::array();
  for (const auto& [type, metric] : run.metrics) {
    if (is_listed(run.text("benchmarking.metrics", "runtime,energy"), type)) {
      entries.push_back(bench_entry(run, app.id, type, metric));
    }
  }
  const std::string listed = run.text("benchmarking.region_metrics", "runtime,power");
  std::map<std::pair<std::string, std::string>, RawColumn> means;
  for (const Node& round : run.nodes) {
    for (const auto& [id, region] : round.regions) {
      for (const auto& [type, metric] : region.metrics) {
        if (!is_listed(listed, type)) continue;
        means.try_emplace({id, type}, RawColumn{metric.format})
            .first->second.values.push_back(metric.value);
      }
    }
  }
  for (const auto& [name, rounds] : means) {
    Metric metric = Metric::over(rounds.format, rounds.values);
    if (rounds.values.size() == 1) metric.statistics.reset();
    entries.push_back(bench_entry(run, name.first, name.second, metric));
  }
  return json_text(entries, {.indent = 4, .is_ascii = true});
}

void write_csv(const Node& run, const views::Output& out) {
  out(",run id,hostname,device_group,sensor,unit,magnitude,timestep,value\n");
  const NumberFormat exact{.dtype = "float64"};
  std::size_t row = 0;
  const auto write_sensor = [&](const std::string& place, const std::string& id,
                                const RawData& raw) {
    const std::string labels =
        fmt::format("{},{},{},{}", place, csv_cell(id), csv_cell(raw.values.format.unit),
                    csv_number(raw.values.format.magnitude, exact));
    for (std::size_t i = 0; i < raw.values.values.size(); ++i) {
      out(fmt::format("{},{},{},{}\n", row++, labels,
                      csv_number(raw.timesteps.values[i], raw.timesteps.format),
                      csv_number(raw.values.values[i], exact)));
    }
  };
  for (const Node& round : run.nodes) {
    for (const Node& host : round.nodes) {
      for (const Node& group : host.nodes) {
        const std::string place =
            fmt::format("{},{},{}", csv_cell(round.id), csv_cell(host.id), csv_cell(group.id));
        for (const auto& [sensor, raw] : group.sensors()) write_sensor(place, sensor.id, raw);
      }
    }
  }
}

}  // namespace jobwatt::compat::perun
