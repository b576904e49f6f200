#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/run_summary.hpp"

// Readings that another program took during a run, and that are added to it afterwards.

namespace jobwatt::formats::meters {

struct MeterUnit {
  bool is_energy = false;
  double factor = 1;  ///< To watts or joules.

  /// "W", "kWh", "microjoules" and so on.
  static std::optional<MeterUnit> of(std::string_view text);
};

struct MeterReading {
  WallTime time;
  std::optional<double> value;  ///< In watts or joules.
};

struct AddedSeries {
  std::size_t node = 0;  ///< Counts in the run's.
  recording::Device device;
  bool is_energy = false;
  double wrap_joules = 0;  ///< What a counter loses when it wraps; 0 if that is unknown.
  std::vector<MeterReading> readings;  ///< By time.
  std::string origin;                  ///< A column or a metric, to tell the user what was read.
};

/// For "node", "cpu", "dram" or "gpu". Throws UsageError.
recording::DeviceKind kind_that_covers(std::string_view covers);
/// The way back.
std::string_view covers_word(recording::DeviceKind kind);

/// The run's node that goes by this name, whatever its domain, port and letter case.
std::optional<std::size_t> node_named(const analysis::RunSummary& run, std::string_view host);

/// Why readings that are taken to be `shift` later do not reach from the node's begin to its end.
std::optional<std::string> why_not_covered(const analysis::NodeSummary& node,
                                           const std::vector<MeterReading>& readings,
                                           Nanos shift = {});

/// Throws Error unless the run has ended, and has a date.
void require_finished(const analysis::RunSummary& run);

/// Stores them beside the run's recordings, which stay as they are. Throws Error, and has then
/// stored nothing unless the disk failed.
void add_meters(const analysis::RunSummary& run, const std::vector<AddedSeries>& all_series);

}  // namespace jobwatt::formats::meters
