#include "views/report/mark_tables.hpp"

#include <fmt/format.h>

#include "base/host_list.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "views/report/phrases.hpp"

namespace jobwatt::views {
namespace {

Table cut_short(Table table, std::size_t most_rows) {
  if (table.rows.size() <= most_rows) return table;
  table.omitted_rows = table.rows.size() - most_rows;
  table.rows.resize(most_rows);
  return table;
}

std::string part_phrase(const analysis::Energy& part, const analysis::Energy& whole) {
  if (whole.joules <= 0 || whole.is_unresolved()) return no_figure;
  return percent_phrase(part.joules / whole.joules);
}

std::string attribution_phrase(const analysis::RegionSummary& region) {
  const analysis::Energy& own = region.own.share;
  if (!own.available()) return "";
  std::string text(to_string(region.attribution()));
  if (region.attribution() == analysis::Attribution::fit && !own.estimated && own.has_range() &&
      !own.is_unresolved()) {
    text += " ± " + percent_phrase(own.above_joules / own.joules);
  }
  if (region.idle.available())
    text += fmt::format(", {} idle", part_phrase(region.idle, region.own.energy));
  return text;
}

Table region_table(const analysis::RunSummary& run, std::size_t most_rows) {
  const bool shared = is_shared(run);
  Table table{"Regions (time is summed over threads)",
              {"region", ">calls", ">time", ">energy", ">own time", ">own energy", ">part",
               ">own power", "attribution"}};
  if (shared) table.headings.emplace_back(">own with others");
  for (const auto* entry : by_own_energy(run.marks)) {
    const auto& [name, region] = *entry;
    table.rows.push_back(
        {name, std::to_string(region.calls), format_seconds(region.inclusive.duration_s),
         joules_phrase(region.inclusive.share), format_seconds(region.own.duration_s),
         joules_phrase(region.own.share), part_phrase(region.own.share, run.share),
         watts_phrase(region.own.share, region.own.duration_s), attribution_phrase(region)});
    if (shared) table.rows.back().push_back(joules_phrase(region.own.energy));
  }
  table = cut_short(std::move(table), most_rows);
  if (table.rows.empty() || !run.share.available()) return table;
  const analysis::Energy unmarked = run.marks.unmarked_share(run.share);
  table.rows.push_back({"(unmarked)", "", "", "", "", joules_phrase(unmarked),
                        part_phrase(unmarked, run.share), "", ""});
  if (shared) table.rows.back().push_back(joules_phrase(run.marks.unmarked(run.energy)));
  table.title = fmt::format("Regions ({}{}; time is summed over threads)",
                            shared ? "the job's share, " : "", basis_phrase(run.share));
  return table;
}

Table region_split_table(const analysis::RunSummary& run, std::size_t most_rows) {
  std::vector<analysis::Energy analysis::Split::*> parts;
  Table table{
      fmt::format("Regions' own energy by device{}", is_shared(run) ? " (with others)" : ""),
      {"region"}};
  for (const auto& [heading, part] :
       {std::pair(">cpu", &analysis::Split::cpu), std::pair(">dram", &analysis::Split::dram),
        std::pair(">gpu", &analysis::Split::gpu), std::pair(">other", &analysis::Split::other)}) {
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

Table added_counter_table(const analysis::RunSummary& run, std::size_t most_rows) {
  Table table{"Counters", {"counter", ">total", ">per second", ">per joule"}};
  for (const auto& [name, counter] : run.marks.counters) {
    const std::optional<double> total = counter.total();
    if (!total) continue;
    const std::optional<std::int64_t> exact = counter.exact_total();
    table.rows.push_back({name, exact ? std::to_string(*exact) : amount_phrase(*total),
                          run.duration_s > 0 ? amount_phrase(*total / run.duration_s) : no_figure,
                          per_joule_phrase(*total, run.share, run.duration_s)});
  }
  return cut_short(std::move(table), most_rows);
}

Table set_counter_table(const analysis::RunSummary& run, std::size_t most_rows) {
  Table table{"Counters that are set", {"counter", ">last", ">mean", ">maximum"}};
  for (const auto& [name, counter] : run.marks.counters) {
    if (counter.sets == 0) continue;
    table.rows.push_back({name, amount_phrase(counter.last), amount_phrase(counter.mean()),
                          amount_phrase(counter.maximum)});
  }
  return cut_short(std::move(table), most_rows);
}

Table timeline_table(const analysis::MarkSummary& marks) {
  if (marks.thinned_edges == 0) return {};
  return {"Timeline of regions (calls, times and energies are complete)",
          {">begins and ends", ">left out"},
          {{std::to_string(marks.edges), std::to_string(marks.thinned_edges)}}};
}

}  // namespace

std::string regions_line(const analysis::RunSummary& run, std::size_t most_named) {
  std::vector<std::string> parts;
  for (const auto* entry : by_own_energy(run.marks)) {
    const analysis::RegionFigures& own = entry->second.own;
    const std::string part = part_phrase(own.share, run.share);
    parts.push_back(fmt::format(
        "{} {}{}", entry->first,
        own.share.available() ? joules_phrase(own.share) : format_seconds(own.duration_s),
        part == no_figure ? "" : " (" + part + ")"));
  }
  const std::string unmarked = part_phrase(run.marks.unmarked_share(run.share), run.share);
  if (parts.empty() || unmarked == no_figure) return name_a_few(parts, most_named);
  return fmt::format("{}; unmarked {}", name_a_few(parts, most_named), unmarked);
}

std::string counters_line(const analysis::RunSummary& run, std::size_t most_named) {
  std::vector<std::string> parts;
  for (const auto& [name, counter] : run.marks.counters) {
    const std::optional<double> total = counter.total();
    parts.push_back(fmt::format("{} {}", name, amount_phrase(total.value_or(counter.last))));
    if (total && run.per_joule(*total)) {
      parts.back() +=
          fmt::format(" ({} per J)", per_joule_phrase(*total, run.share, run.duration_s));
    }
  }
  return name_a_few(parts, most_named);
}

std::vector<Table> mark_tables(const analysis::RunSummary& run, std::size_t most_rows) {
  return {region_table(run, most_rows), region_split_table(run, most_rows),
          timeline_table(run.marks), added_counter_table(run, most_rows),
          set_counter_table(run, most_rows)};
}

}  // namespace jobwatt::views
