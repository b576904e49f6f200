#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compat/perun/command/monitoring.hpp"
#include "run/launch/measurement.hpp"

namespace jobwatt::compat::perun {

/// Measures the rounds that a Python process runs within itself, as perun's do, so that imports and
/// MPI last from one to the next. The other side is python/jobwatt/perun/_session.py:
///
///     (at once)           {"program", "recording", "rounds", "rank", "feeds"}
///     begin               {"round": a number, below zero for a warm-up, or null for no more}
///     end TIME_NS STATUS [last]
///     calls [ROUND, RANK, REGION, [BEGIN_S, END_S...]]    where there are no markers
///     finish [run]        {"run": the run as in perun's JSON, or null}
class PythonSession {
 public:
  /// With `is_parent`, Python is this process's parent, and otherwise its child. Throws UsageError.
  PythonSession(const Monitoring& monitoring, const std::vector<std::string>& command,
                bool is_parent, const Environment& environment);

  /// For the child's markers, which last through all rounds.
  Environment job_variables() const;
  /// Greets Python on `socket`.
  void open(int socket);
  /// `stop` asks for no further round. False once the run is over.
  bool handle_command(std::string_view line, bool stop);
  /// Python has ended.
  void close(const recording::ExecutionEnd& ending);

  run::Measurement& measurement() { return measurement_; }

 private:
  void begin_round(bool stop);
  void end_round(const recording::ExecutionEnd& ending, bool last);
  void take_calls(std::string_view line);
  void finish(bool wants_run);
  void say(std::string_view text) const;

  const Monitoring& monitoring_;
  run::Measurement measurement_;
  /// It never begins. It has every sensor found, and keeps the markers read between rounds.
  recording::Execution marker_execution_;
  int socket_ = -1;
  int next_round_;
  bool in_round_ = false;
  std::optional<recording::ExecutionEnd> ending_;  ///< Once the last round is over.
  std::optional<std::map<std::size_t, RoundCalls>> calls_;
  bool concluded_ = false;
};

}  // namespace jobwatt::compat::perun
