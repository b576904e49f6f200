#pragma once

#include <functional>
#include <optional>

#include "compat/perun/files/region_calls.hpp"
#include "settings/settings.hpp"

namespace jobwatt::compat::perun {

struct TreeOptions {
  std::string app;
  std::string run_id;
  Settings factors;
  /// perun's settings by "section.key", in place of those that follow from the run.
  Metadata configuration;
  std::optional<Nanos> step;
  /// Which of a host's sensors to keep. By default all.
  std::function<std::vector<bool>(const std::vector<SensorName>&)> choose_sensors;
  /// By round; in place of the regions that the run has recorded.
  std::optional<std::map<std::size_t, RoundCalls>> calls;
};

/// The run, with perun's arithmetic: overhead on each host, and the PUE on each round. Throws
/// Error.
Node tree_of(const analysis::RunSummary& run, const TreeOptions& options);

/// What perun records of a machine.
Metadata host_metadata(const recording::NodeInfo& node);

}  // namespace jobwatt::compat::perun
