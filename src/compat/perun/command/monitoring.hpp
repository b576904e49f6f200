#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compat/perun/command/configuration.hpp"
#include "compat/perun/command/sensor_filter.hpp"
#include "compat/perun/files/region_calls.hpp"
#include "run/launch/measurement.hpp"

namespace jobwatt::compat::perun {

/// jobwatt's settings, with perun's over them. Throws UsageError.
Settings settings_for(const Configuration& configuration, const SensorFilter& filter,
                      const Environment& environment);

/// One measurement of an application: what perun's settings make of it, and the files that it
/// leaves.
class Monitoring {
 public:
  /// `name` is the application's unless one is set. `call` counts those that this process has had
  /// measured before. Throws UsageError.
  Monitoring(Configuration configuration, const std::string& name, int call,
             const Environment& environment);

  const Settings& settings() const { return settings_; }

  /// Called once this wrapper has left the run. The leading rank writes the files, and returns the
  /// run. Errors are printed and never thrown, since the exit status is the job's.
  std::optional<Node> write_result(
      const run::Measurement& measurement, const recording::ExecutionEnd& ending,
      std::optional<std::map<std::size_t, RoundCalls>> calls = {}) const;

 private:
  analysis::RunSummary await_run(const run::Measurement& measurement,
                                 const recording::ExecutionEnd& ending) const;
  /// Returns the files.
  std::vector<fs::path> write_files(std::vector<Node>& runs) const;
  void print_result(const analysis::RunSummary& run, const Node& tree,
                    const std::vector<fs::path>& files) const;

  Configuration configuration_;
  SensorFilter filter_;
  Settings settings_;
  std::string run_id_;
  fs::path folder_;
};

}  // namespace jobwatt::compat::perun
