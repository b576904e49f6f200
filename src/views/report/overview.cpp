#include "views/report/overview.hpp"

#include <map>
#include <set>

#include <fmt/format.h>

#include "analysis/codecarbon_runs.hpp"
#include "analysis/timeline.hpp"
#include "base/host_list.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "views/report/assumptions.hpp"
#include "views/report/mark_tables.hpp"
#include "views/report/part_of_job.hpp"
#include "views/report/phrases.hpp"
#include "views/report/profile_tables.hpp"
#include "views/report/warning_help.hpp"

namespace jobwatt::views {
namespace {

/// Runs from different boots of a host, or imported ones that name no host, each have a node.
bool is_on_several_hosts(const analysis::RunSummary& run) {
  if (run.ids.size() < 2) return run.nodes.size() > 1;
  return std::ranges::any_of(run.nodes, [&](const analysis::NodeSummary& node) {
    return node.header.node.host != run.nodes.front().header.node.host;
  });
}

std::string peak_phrase(const analysis::RunSummary& run) {
  if (!run.peak_node_watts) return "";
  return fmt::format("{}{} peak{}", estimate_mark(run.energy), format_si(*run.peak_node_watts, "W"),
                     is_on_several_hosts(run) ? " on one node" : "");
}

std::string power_line(const analysis::RunSummary& run) {
  std::string hardware = mean_power_phrase(run.energy, run.duration_s) + " mean";
  if (run.peak_node_watts) hardware += ", " + peak_phrase(run);
  if (!is_shared(run)) return hardware;
  return fmt::format("{} mean; with others {}", mean_power_phrase(run.share, run.duration_s),
                     hardware);
}

/// For a line that only the hardware's meters can give.
std::string of_hardware(const analysis::RunSummary& run, const std::string& line) {
  return is_shared(run) && !line.empty() ? "with others: " + line : line;
}

std::string split_line(const analysis::RunSummary& run) {
  std::vector<std::string> parts;
  const auto add = [&](std::string name, const analysis::Energy& energy) {
    if (!energy.available()) return;
    if (name == "cpu" && (energy.covers & analysis::covers_dram) != 0) name = "cpu + dram";
    if (name == "gpu" && (energy.covers & analysis::covers_cpu) != 0) name = "apu";
    parts.push_back(fmt::format("{} {} ({})", name, joules_phrase(energy),
                                percent_phrase(energy.joules / run.energy.joules)));
  };
  add("cpu", run.split.cpu);
  add("dram", run.split.dram);
  add("gpu", run.split.gpu);
  add("other", run.split.other);
  return parts.size() > 1 ? join(parts, ", ") : "";
}

std::string slurm_line(const analysis::RunSummary& run) {
  if (!run.slurm) return "";
  const auto& [plugin, energy, is_counted] = *run.slurm;
  if (is_counted) return fmt::format("the energy is from Slurm's {} plugin", plugin);
  return fmt::format("{}, from Slurm's {} plugin{}", energy_phrase(energy), plugin,
                     is_shared(run) ? ", with others" : "");
}

std::string rounds_line(const analysis::RunSummary& run) {
  const auto phrase = [](const analysis::Spread& spread, std::string_view unit,
                         std::string_view mark) {
    return fmt::format("{}{} ± {} (sd {})", mark, format_si(spread.mean, unit),
                       format_si(spread.half_width, unit), format_si(spread.deviation, unit));
  };
  const auto [time, energy] = spreads_of(run.rounds);
  if (!time) return "";
  return fmt::format("{}{}, mean of {} with its 95% interval",
                     energy && !run.share.is_unresolved()
                         ? phrase(*energy, "J", estimate_mark(run.share)) + " in "
                         : "",
                     phrase(*time, "s", ""), run.rounds.size());
}

/// CO2e and cost, if there are any.
std::vector<KeyFigure> footprint_figures(const analysis::RunSummary& run,
                                         const analysis::Facility& facility) {
  if (!facility.co2e_g || !facility.cost || facility.energy.joules == 0 ||
      facility.energy.is_unresolved())
    return {};
  const Settings& factors = facility.factors;
  const auto assumed = [&](std::string_view name) {
    return factors.is_chosen(name) ? "" : "an assumed ";
  };
  const std::string mark = estimate_mark(run.share);
  return {{"CO2e", mark + format_si(*facility.co2e_g, "g"),
           fmt::format("at {}{:.4g} g/kWh", assumed("carbon-intensity"), factors.carbon_intensity)},
          {"Cost", mark + cost_phrase(*facility.cost, factors.currency),
           fmt::format("at {}{}/kWh", assumed("price"), factors.price)}};
}

std::string facility_line(const analysis::RunSummary& run, const analysis::Facility& facility) {
  const std::vector<KeyFigure> figures = footprint_figures(run, facility);
  if (figures.empty()) return "";
  return fmt::format("{}{} CO2e {}, {} {}", lower_bound_mark(run.share, run.duration_s),
                     figures[0].value, figures[0].note, figures[1].value, figures[1].note);
}

std::string overhead_line(const analysis::RunSummary& run, const analysis::Facility& facility) {
  if (facility.energy.joules <= run.share.joules) return "";
  const Settings& factors = facility.factors;
  return fmt::format("{} with {}PUE {}{}", joules_phrase(facility.energy),
                     factors.is_chosen("pue") ? "" : "an assumed ", factors.pue,
                     factors.overhead_watts > 0
                         ? fmt::format(" and {} W of overhead a node", factors.overhead_watts)
                         : "");
}

std::string usage_line(const analysis::RunSummary& run) {
  if (!run.usage) return "";
  const recording::Usage& usage = *run.usage;
  const std::string cpus =
      run.duration_s > 0 ? fmt::format(" ({:.1f} CPUs)", usage.cpu_s / run.duration_s) : "";
  return fmt::format("CPU {}{}, peak memory {}{}, read {}, wrote {}", format_seconds(usage.cpu_s),
                     cpus, format_bytes(static_cast<double>(usage.max_rss_bytes)),
                     is_on_several_hosts(run) ? " a node" : "",
                     format_bytes(static_cast<double>(usage.read_bytes)),
                     format_bytes(static_cast<double>(usage.written_bytes)));
}

std::string balance_line(const analysis::RunSummary& run, std::size_t most_named) {
  if (!run.imbalance) return "";
  const std::vector<std::string>& outliers = run.imbalance->outliers;
  return fmt::format(
      "the highest node is {} above the mean; {}", percent_phrase(run.imbalance->above_mean),
      outliers.empty() ? "no outliers" : "outliers: " + name_a_few(outliers, 2 * most_named));
}

std::string control_line(const analysis::RunSummary& run, std::size_t most_named) {
  std::vector<std::string> phrases;
  for (const analysis::TimedCommand& command : commands_of(run)) {
    phrases.push_back(
        fmt::format("{} at {}", command.text, format_seconds(to_seconds(command.time))));
  }
  return name_a_few(phrases, most_named);
}

struct GroupedWarnings {
  std::vector<WarningGroup> groups;
  /// The last group of each kind, after which the kind is explained once.
  std::map<std::string_view, std::size_t> last_of_code;
};

GroupedWarnings group_warnings(const std::vector<analysis::Warning>& warnings, bool names_hosts,
                               bool all) {
  constexpr std::size_t most_of_a_kind = 3;
  struct Kind {
    const analysis::Warning* first = nullptr;
    std::size_t shown = 0;
  };
  std::map<std::string_view, Kind> kinds;
  GroupedWarnings grouped;
  auto& [groups, last_of_code] = grouped;
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (const analysis::Warning& warning : warnings) {
    if (!seen.emplace(warning.host, warning.message).second) continue;
    Kind& kind = kinds.try_emplace(warning.code, Kind{&warning}).first->second;
    std::string text =
        (names_hosts && !warning.host.empty() ? warning.host + ": " : "") + warning.message;
    if (!all && (kind.shown == most_of_a_kind || warning.host != kind.first->host)) {
      groups[last_of_code[warning.code]].more.push_back(std::move(text));
      continue;
    }
    ++kind.shown;
    last_of_code[warning.code] = groups.size();
    groups.push_back({std::move(text)});
  }
  return grouped;
}

}  // namespace

std::string headline(const analysis::RunSummary& run) {
  std::string text = run.ids.size() > 1 ? count_of(run.ids.size(), "run") : run.header.run.name;
  if (text.empty()) text = run.id();
  const std::string time = format_seconds(run.duration_s);
  if (run.state == analysis::State::running) {
    text += " running for " + time;
  } else if (run.state == analysis::State::interrupted) {
    text += " interrupted after " + time;
  } else if (is_part_of_job(run)) {
    text += " measured for " + time;
  } else if (run.exit_code.value_or(0) == 0 && !run.signal) {
    text += " finished in " + time;
  } else {
    text += fmt::format(" ended with {} after {}", ending_phrase(run.exit_code, run.signal), time);
  }
  if (run.missing_nodes > 0) {
    return fmt::format("{} on {} of {} nodes", text, run.nodes.size(),
                       run.nodes.size() + run.missing_nodes);
  }
  if (run.nodes.empty()) return text + ", before anything was recorded";
  return text + " on " +
         (is_on_several_hosts(run) ? count_of(run.nodes.size(), "node")
                                   : run.nodes.front().header.node.host);
}

Table overview(const analysis::RunSummary& run, const analysis::Facility& facility,
               std::size_t most_named) {
  Table table{.headings = {"", ""}};
  const auto add = [&](const char* label, std::string line) {
    if (!line.empty()) table.rows.push_back({label, std::move(line)});
  };
  if (run.share.is_unresolved()) {
    add("job's share", fmt::format("too small to resolve ({}): the job used next to no CPU time, "
                                   "beside other work",
                                   joules_phrase(run.share)));
  } else if (is_shared(run)) {
    add("job's share",
        fmt::format("{}; {} of the total, attributed by {}", energy_phrase(run.share),
                    percent_phrase(run.share.joules / run.energy.joules),
                    rule_phrase(run.share_rule)));
  }
  add(is_shared(run) ? "with others" : "energy",
      energy_phrase(is_shared(run) ? run.energy : run.share));
  if (run.energy.available()) add("power", power_line(run));
  if (has_own_estimate(run)) add("estimate", "from CPU load and " + estimate_phrase(run));
  if (has_codecarbon_estimate(run))
    add("estimate", "CodeCarbon's, whose file does not say if it read a CPU sensor");
  add("Slurm", slurm_line(run));
  add("devices", of_hardware(run, split_line(run)));
  std::ranges::move(profile_lines(run, most_named), std::back_inserter(table.rows));
  add("regions", regions_line(run, most_named));
  add("counters", counters_line(run, most_named));
  add("steered", control_line(run, most_named));
  add("each round", rounds_line(run));
  if (is_on_several_hosts(run)) add("balance", of_hardware(run, balance_line(run, most_named)));
  add("facility", overhead_line(run, facility));
  add("footprint", facility_line(run, facility));
  if (!footprint_figures(run, facility).empty()) add("carbon", carbon_line(facility));
  add("resources", usage_line(run));
  return table;
}

std::vector<KeyFigure> key_figures(const analysis::RunSummary& run,
                                   const analysis::Facility& facility) {
  std::vector<KeyFigure> figures;
  if (is_shared(run)) {
    figures.push_back({"Job's share", joules_phrase(run.share),
                       fmt::format("{}; attributed by {}", basis_phrase(run.share),
                                   rule_phrase(run.share_rule))});
  }
  const analysis::Energy& hardware = is_shared(run) ? run.energy : run.share;
  figures.push_back({is_shared(run) ? "Energy with others" : "Energy", joules_phrase(hardware),
                     basis_phrase(hardware)});
  if (run.energy.available()) {
    std::string note(run.energy.basis());
    if (is_shared(run)) note += "; with others " + watts_phrase(run.energy, run.duration_s);
    if (run.peak_node_watts) note += (is_shared(run) ? ", " : "; ") + peak_phrase(run);
    figures.push_back({"Mean power", mean_power_phrase(run.share, run.duration_s), note});
  }
  figures.push_back({"Time", format_seconds(run.duration_s), count_of(run.nodes.size(), "node")});
  for (KeyFigure& figure : footprint_figures(run, facility)) {
    figure.value = lower_bound_mark(run.share, run.duration_s) + figure.value;
    if (is_shared(run)) figure.note += ", of the job's share";
    figures.push_back(std::move(figure));
  }
  return figures;
}

std::vector<WarningGroup> warning_groups(const std::vector<analysis::Warning>& warnings,
                                         bool names_hosts, bool all) {
  auto [groups, last_of_code] = group_warnings(warnings, names_hosts, all);
  for (const auto& [code, last] : last_of_code)
    groups[last].text = explain_warning(code, groups[last].text);
  return groups;
}

std::vector<std::string> warning_lines(const analysis::RunSummary& run, bool all) {
  const auto [groups, last_of_code] = group_warnings(run.warnings, is_on_several_hosts(run), all);
  std::vector<std::string> lines;
  for (const auto& [text, more] : groups) {
    lines.push_back(more.empty() ? text
                                 : fmt::format("{} (and {} more like it)", text, more.size()));
  }
  for (const auto& [code, last] : last_of_code) lines[last] = explain_warning(code, lines[last]);
  return lines;
}

}  // namespace jobwatt::views
