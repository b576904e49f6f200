#pragma once

#include <optional>
#include <string>

#include "analysis/facility.hpp"

namespace jobwatt::run {

/// A job that has not run yet.
struct PlannedJob {
  std::string cpu;  ///< Empty for this machine's.
  std::optional<int> sockets;
  std::optional<int> cores;  ///< Of one socket.
  std::optional<int> threads_per_core;
  int nodes = 1;
  double load = 1;  ///< The busy part of all logical CPUs.
  double hours = 1;
};

/// What the estimate would give for it.
struct Projection {
  PlannedJob job;
  recording::NodeInfo node;
  recording::PowerCurve curve;
  analysis::Energy energy;
  analysis::Facility facility;
};

/// Throws UsageError if too little is known of the CPU.
Projection project(const PlannedJob& job, const Settings& settings);

std::string projection_text(const Projection& projection);
std::string projection_json(const Projection& projection);

}  // namespace jobwatt::run
