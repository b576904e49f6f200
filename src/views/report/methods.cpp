#include "views/report/methods.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "analysis/codecarbon_runs.hpp"
#include "analysis/estimate.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "views/report/assumptions.hpp"
#include "views/report/part_of_job.hpp"
#include "views/report/phrases.hpp"

namespace jobwatt::views {
namespace {

/// "a, b and c"
std::string in_prose(std::vector<std::string> items) {
  if (items.size() < 2) return join(items, "");
  const std::string last = std::move(items.back());
  items.pop_back();
  return join(items, ", ") + " and " + last;
}

std::string sensor_name(const analysis::DeviceSummary& meter) {
  static const std::map<std::string_view, std::string_view> names{
      {"powercap", "RAPL through Linux powercap"},
      {"perf-rapl", "RAPL through Linux perf events"},
      {"site", "the CPU's sensors through the site's sampler"},
      {"amd-energy", "AMD's amd_energy driver"},
      {"hsmp", "AMD's HSMP"},
      {"grace", "the NVIDIA Grace module's sensors"},
      {"nvml", "NVIDIA's NVML"},
      {"amdgpu", "the amdgpu driver"},
      {"intel-gpu", "Intel's GPU driver"},
      {"cray", "HPE Cray's pm_counters"},
      {"ipmi", "the BMC through IPMI DCMI"},
      {"acpi-meter", "the ACPI power meter"},
      {"ampere", "the Ampere socket's sensors"},
      {"jetson", "the Jetson module's INA3221 rails"},
      {"battery", "the battery's discharge"},
      {"slurm", "Slurm's acct_gather_energy plugin"},
      {"log", "a meter's log"},
      {"prometheus", "the site's Prometheus"},
      {"command", "an external meter"},
      {"perun", "the files that perun wrote"}};
  const auto name = names.find(meter.device.source);
  return fmt::format("{} ({})", name == names.end() ? meter.device.source : name->second,
                     meter.integrated ? "power readings, integrated by the trapezoidal rule"
                                      : "cumulative energy counters");
}

std::string sensors_sentence(const analysis::RunSummary& run, const Settings& settings) {
  if (analysis::is_from_codecarbon(run.header))
    return "The energy is that which CodeCarbon recorded, divided by any PUE that its file states.";
  std::set<std::string> sensors;
  bool has_sensor = false;
  for (const analysis::NodeSummary& node : run.nodes) {
    for (const analysis::DeviceSummary& meter : node.devices) {
      if (meter.counted && meter.energy.measured) sensors.insert(sensor_name(meter));
      has_sensor |= meter.device.source != analysis::estimate_source;
    }
  }
  if (sensors.empty()) {
    return has_sensor ? "No energy sensor gave usable readings." : "No energy sensor was readable.";
  }
  if (run.header.run.launcher == "ear") {
    return "Energy was computed from the mean powers and durations that EAR recorded, with records "
           "that overlap counted once.";
  }
  return fmt::format("Energy was read from {}, every {} or as often as the sensor updates.",
                     in_prose({sensors.begin(), sensors.end()}),
                     format_seconds(to_seconds(settings.period.value_or(energy_period))));
}

std::string coverage_sentence(const analysis::RunSummary& run) {
  const analysis::Coverage covers = run.energy.covers;
  if (covers == analysis::covers_node) {
    return "The figures cover whole nodes, idle power included, but no network, storage or cooling "
           "outside them.";
  }
  std::vector<std::string> parts;
  if ((covers & analysis::covers_cpu) != 0) parts.emplace_back("the CPUs");
  if ((covers & analysis::covers_dram) != 0) parts.emplace_back("main memory");
  if ((covers & analysis::covers_gpu) != 0) parts.emplace_back("the job's GPUs");
  if (parts.empty()) return "The nodes' figures cover no kind of hardware in common.";
  if (analysis::is_from_codecarbon(run.header))
    return fmt::format("The figures cover {}, as far as CodeCarbon tracked them.", in_prose(parts));
  const bool uneven =
      std::ranges::count(run.warnings, "coverage-differs"_warning, &analysis::Warning::code) > 0;
  return fmt::format("The figures cover {}, idle power included, and {}.", in_prose(parts),
                     uneven ? "more than that on only some nodes" : "no other part of a node");
}

std::string estimate_sentence(const analysis::RunSummary& run) {
  if (!run.energy.estimated) return "No part of the energy is estimated.";
  if (!has_own_estimate(run)) {
    return fmt::format(
        "{} counts as an estimate, since CodeCarbon's file does not show that sensors measured it.",
        run.energy.measured ? "All but the GPUs' energy" : "The energy");
  }
  return fmt::format(
      "{} was not measured but estimated from CPU utilisation, {} {}, and may be off by a factor "
      "of {}.",
      run.energy.measured
          ? "Of the energy, " + percent_phrase(run.energy.estimated_joules / run.energy.joules)
          : "The energy",
      estimate_curve(run).basis.find_first_of("0123456789") == 0 ? "at"
                                                                 : "by a load curve that rests on",
      estimate_phrase(run), estimate_curve(run).range);
}

std::string gaps_sentence(const analysis::RunSummary& run) {
  std::vector<std::string> gaps;
  if (run.energy.missing_s >= 0.001) {
    gaps.push_back(format_seconds(run.energy.missing_s) + " of readings");
  }
  const auto lacking = static_cast<std::size_t>(
      run.missing_nodes +
      std::ranges::count_if(run.nodes, [](const auto& node) { return !node.energy.available(); }));
  if (lacking > 0) gaps.push_back(count_of(lacking, "node"));
  if (run.gpus_allocated > run.gpus_read && run.energy.covers != analysis::covers_node) {
    gaps.push_back(count_of(*run.gpus_allocated - run.gpus_read, "allocated GPU"));
  }
  if (run.between_runs_s >= 0.001) {
    gaps.push_back(format_seconds(run.between_runs_s) + " between the job's steps");
  }
  if (gaps.empty()) return "The readings have no gaps.";
  return fmt::format("The total lacks {}, for which nothing was filled in.", in_prose(gaps));
}

std::string result_sentence(const analysis::RunSummary& run, const Settings& settings) {
  const auto [time, energy] = spreads_of(run.rounds);
  if (run.share.is_unresolved()) {
    return fmt::format("In {} the run used too little energy to resolve, {}.",
                       format_seconds(run.duration_s), joules_phrase(run.share));
  }
  const char* about = run.share.estimated ? "about " : "";
  const std::string range =
      run.share.has_range() && !run.share.estimated
          ? fmt::format(" (between {} and {}, given the meter's resolution in time)",
                        format_si(run.share.joules - run.share.below_joules, "J"),
                        format_si(run.share.high_joules(), "J"))
          : "";
  std::string text =
      fmt::format("The run used {}{}{} in {}.", about, format_si(run.share.joules, "J"), range,
                  format_seconds(run.duration_s));
  if (!time || !energy) return text;
  return fmt::format(
      "{} A round used {}{} ± {} in {} ± {} (mean and 95% confidence interval by "
      "Student's t over {} rounds{}{}).",
      text, about, format_si(energy->mean, "J"), format_si(energy->half_width, "J"),
      format_seconds(time->mean), format_seconds(time->half_width), run.rounds.size(),
      run.launches > 1 ? fmt::format(" from {} launches", run.launches) : "",
      settings.warmup_rounds > 0 ? ", after " + count_of(settings.warmup_rounds, "warm-up") : "");
}

std::string ending_sentence(const analysis::RunSummary& run) {
  if (run.state == analysis::State::running) return "The run had not finished.";
  if (run.state == analysis::State::interrupted)
    return "The run was cut short: it was interrupted.";
  if (is_part_of_job(run))
    return "The measurement began after the job had started, and covers only a part of it.";
  if (!run.succeeded()) {
    return fmt::format("The run was cut short: it ended with {}.",
                       ending_phrase(run.exit_code, run.signal));
  }
  const bool stopped =
      std::ranges::count(run.warnings, "rounds-stopped"_warning, &analysis::Warning::code) > 0;
  return stopped ? "The run was cut short: it has fewer rounds than were asked for." : "";
}

std::string share_sentence(const analysis::RunSummary& run) {
  if (!is_shared(run)) return "";
  return fmt::format(
      "These figures are the job's share, attributed by {}: other work shared the hardware, which "
      "drew {} in all.",
      rule_phrase(run.share_rule), format_si(run.energy.joules, "J"));
}

std::string factors_sentence(const analysis::RunSummary& run, const analysis::Facility& facility) {
  if (!facility.co2e_g || !facility.cost || facility.energy.is_unresolved()) return "";
  const Settings& factors = facility.factors;
  const auto note = [&](std::string_view name) {
    return factors.is_chosen(name) ? "" : " (assumed)";
  };
  return fmt::format(
      "With a PUE of {}{}{}, {:.4g} g CO2e/kWh{} and {} {}/kWh{}, the job's {} come to {}{} CO2e "
      "and {}.",
      factors.pue, note("pue"),
      factors.overhead_watts > 0 ? fmt::format(", {} W of overhead a node", factors.overhead_watts)
                                 : "",
      factors.carbon_intensity,
      facility.carbon.source.empty() ? note("carbon-intensity")
                                     : " (" + carbon_phrase(facility.carbon) + ")",
      factors.price, factors.currency, note("price"), format_si(run.share.joules, "J"),
      facility.energy.joules > run.share.joules
          ? format_si(facility.energy.joules, "J") + " at the facility, "
          : "",
      format_si(*facility.co2e_g, "g"), cost_phrase(*facility.cost, factors.currency));
}

}  // namespace

std::string methods_paragraph(const analysis::RunSummary& run, const analysis::Facility& facility) {
  const Settings settings = restore_settings(run.header.settings, {});
  std::vector<std::string> sentences{fmt::format("Energy use was accounted with jobwatt {} on {}.",
                                                 run.header.version, hardware_phrase(run)),
                                     sensors_sentence(run, settings)};
  if (run.energy.available()) {
    sentences.insert(sentences.end(), {coverage_sentence(run), estimate_sentence(run),
                                       gaps_sentence(run), result_sentence(run, settings),
                                       share_sentence(run), factors_sentence(run, facility)});
  }
  sentences.push_back(ending_sentence(run));
  std::erase(sentences, "");
  return printable(join(sentences, " ")) + '\n';
}

}  // namespace jobwatt::views
