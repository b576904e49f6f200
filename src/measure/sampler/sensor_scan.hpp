#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/node_summary.hpp"
#include "measure/sources/source.hpp"
#include "settings/settings.hpp"

namespace jobwatt::measure {

/// What one source has to offer on this machine, to this user, with these settings.
struct SourceScan {
  enum class Status { found, absent, denied, excluded, hung };
  struct Reading {
    recording::Series series;
    bool wanted = true;
    std::optional<double> value;  ///< In the series' unit; for a counter, per second.
  };

  const SourceType* type = nullptr;
  Status status = Status::absent;
  std::string problem;
  std::string remedy;
  std::string advice;
  Nanos period{};
  std::vector<recording::Device> devices;
  std::vector<Reading> readings;
};

/// Looks for every source at once, and reads each twice, `pause` apart. One that hangs leaves its
/// thread behind: the process must then end with _exit().
std::vector<SourceScan> scan_sources(const Settings& settings, Nanos pause);

/// This machine as a run would record it, without figures.
analysis::NodeSummary scan_node(const Settings& settings);

}  // namespace jobwatt::measure
