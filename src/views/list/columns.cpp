#include "views/list/columns.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "analysis/facility.hpp"
#include "analysis/load_runs.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "views/advice/advice.hpp"
#include "views/report/phrases.hpp"

namespace jobwatt::views::list {
namespace {

using analysis::RoundSummary;
using analysis::RunSummary;

constexpr std::size_t most_tags_and_counters = 10'000;
constexpr std::string_view tag_prefix = "tag:";
constexpr std::string_view counter_prefix = "counter:";

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

std::function<std::string(double)> in_unit(const char* unit) {
  return [unit](double value) { return format_si(value, unit); };
}

std::string spell_plainly(double value) { return fmt::format("{:.6g}", value); }

Column text_column(const char* name, const char* heading, std::string (*text)(const RunSummary&)) {
  return {name, heading, [text](const Row& row) { return text_or_null(text(row.run)); }};
}

Column number_column(const char* name, const char* heading, Json (*value)(const RunSummary&),
                     std::function<std::string(double)> spell = spell_plainly) {
  return {name, heading, [value](const Row& row) { return value(row.run); }, std::move(spell)};
}

Column energy_column(const char* name, const char* heading, analysis::Energy RunSummary::* of_run,
                     analysis::Energy RoundSummary::* of_round, std::vector<std::string> aliases) {
  return {.name = name,
          .heading = heading,
          .value = [=](const Row& row) { return or_null((row.run.*of_run).known_joules()); },
          .spell = in_unit("J"),
          .phrase =
              [=](const Row& row) {
                return lower_bound_mark(row.run.*of_run, row.run.duration_s) +
                       joules_phrase(row.run.*of_run);
              },
          .of_round = [=](const Row&,
                          const RoundSummary& round) { return (round.*of_round).known_joules(); },
          .rests_on_energy = true,
          .aliases = std::move(aliases)};
}

/// A round has its part of it by its energy.
Column footprint_column(const char* name, const char* heading, std::optional<double> Row::* figure,
                        std::function<std::string(double)> spell) {
  return {.name = name,
          .heading = heading,
          .value = [=](const Row& row) { return or_null(row.*figure); },
          .spell = std::move(spell),
          .of_round = [=](const Row& row, const RoundSummary& round) -> std::optional<double> {
            if (!(row.*figure) || row.run.share.joules <= 0) return row.*figure;
            return *(row.*figure) * round.share.joules / row.run.share.joules;
          },
          .rests_on_energy = true};
}

std::vector<Column> identity_columns() {
  std::vector<Column> columns{
      text_column("id", "run", [](const RunSummary& run) { return run.id(); }),
      text_column("name", "name", [](const RunSummary& run) { return run.header.run.name; }),
      text_column(
          "started_at", "started (UTC)",
          [](const RunSummary& run) { return run.started ? format_utc(*run.started) : ""; }),
      text_column("state", "state",
                  [](const RunSummary& run) { return std::string(to_string(run.state)); }),
      {"succeeded", "succeeded", [](const Row& row) { return Json(row.run.succeeded()); }},
      number_column("exit_code", "exit code",
                    [](const RunSummary& run) { return or_null(run.exit_code); }),
      number_column("signal", "signal", [](const RunSummary& run) { return or_null(run.signal); }),
      text_column("job_id", "job", [](const RunSummary& run) { return run.header.run.job_id; }),
      number_column("node_count", "nodes",
                    [](const RunSummary& run) { return Json(run.nodes.size()); }),
      number_column("rounds", "rounds",
                    [](const RunSummary& run) { return Json(run.rounds.size()); })};
  const auto column = [&](std::string_view name) {
    return std::ranges::find(columns, name, &Column::name);
  };
  // A folder that was renamed is found by its new name.
  column("id")->phrase = [](const Row& row) {
    const std::string name = row.run.folders.front().filename();
    return name.empty() || name.starts_with('.') ? row.run.id() : name;
  };
  column("started_at")->phrase = [](const Row& row) {
    return row.run.started ? format_utc(*row.run.started, "%Y-%m-%d %H:%M") : no_figure;
  };
  column("started_at")->aliases = {"started"};
  column("state")->phrase = [](const Row& row) { return state_phrase(row.run); };
  return columns;
}

std::vector<Column> energy_columns() {
  return {{.name = "duration_s",
           .heading = "time",
           .value = [](const Row& row) { return Json(row.run.duration_s); },
           .spell = format_seconds,
           .of_round = [](const Row&, const RoundSummary& round) { return round.duration_s; }},
          energy_column("job_share_joules", "job's share", &RunSummary::share, &RoundSummary::share,
                        {"share", "energy"}),
          number_column(
              "job_share_low_joules", "share, low",
              [](const RunSummary& run) {
                return when(run.share.has_range(), run.share.joules - run.share.below_joules);
              },
              in_unit("J")),
          number_column(
              "job_share_high_joules", "share, high",
              [](const RunSummary& run) {
                return when(run.share.has_range(), run.share.high_joules());
              },
              in_unit("J")),
          {"too_small_to_resolve", "too small to resolve",
           [](const Row& row) { return Json(row.run.share.is_unresolved()); }},
          {.name = "job_share_mean_watts",
           .heading = "power",
           .value =
               [](const Row& row) {
                 return when(row.run.share.available() && row.run.duration_s > 0,
                             row.run.share.joules / row.run.duration_s);
               },
           .spell = in_unit("W"),
           .phrase =
               [](const Row& row) { return mean_power_phrase(row.run.share, row.run.duration_s); },
           .rests_on_energy = true},
          energy_column("hardware_joules", "with others", &RunSummary::energy,
                        &RoundSummary::energy, {"hardware"}),
          {.name = "basis",
           .heading = "basis",
           .value = [](const Row& row) { return Json(row.run.share.basis()); },
           .phrase =
               [](const Row& row) {
                 return fmt::format("{} {}", row.run.share.basis(),
                                    join(analysis::coverage_names(row.run.share.covers), "+"));
               }},
          text_column("covers", "covers",
                      [](const RunSummary& run) {
                        return join(analysis::coverage_names(run.share.covers), "+");
                      }),
          number_column(
              "missing_s", "missing",
              [](const RunSummary& run) {
                return Json(run.share.missing_s < 1e-9 ? 0.0 : run.share.missing_s);
              },
              format_seconds),
          footprint_column("co2e_g", "CO2e", &Row::co2e_g, in_unit("g")),
          footprint_column("cost", "cost", &Row::cost, format_number),
          {"currency", "currency",
           [](const Row& row) { return when(row.cost.has_value(), row.currency); }}};
}

std::vector<Column> resource_columns() {
  return {
      {.name = "cpu_s",
       .heading = "CPU time",
       .value = [](const Row& row) { return row.run.usage ? Json(row.run.usage->cpu_s) : Json(); },
       .spell = format_seconds,
       .adds_up_rounds = true,
       .aliases = {"cpu-time"}},
      number_column(
          "max_rss_bytes", "memory",
          [](const RunSummary& run) { return run.usage ? Json(run.usage->max_rss_bytes) : Json(); },
          format_bytes),
      text_column("advice", "advice", [](const RunSummary& run) {
        const std::vector<advice::Finding> findings = advice::advise(run);
        return findings.empty() ? "" : findings.front().code;
      })};
}

/// Not if two would become the same number, as the versions 1.1 and 1.10 would.
bool are_numbers(const std::set<std::string_view>& values) {
  std::set<double> numbers;
  return std::ranges::all_of(values, [&](std::string_view value) {
    const std::string word = lower_case(value);
    if (word == "nan" || word == "inf" || word == "-inf")
      return true;  // as from a run that diverged
    const std::optional<double> number = parse_real(value);
    return number && std::abs(*number) < 1e15 && numbers.insert(*number).second;
  });
}

Column tag_column(const std::string& tag, bool is_name_taken, bool is_numeric) {
  const auto text = [tag](const Row& row) {
    const auto found = row.run.tags.find(tag);
    return found == row.run.tags.end() ? "" : found->second;
  };
  const std::string name = is_name_taken ? std::string(tag_prefix) + tag : tag;
  return {.name = name,
          .heading = name,
          .value = [=](const Row& row) { return text_or_null(text(row)); },
          .spell = is_numeric ? spell_plainly : nullptr,
          .phrase =
              [=](const Row& row) {
                return text(row).empty() ? no_figure : tag_value_phrase(tag, text(row));
              },
          .kind = Column::Kind::tag,
          .aliases = {std::string(tag_prefix) + tag}};
}

/// Its total or, if it was only set, its last value.
void add_counter_columns(const std::string& counter, bool has_total, std::vector<Column>& columns) {
  const auto amount = [counter](const Row& row) -> Json {
    const auto found = row.run.marks.counters.find(counter);
    if (found == row.run.marks.counters.end()) return {};
    if (const auto exact = found->second.exact_total()) return *exact;
    const double value = found->second.total().value_or(found->second.last);
    return when(std::isfinite(value), value);
  };
  const std::string name = std::string(counter_prefix) + counter;
  columns.push_back({.name = name,
                     .heading = counter,
                     .value = amount,
                     .spell = amount_phrase,
                     .adds_up_rounds = has_total,
                     .kind = Column::Kind::counter});
  if (!has_total) return;
  columns.push_back({.name = name + ":per_joule",
                     .heading = counter + " per J",
                     .value =
                         [=](const Row& row) {
                           const Json total = amount(row);
                           return total.is_null() ? total
                                                  : or_null(row.run.per_joule(total.get<double>()));
                         },
                     .spell = amount_phrase,
                     .rests_on_energy = true,
                     .kind = Column::Kind::counter_per_joule});
}

}  // namespace

Row row_of(RunSummary run, const Settings& settings) {
  const analysis::Facility facility = facility_of(run, settings);
  // They would be most of the memory of a long list.
  run.header.settings.clear();
  for (analysis::NodeSummary& node : run.nodes) node.header.settings.clear();
  return {std::move(run), facility.co2e_g, facility.cost, facility.factors.currency};
}

std::vector<Row> load_rows(const std::vector<fs::path>& folders, const Settings& settings) {
  std::vector<Row> rows(folders.size());
  const std::vector<std::size_t> order = analysis::load_each_run(
      folders, [&](std::size_t i, RunSummary run) { rows[i] = row_of(std::move(run), settings); });
  std::vector<Row> sorted;
  sorted.reserve(rows.size());
  for (const std::size_t index : order) sorted.push_back(std::move(rows[index]));
  return sorted;
}

std::optional<double> Column::number(const Row& row) const {
  const Json cell = value(row);
  if (cell.is_number()) return cell.get<double>();
  return cell.is_string() && kind == Kind::tag ? parse_real(cell.get<std::string>()) : std::nullopt;
}

std::string Column::text(const Row& row) const {
  const Json cell = value(row);
  if (cell.is_string()) return cell.get<std::string>();
  return cell.is_null() ? "" : cell.dump();
}

std::string Column::shown(const Row& row) const {
  if (phrase) return phrase(row);
  if (const auto figure = spell ? number(row) : std::nullopt) {
    if (!rests_on_energy) return spell(*figure);
    return row.run.share.is_unresolved() ? no_figure
                                         : estimate_mark(row.run.share) + spell(*figure);
  }
  const std::string whole = text(row);
  return whole.empty() ? no_figure : whole;
}

std::vector<double> Column::samples(const Row& row) const {
  std::vector<double> values;
  if (of_round) {
    for (const RoundSummary& round : row.run.rounds) {
      if (const auto figure = of_round(row, round)) values.push_back(*figure);
    }
  } else if (const auto figure = number(row)) {
    const auto rounds = static_cast<double>(std::max<std::size_t>(row.run.rounds.size(), 1));
    values.push_back(adds_up_rounds ? *figure / rounds : *figure);
  }
  return values;
}

Columns::Columns(std::span<const Row> rows) : columns_(identity_columns()) {
  std::ranges::move(energy_columns(), std::back_inserter(columns_));
  std::ranges::move(resource_columns(), std::back_inserter(columns_));
  // By the table of means.
  std::set<std::string> taken{"runs", "left_out", "mean_missing_s", "mean_too_small_to_resolve"};
  for (const Column& column : columns_) taken.insert(column.name);

  std::map<std::string, std::set<std::string_view>> tags;
  std::map<std::string, bool> counters;
  for (const Row& row : rows) {
    for (const auto& [name, value] : row.run.tags) tags[name].insert(value);
    for (const auto& [name, counter] : row.run.marks.counters)
      counters[name] |= counter.total().has_value();
  }
  if (tags.size() + counters.size() > most_tags_and_counters) {
    throw Error(
        fmt::format("these runs have more than {} different tags and counters; list fewer of them",
                    most_tags_and_counters));
  }
  for (const auto& [name, values] : tags) {
    const bool is_name_taken =
        taken.contains(name) || name.starts_with(tag_prefix) || name.starts_with(counter_prefix);
    columns_.push_back(tag_column(name, is_name_taken, are_numbers(values)));
  }
  for (const auto& [name, has_total] : counters) add_counter_columns(name, has_total, columns_);
}

const Column& Columns::named(std::string_view name, std::string_view flag) const {
  name = trim(name);
  auto found = std::ranges::find(columns_, name, &Column::name);
  if (found == columns_.end()) {
    found = std::ranges::find_if(columns_, [&](const Column& column) {
      return lower_case(column.heading) == lower_case(name) ||
             std::ranges::count(column.aliases, name) > 0;
    });
  }
  if (found != columns_.end()) return *found;
  std::vector<std::string> names;
  for (const Column& column : columns_) {
    names.insert(names.end(), {column.name, column.heading});
    names.insert(names.end(), column.aliases.begin(), column.aliases.end());
  }
  throw UsageError(fmt::format(R"(--{}: these runs have no column or tag "{}"; did you mean "{}"?)",
                               flag, printable(name), printable(nearest(name, names))));
}

}  // namespace jobwatt::views::list
