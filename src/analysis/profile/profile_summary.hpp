#pragma once

#include <map>
#include <optional>
#include <string>

#include "analysis/energy.hpp"
#include "analysis/profile/call_tree.hpp"

namespace jobwatt::analysis {

struct ProgramUse {
  CpuUse use;
  std::uint64_t processes = 0;
};

struct FunctionUse {
  CpuUse own;
  CpuUse inclusive;
};

/// The CPU time of a rank's main thread.
struct RankTime {
  double total_s = 0;
  double mpi_s = 0;
};

/// Where a recording's, a node's or a run's share went. Programs, functions and activities each
/// divide all of it but `gpu_share`.
struct ProfileSummary {
  std::map<std::string, ProgramUse> programs;
  std::map<recording::Function, FunctionUse> functions;
  std::map<std::string, CpuUse> activities;
  std::map<std::string, CpuUse> mpi_calls;
  std::map<int, RankTime> ranks;
  std::optional<double> sample_period_s;  ///< Nothing without --profile.
  Energy gpu_share;

  void add_elsewhere(const ProfileSummary& more);
};

}  // namespace jobwatt::analysis
