#pragma once

#include <optional>
#include <string>

#include "base/environment.hpp"
#include "measure/sampler/plan.hpp"
#include "run/launch/scheduler.hpp"

namespace jobwatt::run {

inline constexpr const char* run_variable = "JOBWATT_RUN";

/// What JOBWATT_RUN tells the processes of a job: all that a wrapper needs to join the run, on any
/// node.
struct RunToken {
  fs::path folder;
  recording::RunInfo run;  ///< Without the command and the node list, which can be long.
  Settings settings;       ///< Only the inherited ones are encoded.
  std::string job_key;
  std::string launch_id;  ///< Of the launch that the outer wrapper is a rank of.
  int round = 0;
  bool warmup = false;
  bool is_session = false;  ///< It began with `jobwatt start`.
  recording::ProcessIdentity wrapper;
  std::string recording;  ///< The file name of the outer wrapper's recording.

  std::string encode() const;
  /// Nothing if the variable is unset or unreadable, or stems from another job or an ended run.
  static std::optional<RunToken> find(const Environment& environment, const SchedulerJob& job);
};

/// No token holds a secret. Those that other nodes' sensors need reach them through a pipe, as this
/// one word.
std::string encode_sensor_secrets(const Settings& settings);
void apply_sensor_secrets(Settings& settings, std::string_view encoded);

}  // namespace jobwatt::run
