#include "analysis/carbon_file.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/time_table.hpp"
#include "base/typed_time.hpp"

namespace jobwatt::analysis {
namespace {

/// Twice what a grid of lignite alone emits.
constexpr double most_g_per_kwh = 2500;

void add_period(CarbonFile& file, const CarbonFile::Period& period, const std::string& place) {
  if (period.g_per_kwh < 0 || period.g_per_kwh > most_g_per_kwh) {
    throw Error(
        fmt::format("{}: {} is no factor in grams of CO2e per kWh", place, period.g_per_kwh));
  }
  if (file.periods.empty() || period.begin >= file.periods.back().end) {
    file.periods.push_back(period);
  } else if (period.g_per_kwh != file.periods.back().g_per_kwh) {
    throw Error(fmt::format("{}: {} has two factors; give the file of one zone", place,
                            format_utc(period.begin)));
  }
}

CarbonFile british_factors(std::string_view text, const std::string& name) try {
  const auto document = nlohmann::json::parse(shallow_json(text));
  // The answer for a region has its periods one level down, and may be a list of one region.
  const nlohmann::json* entries = &document.at("data");
  if (entries->is_array() && entries->size() == 1 && entries->front().contains("data"))
    entries = &entries->front();
  if (entries->contains("data")) entries = &entries->at("data");
  std::vector<CarbonFile::Period> periods;
  for (const nlohmann::json& entry : *entries) {
    const auto time = [&](const char* key) {
      const auto typed = parse_typed_time(entry.at(key).get<std::string>());
      if (!typed || !typed->offset || !typed->day_first)
        throw Error(entry.at(key).dump() + " is no time in UTC");
      return *typed->day_first - *typed->offset;
    };
    const nlohmann::json& intensity = entry.at("intensity");
    nlohmann::json factor = intensity.value("actual", nlohmann::json());
    if (factor.is_null()) factor = intensity.value("forecast", nlohmann::json());
    if (!factor.is_null() && time("from") < time("to"))
      periods.push_back({time("from"), time("to"), factor.get<double>()});
  }
  std::ranges::stable_sort(periods, {}, &CarbonFile::Period::begin);
  CarbonFile file{name, "direct"};
  for (const CarbonFile::Period& period : periods) add_period(file, period, "a period");
  return file;
} catch (const std::exception& error) {
  throw Error(
      fmt::format("cannot read {} as the answer of Britain's Carbon Intensity service for the "
                  "country or one region: {}",
                  name, printable(std::string_view(error.what()).substr(0, 200))));
}

std::string kind_in(const std::string& heading) {
  const std::string lower = lower_case(heading);
  if (contains(lower, "lca") || contains(lower, "cycle")) return "life-cycle";
  return contains(lower, "direct") ? "direct" : "";
}

std::size_t factor_column(const TimeTable& table) {
  std::vector<std::size_t> found;
  const auto keep = [&](auto is_wanted) {
    std::vector<std::size_t> fewer;
    std::ranges::copy_if(found, std::back_inserter(fewer), is_wanted);
    if (!fewer.empty()) found = fewer;
  };
  found = table.columns;
  keep([&](std::size_t column) {
    return std::ranges::any_of(table.rows,
                               [&](const auto& row) { return !row.cells[column].empty(); });
  });
  keep([&](std::size_t column) {
    const std::string heading = lower_case(table.headings[column]);
    return contains(heading, "intensity") || contains(heading, "kwh");
  });
  keep([&](std::size_t column) { return kind_in(table.headings[column]) == "life-cycle"; });
  if (found.size() != 1) {
    throw Error(
        table.name +
        R"(: it is unclear which column has the factor; give one alone a heading with "gCO2e/kWh")");
  }
  const std::string heading = lower_case(table.headings[found[0]]);
  if (contains(heading, "kg") != contains(heading, "mwh") || contains(heading, "lb")) {
    throw Error(fmt::format(R"({}: "{}" is not in grams per kWh)", table.name,
                            printable(table.headings[found[0]])));
  }
  return found[0];
}

CarbonFile tabled_factors(const TimeTable& table) {
  if (!table.has_zone) {
    throw Error(
        table.name +
        R"x(: the times name no time zone; end each in "Z" or "+01:00", or write "(UTC)" in their heading)x");
  }
  // Each row holds for the usual step, so that a gap stays one.
  std::vector<Nanos> steps;
  for (std::size_t row = 1; row < table.rows.size(); ++row) {
    if (table.rows[row].time > table.rows[row - 1].time)
      steps.push_back(table.rows[row].time - table.rows[row - 1].time);
  }
  std::ranges::sort(steps);
  const Nanos step =
      steps.empty() ? 1h : std::min<Nanos>(steps[(steps.size() - 1) / 2], std::chrono::days(366));
  const std::size_t column = factor_column(table);
  CarbonFile file{table.name, kind_in(table.headings[column])};
  for (auto row = table.rows.begin(); row != table.rows.end(); ++row) {
    const auto next =
        std::ranges::upper_bound(row, table.rows.end(), row->time, {}, &TimeTable::Row::time);
    // Months differ in length, and loggers are late.
    const bool adjoins = next != table.rows.end() && next->time - row->time < step * 3 / 2;
    if (const auto factor = table.number(*row, column)) {
      add_period(file, {row->time, adjoins ? next->time : row->time + step, factor->value},
                 table.place(*row));
    }
  }
  return file;
}

}  // namespace

CarbonFile CarbonFile::parse(std::string_view text, const std::string& name) {
  CarbonFile file = trim(text).starts_with('{') ? british_factors(text, name)
                                                : tabled_factors(TimeTable::parse(text, name));
  if (file.periods.empty()) throw Error(name + " has no factors");
  return file;
}

double CarbonFile::mean_factor(std::span<const DrawnEnergy> drawn) const {
  double weighted = 0;
  double weights = 0;
  for (const DrawnEnergy& each : drawn) {
    // A time in which nothing was drawn still counts a little, so that there is always a mean.
    const WallTime end = std::max(each.end, each.begin + 1ns);
    const double watts = std::max(each.joules / to_seconds(end - each.begin), 1e-12);
    auto period = std::ranges::upper_bound(periods, each.begin, {}, &Period::end);
    for (WallTime reached = each.begin; reached < end; reached = period++->end) {
      if (period == periods.end() || period->begin > reached) {
        throw Error(
            fmt::format("{} has no factor for {}, when the job ran; it reaches from {} to {}", name,
                        format_utc(reached), format_utc(periods.front().begin),
                        format_utc(periods.back().end)));
      }
      const double joules = watts * to_seconds(std::min(end, period->end) - reached);
      weighted += joules * period->g_per_kwh;
      weights += joules;
    }
  }
  if (weights <= 0)
    throw Error("the run has no date, so the factors of " + name + " cannot be used");
  return weighted / weights;
}

}  // namespace jobwatt::analysis
