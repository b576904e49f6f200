#include "views/report/phrases.hpp"

#include <cmath>
#include <csignal>
#include <map>

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/units.hpp"

namespace jobwatt::views {

std::string estimate_mark(const analysis::Energy& energy) { return energy.estimated ? "~" : ""; }

std::string lower_bound_mark(const analysis::Energy& energy, double seconds) {
  const bool has_figure = energy.available() && !energy.is_unresolved();
  return has_figure && energy.missing_s > 0.01 * seconds ? "at least " : "";
}

std::string joules_phrase(const analysis::Energy& energy) {
  if (!energy.available()) return no_figure;
  if (energy.is_unresolved()) return "under " + format_si(energy.high_joules(), "J");
  return estimate_mark(energy) + format_si(energy.joules, "J");
}

std::string watts_phrase(const analysis::Energy& energy, double seconds) {
  if (!energy.available() || seconds <= 0) return no_figure;
  if (energy.is_unresolved()) return "under " + format_si(energy.high_joules() / seconds, "W");
  return estimate_mark(energy) + format_si(energy.joules / seconds, "W");
}

std::string mean_power_phrase(const analysis::Energy& energy, double seconds) {
  return lower_bound_mark(energy, seconds) + watts_phrase(energy, seconds);
}

std::string power_phrase(std::optional<double> watts, const analysis::Energy& energy) {
  if (!watts) return no_figure;
  return energy.is_unresolved() ? "unresolved" : estimate_mark(energy) + format_si(*watts, "W");
}

std::string power_basis(analysis::Energy energy) {
  energy.below_joules = energy.above_joules = 0;
  return basis_phrase(energy);
}

std::string basis_phrase(const analysis::Energy& energy) {
  std::string text(energy.basis());
  if (!energy.available()) return text;
  if (energy.measured && energy.estimated) {
    text = fmt::format("measured but for an estimated {}", format_si(energy.estimated_joules, "J"));
  }
  if (energy.is_unresolved()) {
    text = energy.estimated ? "estimated, too small to resolve" : "too small to resolve";
  } else if (energy.has_range()) {
    text += fmt::format(" (range {} to {})", format_si(energy.joules - energy.below_joules, "J"),
                        format_si(energy.high_joules(), "J"));
  }
  if (energy.covers == analysis::covers_node) {
    text += ", whole node";
  } else if (energy.covers != 0) {
    text +=
        ", " + join(analysis::coverage_names(energy.covers), " + ") +
        (energy.covers == analysis::covers_cpu || energy.covers == analysis::covers_gpu ? " only"
                                                                                        : "");
  }
  if (energy.missing_s >= 0.001)
    text += fmt::format(", {} missing", format_seconds(energy.missing_s));
  return text;
}

std::string energy_phrase(const analysis::Energy& energy) {
  if (!energy.available()) return "no figure";
  if (energy.is_unresolved()) return joules_phrase(energy) + ", " + basis_phrase(energy);
  const double kwh = energy.joules / joules_per_kwh;
  return fmt::format("{} ({}), {}", joules_phrase(energy),
                     kwh < 1e-3 ? format_si(1000 * kwh, "Wh") : format_number(kwh) + " kWh",
                     basis_phrase(energy));
}

std::string ending_phrase(std::optional<int> exit_code, std::optional<int> signal) {
  if (!signal) return exit_code ? fmt::format("exit {}", *exit_code) : no_figure;
  static const std::map<int, const char*> names{
      {SIGHUP, "HUP"},   {SIGINT, "INT"},   {SIGQUIT, "QUIT"}, {SIGILL, "ILL"},
      {SIGABRT, "ABRT"}, {SIGBUS, "BUS"},   {SIGFPE, "FPE"},   {SIGKILL, "KILL"},
      {SIGUSR1, "USR1"}, {SIGSEGV, "SEGV"}, {SIGUSR2, "USR2"}, {SIGPIPE, "PIPE"},
      {SIGALRM, "ALRM"}, {SIGTERM, "TERM"}, {SIGXCPU, "XCPU"}};
  if (names.contains(*signal)) return fmt::format("SIG{}", names.at(*signal));
  return fmt::format("signal {}", *signal);
}

std::string state_phrase(const analysis::RunSummary& run) {
  const bool failed = run.state == analysis::State::finished && !run.succeeded();
  return failed ? ending_phrase(run.exit_code, run.signal) : std::string(to_string(run.state));
}

std::string tag_value_phrase(const std::string& name, const std::string& value) {
  return name == tag_name::commit && value.size() >= 40 ? value.substr(0, 8) : value;
}

std::string tags_phrase(Tags tags) {
  for (auto& [name, value] : tags)
    value = contains(value, ",") ? fmt::format(R"("{}")", value) : tag_value_phrase(name, value);
  return join(tag_assignments(tags), ", ");
}

std::string signed_percent_phrase(double part) { return fmt::format("{:+.1f}%", 100 * part); }

std::string amount_phrase(double value) {
  if (!std::isfinite(value)) return "too large";
  return std::abs(value) < 1e4 ? format_number(value) : std::string(trim(format_si(value, "")));
}

std::string per_joule_phrase(double total, const analysis::Energy& share, double seconds) {
  if (share.joules <= 0 || share.is_unresolved()) return no_figure;
  return (lower_bound_mark(share, seconds).empty() ? "" : "at most ") + estimate_mark(share) +
         amount_phrase(total / share.joules);
}

std::string cost_phrase(double cost, const std::string& currency) {
  if (cost == 0 || cost >= 1e-3) return fmt::format("{} {}", format_number(cost), currency);
  if (cost >= 1e-6) return fmt::format("{} {} per 1,000 runs", format_number(cost * 1e3), currency);
  return fmt::format("{} {} per million runs", format_number(cost * 1e6), currency);
}

std::string percent_phrase(double part) {
  const bool is_near_an_end = part < 0.0995 || (part > 0.99 && part < 0.9995);
  return fmt::format("{:.{}f}%", 100 * part, is_near_an_end ? 1 : 0);
}

std::string quantity_phrase(double value, const std::string& unit) {
  if (unit == "B") return format_bytes(value);
  if (unit == "s") return format_seconds(value);
  if (unit == "Hz" || unit.empty()) return format_si(value, unit);
  return format_number(value) + ' ' + unit;
}

bool is_shared(const analysis::RunSummary& run) {
  // Above this, the two are the same to the three digits that are shown.
  return run.share.available() && run.share.joules < 0.9995 * run.energy.joules;
}

std::string rule_phrase(const std::string& rule) {
  if (rule == "allocated-cpus") return "allocated CPUs";
  return rule == "mixed" ? "CPU time or allocated CPUs" : "CPU time";
}

std::string hardware_phrase(const analysis::RunSummary& run) {
  std::map<std::string, std::size_t> kinds;
  for (const analysis::NodeSummary& node : run.nodes) {
    const recording::NodeInfo& info = node.header.node;
    std::vector<std::string> parts;
    if (!info.cpu_model.empty()) {
      parts.push_back(fmt::format("{} × {}", std::max(info.sockets, 1), info.cpu_model));
    }
    if (info.cpus > 0) parts.push_back(count_of(info.cpus, "logical CPU"));
    std::map<std::string, int> gpus;
    for (const analysis::DeviceSummary& each : node.devices) {
      if (each.claimed) ++gpus[each.device.model.empty() ? "GPU" : each.device.model];
    }
    for (const auto& [model, count] : gpus) parts.push_back(fmt::format("{} × {}", count, model));
    ++kinds[parts.empty() ? "unknown hardware" : join(parts, ", ")];
  }
  std::vector<std::string> phrases;
  phrases.reserve(kinds.size());
  for (const auto& [kind, count] : kinds) {
    phrases.push_back(fmt::format("{} ({})", count_of(count, "node"), kind));
  }
  return phrases.empty() ? "no node" : join(phrases, " and ");
}

std::string path_phrase(const fs::path& path) {
  std::error_code unknown;
  const std::string relative = path.lexically_relative(fs::current_path(unknown));
  return relative.empty() || relative.starts_with("..") ? path.native() : relative;
}

}  // namespace jobwatt::views
