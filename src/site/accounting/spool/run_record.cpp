#include "site/accounting/spool/run_record.hpp"

#include <algorithm>

#include "analysis/facility.hpp"
#include "views/advice/advice.hpp"

namespace jobwatt::site {
namespace {

/// Even a healthy sensor may miss this fraction of the time.
constexpr double tolerated_missing_part = 0.01;

Figures energy_figures(const analysis::Energy& share, const analysis::Facility& facility) {
  if (!share.available()) return {};
  return {.joules = share.joules,
          .estimated_joules = share.estimated_joules,
          .below_joules = share.below_joules,
          .above_joules = share.above_joules,
          .missing_s = share.missing_s,
          .facility_joules = facility.energy.joules,
          .facility_below_joules = facility.energy.below_joules,
          .facility_above_joules = facility.energy.above_joules,
          .co2e_g = facility.co2e_g,
          .cost = facility.cost,
          .covers = share.covers,
          .measured = share.measured,
          .estimated = share.estimated};
}

void note_factors(JobRecord& record, const Settings& factors) {
  record.currency = factors.currency;
  record.assumed_factors = !factors.is_chosen("price") || !factors.is_chosen("carbon-intensity");
}

Figures node_figures(const analysis::NodeSummary& node, const Settings& factors) {
  const analysis::Facility facility =
      facility_with(factors, node.share, node.duration_s * part_of_node(node));
  Figures figures = energy_figures(node.share, facility);
  figures.duration_s = figures.node_s = node.duration_s;
  const auto claimed = std::ranges::count(node.devices, true, &analysis::DeviceSummary::claimed);
  figures.gpu_s = node.header.node.allocated_gpus.value_or(claimed) * node.duration_s;
  if (node.usage) {
    figures.cpu_s = node.usage->cpu_s;
    figures.max_rss_bytes = node.usage->max_rss_bytes;
    figures.read_bytes = node.usage->read_bytes;
    figures.written_bytes = node.usage->written_bytes;
  }
  return figures;
}

std::optional<WallSpan> measured_time(const analysis::NodeSummary& node) {
  if (!node.anchor || node.measured.empty()) return std::nullopt;
  const auto wall = [&](Instant time) {
    return to_seconds(node.anchor->wall.time_since_epoch() + (time - node.anchor->time));
  };
  return WallSpan{wall(node.measured.front().begin), wall(node.measured.back().end)};
}

bool lacks_something(const analysis::RunSummary& run, const Figures& total) {
  // A user's run is interrupted with its job, but a site's job may have gone on unrecorded.
  const bool is_cut_short =
      run.header.run.scope == recording::scope::site && run.state != analysis::State::finished;
  return run.missing_nodes > 0 || is_cut_short ||
         total.missing_s > tolerated_missing_part * total.node_s.value_or(0) ||
         std::ranges::any_of(run.warnings, [](const analysis::Warning& warning) {
           return warning.code == "nodes-without-energy"_warning ||
                  warning.code == "gpus-missing"_warning ||
                  warning.code == "this-node-only"_warning ||
                  warning.code == "recording-unreadable"_warning;
         });
}

}  // namespace

JobRecord record_of_run(const analysis::RunSummary& run, const Settings& settings) {
  const Settings factors = facility_of(run, settings).factors;
  JobRecord record;
  note_factors(record, factors);
  double longest_s = 0;
  for (const analysis::NodeSummary& node : run.nodes) {
    const Figures figures = node_figures(node, factors);
    record.figures.add(figures);
    // A node that was rebooted comes twice.
    const auto time = measured_time(node);
    NodePart& part =
        record.nodes.try_emplace(node.header.node.host, time.value_or(WallSpan{})).first->second;
    part.figures.add(figures);
    if (time) part.time.extend(*time);
    if (part.first_execution == 0 && !node.executions.empty()) {
      part.first_execution =
          std::ranges::min_element(node.executions, {}, &analysis::ExecutionSummary::begin)->key;
    }
    if (NodeClaim claim = NodeClaim::of(node); !claim.slices.empty()) {
      part.claims.push_back(std::move(claim));
    }
    if (time && node.started()) {
      longest_s = std::max(longest_s, time->end - to_seconds(node.started()->time_since_epoch()));
    }
  }
  if (run.started && !run.nodes.empty()) {
    const double start = to_seconds(run.started->time_since_epoch());
    record.time = {start, start + std::max(longest_s, run.duration_s)};
    record.figures.duration_s = run.duration_s;
  }
  record.node_count = static_cast<int>(record.nodes.size());
  record.incomplete = lacks_something(run, record.figures);
  if (run.energy.available()) record.hardware_joules = run.energy.joules;
  record.tags = run.tags;
  const std::vector<views::advice::Finding> advice = views::advice::advise(run);
  set_advice(record, advice.empty() ? "" : advice.front().code,
             advice.empty() ? 0 : advice.front().at_stake.joules);
  return record;
}

void set_advice(JobRecord& record, std::string code, double at_stake_joules) {
  if (!record.figures.joules) return;
  record.advice = std::move(code);
  const double joules = *record.figures.joules;
  const double part = joules > 0 ? std::min(at_stake_joules / joules, 1.0) : 0;
  record.figures.at_stake_joules = part * joules;
  for (auto& [host, node] : record.nodes) {
    if (node.figures.joules) node.figures.at_stake_joules = part * *node.figures.joules;
  }
}

std::vector<analysis::DrawnEnergy> drawn_evenly(const std::optional<WallSpan>& time) {
  if (!time) return {};
  const auto wall = [](double unix_s) {
    return WallTime(from_seconds(std::clamp(unix_s, 0.0, 4e9)));
  };
  return {{wall(time->start), wall(time->end), 1}};
}

void set_energy(JobRecord& record, const analysis::Energy& share, const Settings& settings) {
  Settings factors = settings;
  analysis::choose_carbon_intensity(factors, [&] { return drawn_evenly(record.time); });
  note_factors(record, factors);
  record.figures.take_energy_of(
      energy_figures(share, facility_with(factors, share, record.figures.node_s.value_or(0))));
}

}  // namespace jobwatt::site
