#pragma once

#include <optional>
#include <string>

#include "base/json.hpp"
#include "run/launch/measurement.hpp"

namespace jobwatt::run::python {

/// Measures the rounds that a Python process runs within itself, for `jobwatt.Sampler` and for
/// perun's interface. The other side is python/jobwatt/perun/_rounds.py. Each line is a JSON
/// object. A request names itself in "do", and its answer names it in "to".
///
///     (greeting)  "folder", "recording", "program", "rounds", "rank", "is_first_on_node"
///     prepare     "round", which is below zero for a warm-up and null if none is left; and the
///                 "variables" by which the round's markers reach the sampler
///     read        has the sampler take a reading
///     begin       with "time_ns" of CLOCK_BOOTTIME; it has no answer
///     pause       with "time_ns"; the next prepare and begin go on with the same round
///     end         with "time_ns", "exit_code" and "is_last"; the answer has the round's "result"
///     calls       with the "round", "rank", "region" and "edges_s" of perun's calls; no answer
///     finish      with "time_ns" and "wants_result"; ends the run, and has its "result"
class RoundServer {
 public:
  /// Without `rounds` there are as many as Python asks for.
  RoundServer(RunMembership membership, const Environment& environment, std::optional<int> rounds);
  RoundServer(const RoundServer&) = delete;
  RoundServer& operator=(const RoundServer&) = delete;
  virtual ~RoundServer() = default;

  /// Call it first, if Python is this process's parent.
  static void become_parents_helper();
  /// Serves standard input until the run is over. The end of that, or of the parent, interrupts it.
  void serve_parent();

  // For a Python that is this process's child.

  /// What it needs in its environment. Its markers then last through all rounds.
  Environment hold_markers();
  void greet(int fd);
  /// `stop` allows no further round. False once the run is over. Throws Error.
  bool handle(std::string_view line, bool stop = false);
  /// Python has ended.
  void close(const recording::ExecutionEnd& ending);

  Measurement& measurement() { return measurement_; }

 protected:
  void send(const std::string& json) const { write_all(fd_, json + '\n'); }

 private:
  /// `prepared` is from before the round's first reading.
  virtual void on_begin(Instant /*prepared*/) {}
  virtual void on_calls(const Json& /*request*/) {}
  /// These two return a result as JSON text.
  virtual std::string on_end(Instant /*time*/) { return "null"; }
  virtual std::string on_finish(const recording::ExecutionEnd& /*ending*/, bool /*wants_result*/) {
    return "null";
  }
  /// Returns when `fd` is readable, and at least twice a second.
  virtual void wait_for(int fd) { measurement_.wait_for(fd, after(500ms)); }

  Json prepare(bool stop);
  void end_run(const recording::ExecutionEnd& ending);

  Measurement measurement_;
  std::optional<int> rounds_;
  int next_round_;
  int fd_ = -1;
  Instant prepared_;
  bool holds_markers_ = false;
  bool is_in_round_ = false;
  bool is_finished_ = false;
  std::optional<recording::ExecutionEnd> ending_;  ///< Once the last round is over.
};

}  // namespace jobwatt::run::python
