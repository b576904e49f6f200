#pragma once

#include <optional>
#include <string>

#include "analysis/run_summary.hpp"

// The words that every report for people uses for the same thing.

namespace jobwatt::views {

inline constexpr const char* no_figure = "-";

/// "~" if any of it is estimated.
std::string estimate_mark(const analysis::Energy& energy);
/// "at least " if readings lack a noticeable part of the time, since missing time adds nothing.
std::string lower_bound_mark(const analysis::Energy& energy, double seconds);
/// "4.15 kJ", with "~" before it if any of it is estimated; "under 2.00 J" if unresolved.
std::string joules_phrase(const analysis::Energy& energy);
std::string watts_phrase(const analysis::Energy& energy, double seconds);
/// `watts_phrase` with its `lower_bound_mark`.
std::string mean_power_phrase(const analysis::Energy& energy, double seconds);
/// Of one moment, from the meters behind `energy`.
std::string power_phrase(std::optional<double> watts, const analysis::Energy& energy);
/// `basis_phrase` without the range, which is one of joules.
std::string power_basis(analysis::Energy energy);
/// "measured, cpu + dram", with the range of an estimate and the time that is missing.
std::string basis_phrase(const analysis::Energy& energy);
/// "4.15 kJ (0.00115 kWh), measured, cpu + dram"
std::string energy_phrase(const analysis::Energy& energy);
/// "exit 3", "SIGTERM", or `no_figure`.
std::string ending_phrase(std::optional<int> exit_code, std::optional<int> signal);
/// "finished", "running", "interrupted", or the ending of a command that failed.
std::string state_phrase(const analysis::RunSummary& run);
/// A commit is cut short.
std::string tag_value_phrase(const std::string& name, const std::string& value);
/// "size=64, solver=cg"
std::string tags_phrase(Tags tags);
/// "+3.2%"
std::string signed_percent_phrase(double part);
/// Of a counter: "12.3", "4.15 G"
std::string amount_phrase(double value);
/// A counter's `total` over the job's share, or `no_figure`.
std::string per_joule_phrase(double total, const analysis::Energy& share, double seconds);
std::string percent_phrase(double part);
std::string quantity_phrase(double value, const std::string& unit);
/// Whether other work had some of the energy, so that the hardware's is a figure of its own.
bool is_shared(const analysis::RunSummary& run);
std::string rule_phrase(const std::string& rule);
/// "2 nodes (2 × AMD EPYC 7763, 256 logical CPUs, 4 × NVIDIA A100)"
std::string hardware_phrase(const analysis::RunSummary& run);
/// Relative to the working directory where that is shorter.
std::string path_phrase(const fs::path& path);

/// Money has no SI prefixes, so a tiny cost is given for many runs.
std::string cost_phrase(double cost, const std::string& currency);

}  // namespace jobwatt::views
