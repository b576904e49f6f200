#include <algorithm>

#include <fmt/format.h>

#include "base/csv_cell.hpp"
#include "base/text.hpp"
#include "site/accounting/account/usage_report.hpp"
#include "views/report/json_parts.hpp"

namespace jobwatt::site {
namespace {

Json key_json(const KeyColumn& key, const std::string& text) {
  if (key.name == "restart") return parse_integer(text).value_or(0);
  return text_or_null(text);
}

Json bytes_json(const Figures::Quantity& bytes) {
  // Beyond this a double has no fraction to drop, and an integer may have no room.
  constexpr double exact = 9e15;
  if (!bytes) return {};
  return std::abs(*bytes) < exact ? Json(std::llround(*bytes)) : Json(*bytes);
}

Json totals_json(const Totals& totals) {
  const Figures& figures = totals.figures;
  const Json coverages = array_of(totals.coverages, [](const auto& entry) {
    return Object()
        .add("covers", analysis::coverage_names(parse_coverage(entry.first)))
        .add("jobs", entry.second.jobs)
        .done();
  });
  return Object()
      .add("jobs", totals.jobs)
      .add("energy", views::energy_json(figures.energy()))
      .add("mixed_coverage", totals.mixes_coverages())
      .add("coverages", coverages)
      .add("facility", Object()
                           .add("energy", views::energy_json(figures.facility_energy()))
                           .add("co2e_g", figures.co2e_g)
                           .add("cost", totals.cost())
                           .add("currency", text_or_null(totals.currency()))
                           .done())
      .add("duration_s", figures.duration_s)
      .add("node_s", figures.node_s)
      .add("cpu_s", figures.cpu_s)
      .add("gpu_s", figures.gpu_s)
      .add("max_rss_bytes", bytes_json(figures.max_rss_bytes))
      .add("read_bytes", bytes_json(figures.read_bytes))
      .add("written_bytes", bytes_json(figures.written_bytes))
      .add("jobs_without_energy", totals.jobs_without_energy)
      .add("incomplete_jobs", totals.incomplete_jobs)
      .add("implausible_jobs", totals.implausible_jobs)
      .add("jobs_with_assumed_factors", totals.jobs_with_assumed_factors)
      .add("reduced_jobs", totals.reduced_jobs)
      .add("at_stake", views::energy_json(figures.at_stake()))
      .done();
}

Json row_json(const std::vector<KeyColumn>& keys, const UsageRow& row) {
  Json json = Json::object();
  for (std::size_t i = 0; i < keys.size(); ++i) json[keys[i].name] = key_json(keys[i], row.keys[i]);
  json.update(totals_json(row.totals));
  return json;
}

/// A row to a line, since there may be a million.
void write_rows(std::string_view name, const UsageTable& table, const views::Output& out) {
  out(fmt::format(",\n  \"{}\": [", name));
  const char* separator = "\n    ";
  for (const UsageRow& row : table.rows) {
    out(std::exchange(separator, ",\n    ") + json_text(row_json(table.keys, row)));
  }
  out(table.rows.empty() ? "]" : "\n  ]");
}

/// The columns of CSV after the keys, each named by the last part of its place in a row's JSON.
constexpr std::array csv_places{"/jobs",
                                "/energy/joules",
                                "/energy/estimated_joules",
                                "/energy/low_joules",
                                "/energy/high_joules",
                                "/energy/basis",
                                "/energy/covers",
                                "/energy/missing_s",
                                "/mixed_coverage",
                                "/facility/co2e_g",
                                "/facility/cost",
                                "/facility/currency",
                                "/duration_s",
                                "/node_s",
                                "/cpu_s",
                                "/gpu_s",
                                "/max_rss_bytes",
                                "/read_bytes",
                                "/written_bytes",
                                "/jobs_without_energy",
                                "/incomplete_jobs",
                                "/implausible_jobs",
                                "/jobs_with_assumed_factors",
                                "/reduced_jobs"};

std::string cell_of(const Json& value) {
  if (value.is_array()) return join(value.get<std::vector<std::string>>(), "+");
  if (value.is_string()) return csv_cell(value.get<std::string>());
  return value.is_null() ? "" : value.dump();
}

}  // namespace

void write_usage_csv(const UsageReport& report, const views::Output& out) {
  const std::vector<Json::json_pointer> places(csv_places.begin(), csv_places.end());
  const std::vector<KeyColumn>& keys = report.table.keys;
  const auto write_line = [&](const auto& key_cell, const auto& place_cell,
                              const std::string& at_stake) {
    std::vector<std::string> cells;
    std::vector<std::string> last;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      (keys[i].is_last_in_csv ? last : cells).push_back(key_cell(i));
    }
    std::ranges::transform(places, std::back_inserter(cells), place_cell);
    cells.insert(cells.end(), last.begin(), last.end());
    cells.push_back(at_stake);
    out(join(cells, ",") + '\n');
  };
  write_line([&](std::size_t i) { return csv_cell(keys[i].name); },
             [](const Json::json_pointer& place) { return place.back(); }, "at_stake_joules");
  for (const UsageRow& row : report.table.rows) {
    const Json totals = totals_json(row.totals);
    write_line([&](std::size_t i) { return csv_cell(row.keys[i]); },
               [&](const Json::json_pointer& place) { return cell_of(totals.at(place)); },
               cell_of(totals.at("at_stake").at("joules")));
  }
}

void write_usage_json(const UsageReport& report, const views::Output& out) {
  const auto moment = [](const std::optional<std::int64_t>& time) {
    const KeyColumn column{.layout = "%Y-%m-%dT%H:%M:%SZ"};
    return json_text(time ? Json(column.format(*time)) : Json());
  };
  out(fmt::format(
      "{{\n  \"schema\": 1,\n  \"own_jobs_only\": {},\n  \"since\": {},\n  \"before\": {}",
      report.own_jobs_only, moment(report.query.since), moment(report.query.before)));
  write_rows("rows", report.table, out);
  out(",\n  \"total\": " + json_text(totals_json(report.total)));
  write_rows("implausible", report.implausible, out);
  out(",\n  \"carbon_note\": " + json_text(text_or_null(report.carbon_note)));
  out(fmt::format(",\n  \"undated_jobs\": {}\n}}\n", report.undated_jobs));
}

}  // namespace jobwatt::site
