#include "views/top/sheet.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/files.hpp"
#include "base/units.hpp"
#include "views/live/view_text.hpp"
#include "views/report/phrases.hpp"
#include "views/report/warning_help.hpp"

namespace jobwatt::views::top {
namespace {

using live::Measure;

Cell number_cell(std::optional<double> number, std::string (*format)(double)) {
  return {number ? format(*number) : no_figure, number};
}

Cell count_cell(std::uint64_t count) { return {std::to_string(count), static_cast<double>(count)}; }

Cell amount_cell(std::optional<double> amount, std::string_view per = "") {
  return {amount ? format_si(*amount, "") + std::string(per) : no_figure, amount};
}

Cell power_cell(std::optional<double> watts, const analysis::Energy& energy) {
  return {power_phrase(watts, energy), watts};
}

Cell energy_cell(const analysis::Energy& energy) {
  return {joules_phrase(energy), energy.known_joules()};
}

/// A counter that is set has no rate.
Trend counter_trend(const live::CounterView& counter, const std::vector<live::Key>& keys,
                    const Place& place) {
  const auto key = std::ranges::find(keys, counter.key, &live::Key::key);
  const bool has_rate = key != keys.end() && std::ranges::count(key->views, Measure::rate) > 0;
  return {counter.key, has_rate ? Measure::rate : Measure::value, place.host, place.rank};
}

/// The processes of an only rank are the job's, and have no series of their own.
Trend cpu_trend(const live::RunView& run) {
  return {fmt::format("series/process/{}/cpu-time", run.rank_count == 1 ? "job" : "rank"),
          Measure::rate};
}

Sheet nodes_sheet(const Place& place, const live::RunView& run, live::RunSource& source) {
  Sheet sheet{{"Node", ">Power", ">Energy", "State", ">Time", ">Ranks"},
              "Power",
              "No node has reported yet."};
  if (run.is_shared) {
    sheet.headings = {"Node",  ">Job's power", ">Job's share", ">With others",
                      "State", ">Time",        ">Ranks"};
  }
  for (const live::NodeView& node : source.nodes()) {
    std::vector<Cell> cells{{node.host},
                            power_cell(node.watts, node.energy),
                            energy_cell(node.energy),
                            {state_text(node)},
                            number_cell(node.duration_s, format_seconds),
                            count_cell(node.ranks.size())};
    if (run.is_shared) {
      const auto& [share, watts] = node.job_share;
      cells[1] = power_cell(watts, share);
      cells.insert(cells.begin() + 2, energy_cell(share));
    }
    sheet.rows.push_back(
        {.id = node.host,
         .cells = std::move(cells),
         .trend = power_trend(run, node.host),
         .inside = Place{.host = node.host, .tab = Tab::ranks, .counter = place.counter},
         .has_problem =
             node.state == live::Activity::silent || node.state == live::Activity::interrupted});
  }
  return sheet;
}

Sheet ranks_sheet(const Place& place, const live::RunView& run, live::RunSource& source) {
  auto chosen = std::ranges::find(run.counters, place.counter, &live::CounterView::name);
  if (chosen == run.counters.end()) chosen = run.counters.begin();
  const bool counts = chosen != run.counters.end();
  Sheet sheet{{"Rank", ">CPUs", ">Memory", "Node"},
              counts ? chosen->name : "CPUs",
              "No rank has begun yet."};
  if (counts) sheet.headings.insert(sheet.headings.begin() + 1, {">Rate", ">Value"});
  Trend trend = counts ? counter_trend(*chosen, source.keys(), {}) : cpu_trend(run);

  for (const live::RankView& rank : source.ranks(place.host)) {
    trend.host = rank.host;
    if (run.rank_count > 1) trend.rank = rank.rank;
    SheetRow row{.id = fmt::format("{} {}", rank.rank, rank.host),
                 .cells = {{std::to_string(rank.rank)},
                           number_cell(rank.busy_cpus,
                                       [](double cpus) { return fmt::format("{:.2f}", cpus); }),
                           number_cell(rank.memory_bytes, format_bytes),
                           {rank.host}},
                 .trend = trend,
                 .inside = Place{rank.host, rank.rank, Tab::threads, place.counter}};
    if (counts) {
      const auto own = std::ranges::find(rank.counters, chosen->name, &live::CounterView::name);
      const live::CounterView counter = own == rank.counters.end() ? live::CounterView{} : *own;
      row.cells.insert(row.cells.begin() + 1,
                       {amount_cell(counter.per_second, "/s"), amount_cell(counter.value)});
    }
    sheet.rows.push_back(std::move(row));
  }
  return sheet;
}

Sheet threads_sheet(const Place& place, live::RunSource& source) {
  Sheet sheet{{"Thread", "Counter", ">Rate", ">Value"},
              "Trend",
              "No thread of this rank has counted anything."};
  const std::vector<live::Key> keys = source.keys();
  for (const live::ThreadView& thread : source.rank(*place.rank).threads) {
    for (const live::CounterView& counter : thread.counters) {
      Trend trend = counter_trend(counter, keys, place);
      trend.thread = thread.thread;
      sheet.rows.push_back({.id = fmt::format("{} {}", thread.thread, counter.name),
                            .cells = {{std::to_string(thread.thread)},
                                      {counter.name},
                                      amount_cell(counter.per_second, "/s"),
                                      amount_cell(counter.value)},
                            .trend = trend});
    }
  }
  return sheet;
}

Sheet devices_sheet(const Place& place, const std::vector<live::DeviceView>& devices) {
  Sheet sheet{{"Device", ">Power", ">Energy", "Counted", "Kind", "Source"},
              "Power",
              R"(No meter has been read; see "jobwatt sensors".)"};
  for (const live::DeviceView& device : devices) {
    sheet.rows.push_back({.id = device.source + '/' + device.name,
                          .cells = {{device.name},
                                    power_cell(device.watts, device.energy),
                                    energy_cell(device.energy),
                                    {device.counted ? "yes" : "no"},
                                    {device.kind},
                                    {device.source}},
                          .trend = Trend{.key = device.key, .host = place.host}});
  }
  return sheet;
}

Sheet regions_sheet(const std::vector<live::RegionView>& regions) {
  Sheet sheet{{"Region", ">Own energy", ">Own time", ">Calls", ">Threads"},
              "Threads",
              "The job has marked no region."};
  for (const live::RegionView& region : regions) {
    sheet.rows.push_back(
        {.id = region.name,
         .cells = {{region.name},
                   energy_cell(region.job_share.energy),
                   number_cell(region.duration_s, format_seconds),
                   count_cell(region.calls),
                   number_cell(region.threads,
                               [](double threads) { return fmt::format("{:.1f}", threads); })},
         .trend = Trend{region.key, Measure::rate}});
  }
  return sheet;
}

Sheet counters_sheet(const Place& place, const std::vector<live::CounterView>& counters,
                     live::RunSource& source) {
  Sheet sheet{{"Counter", ">Rate", ">Value"}, "Trend", "The job has counted nothing here."};
  if (!place.rank) sheet.headings.emplace_back(">Per joule");
  const std::vector<live::Key> keys = source.keys();
  for (const live::CounterView& counter : counters) {
    SheetRow& row = sheet.rows.emplace_back(SheetRow{
        .id = counter.name,
        .cells = {{counter.name},
                  amount_cell(counter.per_second, "/s"),
                  amount_cell(counter.value)},
        .trend = counter_trend(counter, keys, place),
        .inside =
            Place{place.host, place.rank, place.rank ? Tab::threads : Tab::ranks, counter.name}});
    if (!place.rank)
      row.cells.push_back(
          {counter.per_joule ? counter.per_joule_text + "/J" : no_figure, counter.per_joule});
  }
  return sheet;
}

Sheet warnings_sheet(const std::vector<analysis::Warning>& warnings) {
  Sheet sheet{{"Node", "Warning"}, "", "There is no warning."};
  for (const analysis::Warning& warning : warnings) {
    sheet.rows.push_back({.id = warning.host + warning.message,
                          .cells = {{warning.host.empty() ? no_figure : warning.host},
                                    {explain_warning(warning.code, warning.message)}}});
  }
  return sheet;
}

}  // namespace

std::string_view title_of(Tab tab) {
  constexpr std::array titles{"Nodes",   "Ranks",    "Threads", "Devices",
                              "Regions", "Counters", "Warnings"};
  return titles.at(static_cast<std::size_t>(tab));
}

std::vector<Tab> Place::tabs() const {
  using enum Tab;
  if (rank) return {threads, counters};
  if (!host.empty()) return {ranks, devices, counters};
  return {nodes, ranks, devices, regions, counters, warnings};
}

void Sheet::sort_by(std::size_t column, bool reversed) {
  if (column >= headings.size()) return;
  std::ranges::stable_sort(rows, [&](const SheetRow& left, const SheetRow& right) {
    const Cell& one = left.cells[column];
    const Cell& other = right.cells[column];
    if (!is_numeric(column)) {
      return reversed ? naturally_before(other.text, one.text)
                      : naturally_before(one.text, other.text);
    }
    if (!one.number || !other.number) return one.number.has_value() && !other.number;
    return reversed ? *one.number < *other.number : *one.number > *other.number;
  });
}

Sheet sheet_at(const Place& place, const live::RunView& run, live::RunSource& source) {
  switch (place.tab) {
    case Tab::nodes:
      return nodes_sheet(place, run, source);
    case Tab::ranks:
      return ranks_sheet(place, run, source);
    case Tab::threads:
      return threads_sheet(place, source);
    case Tab::devices:
      return devices_sheet(place,
                           place.host.empty() ? run.devices : source.node(place.host).devices);
    case Tab::regions:
      return regions_sheet(run.regions);
    case Tab::counters:
      if (place.rank) return counters_sheet(place, source.rank(*place.rank).counters, source);
      return counters_sheet(
          place, place.host.empty() ? run.counters : source.node(place.host).counters, source);
    default:
      return warnings_sheet(run.warnings);
  }
}

Trend power_trend(const live::RunView& run, const std::string& host) {
  return {.key = std::string(run.is_shared ? live::share_key : live::power_key), .host = host};
}

}  // namespace jobwatt::views::top
