#pragma once

#include <optional>
#include <string>

#include "recording/header.hpp"
#include "settings/settings.hpp"

namespace jobwatt::analysis {

/// A machine's CPUs, as far as this user can see them.
struct CpuDescription {
  std::string model;
  int sockets = 1;
  int cores = 0;    ///< Of all sockets; 0 if unknown.
  int threads = 0;  ///< Likewise.
  bool is_virtual = false;
  /// How many threads the sockets have in all, where a container is shown only some of them.
  std::optional<int> host_threads;
  // Of all sockets, from powercap. Either can be absurd.
  std::optional<double> rated_watts;
  std::optional<double> limit_watts;
};

/// The best that is known: from a calibration, the setting `estimate-tdp`, powercap, the table of
/// models, or the kind of CPU. Nothing if the settings choose a straight line, or if nothing is
/// known.
std::optional<recording::PowerCurve> power_curve_of(const CpuDescription& cpu,
                                                    const Settings& settings);

/// From 0 to 1. A core's second thread counts for `smt_weight` of its first.
double effective_load(double busy_threads, int cores, int threads, double smt_weight);

/// The estimate's error hardly depends on it.
inline constexpr double usual_smt_weight = 0.25;

}  // namespace jobwatt::analysis
