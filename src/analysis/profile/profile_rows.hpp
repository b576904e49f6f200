#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/run_summary.hpp"

// A run's profile as every view shows it. Each list has the most energy first, and adds up to the
// share.

namespace jobwatt::analysis {

struct CpuShareOf {
  double cpu_s = 0;
  Energy share;  ///< Its range includes the uncertainty of few samples.
};

struct ProfileRow {
  std::string name;
  std::string library;
  CpuShareOf own;
  CpuShareOf inclusive;         ///< Of a function.
  std::uint64_t processes = 0;  ///< Of a program.

  /// Whether it is "(idle)", "(unseen)" or the like.
  bool is_placeholder() const {
    return name.starts_with('(') && name.ends_with(')') && library.empty();
  }
};

/// Empty for a run that recorded none.
std::vector<ProfileRow> program_rows(const RunSummary& run);
// These are empty without --profile.
std::vector<ProfileRow> function_rows(const RunSummary& run);
std::vector<ProfileRow> activity_rows(const RunSummary& run);
/// They add up to the activity "mpi".
std::vector<ProfileRow> mpi_call_rows(const RunSummary& run);

/// Makes the sum of the nodes' stacks add up to the share, as the rows do.
CallTree completed_stacks(CallTree stacks, const RunSummary& run);

/// As the POP centre of excellence defines them. A rank's useful time is that outside MPI.
struct Efficiency {
  double load_balance = 1;         ///< The mean useful time over the longest.
  double communication = 1;        ///< The longest useful time over the longest of any kind.
  double parallel = 1;             ///< Their product.
  std::vector<int> slowest_ranks;  ///< Up to three whose useful time is clearly above the mean.
};

/// Nothing for one rank, or for a sum of runs.
std::optional<Efficiency> efficiency_of(const RunSummary& run);

}  // namespace jobwatt::analysis
