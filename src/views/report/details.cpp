#include <algorithm>
#include <limits>
#include <map>
#include <span>

#include "base/text.hpp"
#include "base/units.hpp"
#include "views/report/mark_tables.hpp"
#include "views/report/phrases.hpp"
#include "views/report/profile_tables.hpp"
#include "views/report/report.hpp"

namespace jobwatt::views {
namespace {

/// A row for each item, up to `most`.
template <class Item>
Table tabulate(Table table, const std::vector<Item>& items, std::size_t most, auto&& row_of) {
  const std::size_t shown = std::min(items.size(), most);
  for (const Item& item : std::span(items).first(shown)) table.rows.push_back(row_of(item));
  table.omitted_rows = items.size() - shown;
  return table;
}

using Cells = std::vector<std::string>;

Table about_table(const analysis::RunSummary& run) {
  Table table{.title = "Run", .headings = {"", ""}};
  const auto add = [&](const char* label, const std::string& text) {
    if (!text.empty()) table.rows.push_back({label, text});
  };
  const recording::RunInfo& info = run.header.run;
  if (run.ids.size() == 1 || run.parts.empty()) add("id", join(run.ids, ", "));
  if (run.ids.size() == 1) add("command", shell_words(info.command));
  add("tags", tags_phrase(run.tags));
  if (run.started) add("started", format_utc(*run.started));
  if (run.ids.size() == 1) add("job", info.job_id);
  if (run.nodes.empty()) return table;
  const analysis::NodeSummary& first = run.nodes.front();
  const recording::NodeInfo& node = first.header.node;
  // An imported run may know none of it.
  Cells facts{node.cpu_model, node.cpus > 0 ? count_of(node.cpus, "CPU") : "",
              node.memory_bytes > 0 ? format_bytes(static_cast<double>(node.memory_bytes)) : "",
              node.kernel};
  std::erase(facts, "");
  add(run.nodes.size() > 1 ? "first node" : "node", join(facts, ", "));
  std::map<std::string, int> gpus;
  for (const analysis::DeviceSummary& device : first.devices)
    gpus[device.device.model] += device.claimed ? 1 : 0;
  for (const auto& [model, count] : gpus) {
    if (count > 0) add("GPUs", std::to_string(count) + (model.empty() ? "" : " x " + model));
  }
  return table;
}

/// A row for each step or array task, with the tags that tell it from the others.
Table part_table(const analysis::RunSummary& run, std::size_t most) {
  return tabulate(
      {"Runs", {"run", "name", "state", ">nodes", ">time", ">job's share", "basis", "tags"}},
      run.parts, most, [&](const auto& held) {
        const analysis::RunSummary& part = *held;
        Tags own = part.tags;
        std::erase_if(own, [&](const auto& tag) { return run.tags.contains(tag.first); });
        return Cells{part.id(),
                     part.header.run.name,
                     state_phrase(part),
                     std::to_string(part.nodes.size()),
                     format_seconds(part.duration_s),
                     joules_phrase(part.share),
                     power_basis(part.share),
                     tags_phrase(own)};
      });
}

std::string role_phrase(const analysis::DeviceSummary& summary) {
  const recording::Device& device = summary.device;
  if (summary.counted) return "counted";
  if (!summary.energy.available()) return "";
  if (device.kind == recording::DeviceKind::gpu && !summary.claimed) return "not the job's";
  if (device.kind == recording::DeviceKind::platform || device.kind == recording::DeviceKind::other)
    return "shown apart";
  return device.within.empty() ? "in another meter" : "inside " + device.within;
}

Table device_table(const analysis::RunSummary& run, std::size_t most) {
  if (run.nodes.size() != 1) return {};
  const analysis::NodeSummary& node = run.nodes.front();
  return tabulate({is_shared(run) ? "Devices (with others)" : "Devices",
                   {"device", "source", ">energy", ">mean power", "basis", "in the total"}},
                  node.devices, most, [&](const analysis::DeviceSummary& device) {
                    return Cells{
                        device.device.name,           device.device.source,
                        joules_phrase(device.energy), watts_phrase(device.energy, node.duration_s),
                        basis_phrase(device.energy),  role_phrase(device)};
                  });
}

Table node_table(const analysis::RunSummary& run, std::size_t most) {
  if (run.nodes.size() < 2) return {};
  return tabulate(
      {"Nodes", {"node", "state", ">time", ">job's share", ">with others", ">its power", "basis"}},
      run.nodes, most, [](const analysis::NodeSummary& node) {
        return Cells{node.header.node.host,           std::string(to_string(node.state)),
                     format_seconds(node.duration_s), joules_phrase(node.share),
                     joules_phrase(node.energy),      watts_phrase(node.energy, node.duration_s),
                     basis_phrase(node.energy)};
      });
}

Table round_table(const analysis::RunSummary& run, std::size_t most) {
  if (run.rounds.size() < 2) return {};
  const bool shared = is_shared(run);
  Table table{"Rounds",
              {">round", ">time", shared ? ">job's share" : ">energy", ">mean power", "basis"}};
  if (shared) table.headings.emplace_back(">with others");
  return tabulate(table, run.rounds, most, [&](const analysis::RoundSummary& round) {
    Cells row{std::to_string(&round - run.rounds.data() + 1), format_seconds(round.duration_s),
              joules_phrase(round.share), watts_phrase(round.share, round.duration_s),
              basis_phrase(round.share)};
    if (shared) row.push_back(joules_phrase(round.energy));
    return row;
  });
}

Table rank_table(const analysis::RunSummary& run, std::size_t most) {
  std::vector<analysis::RankSummary> ranks = ranks_of(run);
  if (ranks.size() < 2) return {};
  // Those that failed are the ones that a reader looks for.
  if (ranks.size() > most)
    std::ranges::stable_partition(
        ranks, [](const analysis::RankSummary& rank) { return rank.signal || rank.exit_code > 0; });
  return tabulate(
      {"Ranks", {">rank", "node", "ending", ">CPU time", ">peak memory", ">read", ">wrote"}}, ranks,
      most, [](const analysis::RankSummary& rank) {
        Cells row{std::to_string(rank.rank), rank.node->header.node.host,
                  ending_phrase(rank.exit_code, rank.signal)};
        if (const auto& usage = rank.usage) {
          row.push_back(format_seconds(usage->cpu_s));
          for (const auto bytes : {usage->max_rss_bytes, usage->read_bytes, usage->written_bytes}) {
            row.push_back(format_bytes(static_cast<double>(bytes)));
          }
        }
        row.resize(7, no_figure);
        return row;
      });
}

/// Over all nodes: counters are added, and gauges averaged.
Table resource_table(const analysis::RunSummary& run, std::size_t most) {
  std::map<std::string_view, analysis::SeriesSummary> sums;
  for (const analysis::NodeSummary& node : run.nodes) {
    for (const analysis::SeriesSummary& series : node.series) {
      const auto [entry, is_new] = sums.try_emplace(series.name, series);
      if (!is_new) entry->second.add(series);
    }
  }
  std::vector<analysis::SeriesSummary> rows;
  rows.reserve(sums.size());
  for (const auto& [name, sum] : sums) rows.push_back(sum);
  return tabulate(
      {"Resources", {"series", ">total", ">mean", ">peak"}}, rows, most,
      [](const analysis::SeriesSummary& series) {
        if (series.is_counter)
          return Cells{series.name, quantity_phrase(series.value, series.unit), "", ""};
        return Cells{series.name, "", quantity_phrase(series.value / series.known_s, series.unit),
                     series.peak ? quantity_phrase(*series.peak, series.unit) : no_figure};
      });
}

/// A row for each line of each summary.
Table plugin_table(const analysis::RunSummary& run, bool all) {
  constexpr std::size_t most_lines = 10;
  Table table{"Plugins", {"plugin", "state", "output"}};
  for (const recording::PluginResult& result : run.plugins) {
    const std::string output = result.output.value_or(no_figure);
    const std::vector<std::string_view> lines = split(output, '\n');
    const std::size_t shown = all ? lines.size() : std::min(lines.size(), most_lines);
    for (std::size_t i = 0; i < shown; ++i) {
      table.rows.push_back({result.name, std::string(result.state()), std::string(lines[i])});
    }
    table.omitted_rows += lines.size() - shown;
  }
  return table;
}

}  // namespace

std::vector<Table> detail_tables(const analysis::RunSummary& run, bool all, std::size_t most_rows) {
  const std::size_t most = all ? std::numeric_limits<std::size_t>::max() : most_rows;
  std::vector<Table> tables{about_table(run),      device_table(run, most),
                            node_table(run, most), round_table(run, most),
                            rank_table(run, most), resource_table(run, most),
                            plugin_table(run, all)};
  for (const std::vector<Table>& more : {profile_tables(run, most), mark_tables(run, most)})
    tables.insert(tables.begin() + 1, more.begin(), more.end());
  tables.insert(tables.begin() + 1, part_table(run, most));
  std::erase_if(tables, [](const Table& table) { return table.rows.empty(); });
  return tables;
}

}  // namespace jobwatt::views
