#include "report/mark_tables.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "report/phrases.hpp"

namespace jobwatt {
namespace {

constexpr std::size_t named_in_a_line = 3;

std::string first_few(std::vector<std::string> parts) {
  if (parts.size() <= named_in_a_line) return join(parts, ", ");
  const std::size_t more = parts.size() - named_in_a_line;
  parts.resize(named_in_a_line);
  return fmt::format("{} and {} more", join(parts, ", "), more);
}

Table cut_short(Table table, std::size_t most_rows) {
  if (table.rows.size() <= most_rows) return table;
  table.omitted_rows = table.rows.size() - most_rows;
  table.rows.resize(most_rows);
  return table;
}

/// "12.3", "4.15 G"
std::string amount_phrase(double value) {
  if (!std::isfinite(value)) return "too large";
  return std::abs(value) < 1e4 ? format_number(value) : std::string(trim(format_si(value, "")));
}

std::string per_joule_phrase(const RunSummary& run, double total) {
  if (run.energy.joules <= 0) return no_figure;
  return (run.energy.estimated ? "~" : "") + amount_phrase(total / run.energy.joules);
}

std::string part_phrase(const Energy& part, const Energy& whole) {
  return whole.joules > 0 ? percent_phrase(part.joules / whole.joules) : no_figure;
}

std::string attribution_phrase(const RegionSummary& region) {
  const Energy& own = region.own.energy;
  if (!own.available()) return "";
  std::string text(to_string(region.attribution()));
  if (region.attribution() == Attribution::fit && !own.estimated && own.joules > 0) {
    text += " ± " + percent_phrase(own.above_joules / own.joules);
  }
  if (region.idle.available()) text += fmt::format(", {} idle", part_phrase(region.idle, own));
  return text;
}

Table region_table(const RunSummary& run, std::size_t most_rows) {
  Table table{"Regions (time is summed over threads)",
              {"region", ">calls", ">time", ">energy", ">own time", ">own energy", ">share",
               ">own power", "attribution"}};
  for (const auto* entry : by_own_energy(run.marks)) {
    const auto& [name, region] = *entry;
    table.rows.push_back(
        {name, std::to_string(region.calls), format_seconds(region.inclusive.duration_s),
         joules_phrase(region.inclusive.energy), format_seconds(region.own.duration_s),
         joules_phrase(region.own.energy), part_phrase(region.own.energy, run.energy),
         watts_phrase(region.own.energy, region.own.duration_s), attribution_phrase(region)});
  }
  if (table.rows.empty() || !run.energy.available()) return cut_short(std::move(table), most_rows);
  table = cut_short(std::move(table), most_rows);
  const Energy unmarked = run.marks.unmarked(run.energy);
  table.rows.push_back({"(unmarked)", "", "", "", "", joules_phrase(unmarked),
                        part_phrase(unmarked, run.energy), "", ""});
  table.title = fmt::format("Regions ({}; time is summed over threads)", basis_phrase(run.energy));
  return table;
}

Table region_split_table(const RunSummary& run, std::size_t most_rows) {
  std::vector<Energy Split::*> parts;
  Table table{"Regions' own energy by device", {"region"}};
  for (const auto& [heading, part] :
       {std::pair(">cpu", &Split::cpu), std::pair(">dram", &Split::dram),
        std::pair(">gpu", &Split::gpu), std::pair(">other", &Split::other)}) {
    if (!(run.split.*part).available()) continue;
    table.headings.emplace_back(heading);
    parts.push_back(part);
  }
  if (parts.size() < 2) return {};
  for (const auto* entry : by_own_energy(run.marks)) {
    auto& row = table.rows.emplace_back(1, entry->first);
    for (const auto part : parts) row.push_back(joules_phrase(entry->second.own.split.*part));
  }
  return cut_short(std::move(table), most_rows);
}

Table added_counter_table(const RunSummary& run, std::size_t most_rows) {
  Table table{"Counters", {"counter", ">total", ">per second", ">per joule"}};
  for (const auto& [name, counter] : run.marks.counters) {
    const std::optional<double> total = counter.total();
    if (!total) continue;
    const std::optional<std::int64_t> exact = counter.exact_total();
    table.rows.push_back({name, exact ? std::to_string(*exact) : amount_phrase(*total),
                          run.duration_s > 0 ? amount_phrase(*total / run.duration_s) : no_figure,
                          per_joule_phrase(run, *total)});
  }
  return cut_short(std::move(table), most_rows);
}

Table set_counter_table(const RunSummary& run, std::size_t most_rows) {
  Table table{"Counters that are set", {"counter", ">last", ">mean", ">maximum"}};
  for (const auto& [name, counter] : run.marks.counters) {
    if (counter.sets == 0) continue;
    table.rows.push_back({name, amount_phrase(counter.last), amount_phrase(counter.mean()),
                          amount_phrase(counter.maximum)});
  }
  return cut_short(std::move(table), most_rows);
}

Table timeline_table(const MarkSummary& marks) {
  if (marks.thinned_edges == 0) return {};
  return {"Timeline of regions (calls, times and energies are complete)",
          {">begins and ends", ">left out"},
          {{std::to_string(marks.edges), std::to_string(marks.thinned_edges)}}};
}

}  // namespace

std::string regions_line(const RunSummary& run) {
  std::vector<std::string> parts;
  for (const auto* entry : by_own_energy(run.marks)) {
    const RegionFigures& own = entry->second.own;
    parts.push_back(own.energy.available()
                        ? fmt::format("{} {} ({})", entry->first, joules_phrase(own.energy),
                                      part_phrase(own.energy, run.energy))
                        : fmt::format("{} {}", entry->first, format_seconds(own.duration_s)));
  }
  if (parts.empty() || !run.energy.available()) return first_few(std::move(parts));
  return fmt::format("{}; unmarked {}", first_few(std::move(parts)),
                     part_phrase(run.marks.unmarked(run.energy), run.energy));
}

std::string counters_line(const RunSummary& run) {
  std::vector<std::string> parts;
  for (const auto& [name, counter] : run.marks.counters) {
    const std::optional<double> total = counter.total();
    parts.push_back(fmt::format("{} {}", name, amount_phrase(total.value_or(counter.last))));
    if (total && run.energy.joules > 0) {
      parts.back() += fmt::format(" ({} per J)", per_joule_phrase(run, *total));
    }
  }
  return first_few(std::move(parts));
}

std::vector<Table> mark_tables(const RunSummary& run, std::size_t most_rows) {
  return {region_table(run, most_rows), region_split_table(run, most_rows),
          timeline_table(run.marks), added_counter_table(run, most_rows),
          set_counter_table(run, most_rows)};
}

}  // namespace jobwatt
