#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/node_summary.hpp"
#include "base/files.hpp"
#include "recording/profile.hpp"

namespace jobwatt::analysis {

/// Writes the recording that a sampler would make of hardware that follows given curves.
class SimulatedNode {
 public:
  /// From seconds since boot.
  using Curve = std::function<double(double)>;
  using RawCurve = std::function<std::int64_t(double)>;

  static Instant at(double seconds) { return Instant(from_seconds(seconds)); }
  /// The running total of a constant rate.
  static Curve steady(double rate) {
    return [rate](double seconds) { return rate * seconds; };
  }

  SimulatedNode();

  void raw_series(const recording::Device& device, recording::Series series, RawCurve raw);
  /// `like` gives what the hardware says of its timing.
  void meter(const recording::Device& device, const Curve& joules, recording::Series like = {});
  void gauge(const recording::Device& device, const Curve& watts, recording::Series like = {});
  /// Lets the job use this GPU.
  void claim(const std::string& gpu);
  void package(const Curve& joules) {
    meter({"powercap", "package-0", recording::DeviceKind::cpu}, joules);
  }
  void gpu(const std::string& name, double watts, bool own);
  void cpu_time(const Curve& node, const Curve& job);
  void execution(double begin, double end, recording::Execution execution = {});

  /// Read every `period` from `from` to `to`, with a frame for each second.
  std::string recording(double from, double to, double period = 0.1) const;
  NodeSummary analyse(double from, double to, double period = 0.1) const;
  void save(const fs::path& run, double from, double to) const;

  recording::Header header;
  /// What the job marked between two readings, if it marks anything.
  std::function<recording::Marks(Span)> marks;
  /// The same for where its CPU time went.
  std::function<recording::Profile(Span)> profile;

 private:
  recording::Description description_;
  std::vector<RawCurve> curves_;
  std::vector<recording::Event> events_;
};

}  // namespace jobwatt::analysis
