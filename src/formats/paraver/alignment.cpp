#include "formats/paraver/alignment.hpp"

#include <algorithm>

namespace jobwatt::formats::paraver {
namespace {

/// Each node is placed by its own clock, so it does not matter how well the nodes' clocks agree.
std::map<std::size_t, Nanos> starts_by(Alignment::Method method, const analysis::RunSummary& run,
                                       const analysis::Timelines& timelines,
                                       const std::map<std::size_t, Nanos>& clocks, Nanos length) {
  std::map<std::size_t, Nanos> starts;
  for (const auto& [index, clock] : clocks) {
    const analysis::NodeSummary& node = run.nodes[index];
    if (!node.anchor) continue;
    const Nanos anchored = method == Alignment::Method::unix_time
                               ? node.anchor->wall.time_since_epoch()
                               : node.anchor->monotonic;
    const Instant start = node.anchor->time + (clock - anchored);
    if (!overlap(node.measured, {{start, start + length}})) continue;
    starts[index] = start.time_since_epoch() + timelines.shift(index);
  }
  return starts;
}

}  // namespace

std::string_view to_string(Alignment::Method method) {
  switch (method) {
    case Alignment::Method::unix_time:
      return "unix-time";
    case Alignment::Method::monotonic_time:
      return "monotonic-time";
    case Alignment::Method::offset:
      return "offset";
    case Alignment::Method::start:
      break;
  }
  return "start";
}

Alignment align_trace(const analysis::RunSummary& run, const analysis::Timelines& timelines,
                      const std::map<std::size_t, Nanos>& clocks, Nanos trace_length,
                      std::optional<Nanos> offset) {
  using Method = Alignment::Method;
  const std::size_t nodes = run.nodes.size();
  if (offset) return {Method::offset, std::vector(nodes, *offset), *offset};
  for (const Method method : {Method::unix_time, Method::monotonic_time}) {
    const auto starts = starts_by(method, run, timelines, clocks, trace_length);
    if (starts.empty()) continue;
    std::vector<Nanos> sorted;
    sorted.reserve(starts.size());
    for (const auto& [node, time] : starts) sorted.push_back(time);
    std::ranges::sort(sorted);
    const Nanos middle = sorted[(sorted.size() - 1) / 2];
    Alignment alignment{method, std::vector(nodes, middle), middle};
    for (const auto& [node, time] : starts) alignment.trace_starts[node] = time;
    return alignment;
  }
  return {Method::start, std::vector<Nanos>(nodes)};
}

}  // namespace jobwatt::formats::paraver
