#include "simulated_node.hpp"

#include <cmath>

#include "analysis/node_analysis.hpp"
#include "base/ids.hpp"
#include "recording/json_payloads.hpp"
#include "recording/run_folder.hpp"

namespace jobwatt::analysis {

SimulatedNode::SimulatedNode()
    : header{.version = "test", .run = {.id = "run"}, .node = {.host = "n1", .cpus = 8}} {}

void SimulatedNode::raw_series(const recording::Device& device, recording::Series series,
                               RawCurve raw) {
  series.source = device.source;
  series.device = device.name;
  description_.devices.push_back(device);
  description_.series.emplace(static_cast<recording::SeriesId>(curves_.size()), series);
  curves_.push_back(std::move(raw));
}

void SimulatedNode::meter(const recording::Device& device, const Curve& joules,
                          recording::Series like) {
  like.quantity = "energy";
  like.scale = 1e-6;
  like.is_counter = true;
  like.limit = 5000;
  raw_series(device, like,
             [joules](double seconds) { return std::llround(joules(seconds) * 1e6); });
}

void SimulatedNode::gauge(const recording::Device& device, const Curve& watts,
                          recording::Series like) {
  like.quantity = "power";
  like.scale = 1e-6;
  raw_series(device, like, [watts](double seconds) { return std::llround(watts(seconds) * 1e6); });
}

void SimulatedNode::claim(const std::string& gpu) {
  events_.emplace_back(recording::GpuUse{.devices = {{gpu, 1}}});
}

void SimulatedNode::gpu(const std::string& name, double watts, bool own) {
  meter({"nvml", name, recording::DeviceKind::gpu}, steady(watts));
  ++header.node.gpus_installed;
  if (own) claim(name);
}

void SimulatedNode::cpu_time(const Curve& node, const Curve& job) {
  const recording::Series series{
      .quantity = "cpu-time", .unit = "s", .scale = 1e-6, .is_counter = true};
  raw_series({"cpu", "host"}, series, [node](double t) { return std::llround(node(t) * 1e6); });
  raw_series({"process", "job"}, series, [job](double t) { return std::llround(job(t) * 1e6); });
}

void SimulatedNode::execution(double begin, double end, recording::Execution execution) {
  execution.key = random_hex(16);
  execution.begin = at(begin);
  execution.end = {.time = at(end), .exit_code = 0};
  events_.emplace_back(execution);
}

std::string SimulatedNode::recording(double from, double to, double period) const {
  recording::Description description = description_;
  description.header = header;
  recording::Block block;
  for (auto& [id, series] : description.series) {
    series.period = from_seconds(period);
    block.series.push_back(id);
  }
  std::vector<recording::Event> events = events_;
  events.emplace_back(
      recording::Anchor{.time = at(from), .wall = WallTime(from_seconds(1.7e9 + from))});
  std::string bytes;
  append_frame(bytes, recording::FrameKind::description, encode_description(description));
  append_frame(bytes, recording::FrameKind::events, encode_events(events));

  const auto ticks = std::llround((to - from) / period);
  for (long long tick = 0; tick <= ticks; ++tick) {
    const double now = from + static_cast<double>(tick) * period;
    block.times.push_back(at(now));
    for (const RawCurve& curve : curves_) block.values.push_back(curve(now));
    const Span span{at(from + static_cast<double>(tick - 1) * period), at(now)};
    if (marks && tick > 0)
      append_frame(bytes, recording::FrameKind::marks, encode_marks(marks(span)));
    if (profile && tick > 0)
      append_frame(bytes, recording::FrameKind::profile, encode_profile(profile(span)));
    if (tick < ticks && block.times.back() - block.times.front() < 900ms) continue;
    append_frame(bytes, recording::FrameKind::readings, recording::encode_readings({&block, 1}));
    block = {.series = block.series};
  }
  append_frame(bytes, recording::FrameKind::events,
               encode_events(std::vector<recording::Event>{recording::Closed{at(to)}}));
  return bytes;
}

NodeSummary SimulatedNode::analyse(double from, double to, double period) const {
  NodeAnalysis analysis;
  recording::RecordingReader(analysis).feed(recording(from, to, period));
  return std::move(analysis).finish();
}

void SimulatedNode::save(const fs::path& run, double from, double to) const {
  fs::create_directories(run);
  replace_file(run / recording::new_recording_name(header.node.host), recording(from, to));
}

}  // namespace jobwatt::analysis
