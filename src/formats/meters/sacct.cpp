#include "formats/meters/sacct.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/host_list.hpp"
#include "base/slurm.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "formats/meters/added_meter.hpp"
#include "recording/slurm_energy.hpp"

namespace jobwatt::formats::meters {
namespace {

/// Slurm has whole seconds, and a step takes a moment to start and to end.
constexpr Nanos step_slack = 2s;

/// A job or one of its steps. Their energies overlap, and are never added.
struct SacctRow {
  std::string id;
  WallTime begin;
  WallTime end;
  std::optional<double> joules;
  std::vector<std::string> hosts;
};

std::vector<SacctRow> ended_rows(const recording::RunInfo& run) {
  std::vector<SacctRow> rows;
  for (const auto& cells :
       ask_slurm({"sacct", "--duplicates", "--jobs=" + run.job_id},
                 {"JobID", "Start", "End", "ConsumedEnergyRaw", "NodeList", "Cluster"})) {
    const auto begin = parse_integer<std::uint32_t>(cells[1]);
    const auto end = parse_integer<std::uint32_t>(cells[2]);
    if (!begin || !end || (!run.cluster.empty() && cells[5] != run.cluster)) continue;
    rows.push_back({cells[0], WallTime(*begin * 1s), WallTime(*end * 1s), slurm_joules(cells[3]),
                    expand_host_list(cells[4])});
  }
  return rows;
}

/// Steps of one job can run side by side on different nodes. Slurm's names need not be the hosts'.
void keep_rows_of_nodes(std::vector<SacctRow>& rows, const analysis::RunSummary& run) {
  const auto has_other_nodes = [&](const SacctRow& row) {
    return !std::ranges::all_of(
        row.hosts, [&](const std::string& host) { return node_named(run, host).has_value(); });
  };
  if (!std::ranges::all_of(rows, has_other_nodes)) {
    std::erase_if(rows, has_other_nodes);
  } else if (std::ranges::any_of(
                 rows, [&](const SacctRow& row) { return row.hosts != rows.front().hosts; })) {
    throw Error(fmt::format("sacct names no node {}, so it is unclear which step was the run's",
                            run.nodes.front().header.node.host));
  }
}

}  // namespace

void add_energy_from_sacct(const analysis::RunSummary& run) {
  const std::string& job = run.header.run.job_id;
  if (!parse_integer(job)) throw Error(fmt::format("run {} was in no job of Slurm", run.id()));
  const std::string plugin = SlurmConf::find(Environment::current()).energy_plugin();
  if (!recording::slurm_device(plugin)) {
    throw Error(
        plugin.empty()
            ? "slurm.conf has no AcctGatherEnergyType, so Slurm measures no energy here"
            : fmt::format("it is unknown what Slurm's plugin {} covers", printable(plugin)));
  }
  WallTime begin = WallTime::max();
  WallTime end = WallTime::min();
  for (const analysis::NodeSummary& node : run.nodes) {
    begin = std::min(begin, *node.started());
    end = std::max(end, *node.ended());
  }
  if (end - begin < recording::shortest_slurm_run)
    throw Error(fmt::format("run {} took under 10 s, which Slurm cannot resolve", run.id()));
  std::vector<SacctRow> rows = ended_rows(run.header.run);
  std::erase_if(rows, [&](const SacctRow& row) {
    return row.hosts.size() != run.nodes.size() || row.begin > begin + step_slack ||
           row.end < end - step_slack;
  });
  keep_rows_of_nodes(rows, run);
  if (rows.empty()) {
    throw Error(
        fmt::format("sacct has no ended step of job {} that held the run's {} from {} to {}", job,
                    count_of(run.nodes.size(), "node"), format_utc(begin), format_utc(end)));
  }
  std::erase_if(rows, [](const SacctRow& row) { return !(row.joules > 0); });
  if (rows.empty()) throw Error("sacct has no energy for job " + job);
  const SacctRow row =
      std::ranges::min(rows, {}, [](const SacctRow& each) { return each.end - each.begin; });
  if (row.end - row.begin > (end - begin) * 11 / 10 + 2 * step_slack) {
    throw Error(fmt::format(
        "sacct has only the energy of {}, which took {}, and the run's {} cannot be told from that",
        row.id, format_seconds(to_seconds(row.end - row.begin)),
        format_seconds(to_seconds(end - begin))));
  }
  // Slurm rounds its times down. Where they can be the run's own, all the energy is the run's.
  const WallTime first = row.begin < begin - 1250ms ? row.begin + 500ms : begin;
  const WallTime last = row.end > end + 250ms ? row.end + 500ms : end;
  recording::write_slurm_energy(run.folders.front(), "sacct",
                                {plugin, job, row.hosts, {{first, 0}, {last, *row.joules}}});
}

}  // namespace jobwatt::formats::meters
