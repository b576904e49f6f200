#include "analysis/overlaps.hpp"

#include <algorithm>
#include <map>

namespace jobwatt::analysis {
namespace {

void append(Spans& spans, const Spans& more) {
  spans.insert(spans.end(), more.begin(), more.end());
}

void find_counted_hardware(std::span<const LoadedRecording> recordings,
                           std::vector<OtherRecordings>& others) {
  SpanUnion hardware;
  SpanUnion whole_node;
  std::map<std::string, SpanUnion> gpus;
  for (std::size_t i = 0; i < recordings.size(); ++i) {
    const NodeSummary& summary = recordings[i].summary;
    others[i].hardware = hardware.around(summary.measured);
    for (const DeviceSummary& gpu : summary.devices) {
      if (gpu.device.kind != recording::DeviceKind::gpu) continue;
      Spans counted = gpus[gpu.device.name].around(summary.measured);
      if (gpu.claimed) append(counted, whole_node.around(summary.measured));
      if (!counted.empty()) others[i].gpus[gpu.device.name] = unite(std::move(counted));
      if (gpu.claimed) gpus[gpu.device.name].add(summary.measured);
    }
    hardware.add(summary.measured);
    if (summary.energy.covers == covers_node) whole_node.add(summary.measured);
  }
}

/// Whether its share holds all the work of its scope, and not only its wrappers' descendants.
bool sees_whole_scope(const NodeSummary& summary) {
  return summary.share_rule != "cpu-time" ||
         summary.find_series("cgroup/job/cpu-time") != nullptr ||
         summary.find_series("process/job/processes") != nullptr;
}

/// A node holds its allocations, and an allocation its steps. Among equals the first counts.
void find_counted_work(std::span<const LoadedRecording> recordings,
                       std::vector<OtherRecordings>& others) {
  SpanUnion node;
  std::map<std::string_view, SpanUnion> jobs;
  std::map<std::string_view, SpanUnion> steps;
  const auto width = [&](std::size_t i) {
    const std::string& name = recordings[i].summary.header.run.scope;
    if (name == recording::scope::node) return 3;
    if (name == recording::scope::allocation) return 2;
    return name == recording::scope::step ? 1 : 0;
  };
  std::vector<std::size_t> order(recordings.size());
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = i;
  std::ranges::stable_sort(order, std::greater(), width);
  for (const std::size_t i : order) {
    const NodeSummary& summary = recordings[i].summary;
    const recording::RunInfo& run = summary.header.run;
    const std::array around{&steps[run.id], &jobs[run.job_id], &node};
    Spans work;
    for (const SpanUnion* outer : around) append(work, outer->around(summary.measured));
    others[i].work = unite(std::move(work));
    if (width(i) > 0 && sees_whole_scope(summary)) around.at(width(i) - 1)->add(summary.measured);
  }
}

NodeConcurrency concurrency_of(std::span<const LoadedRecording> recordings,
                               const std::vector<OtherRecordings>& others) {
  Spans jobs;
  Spans marking;
  std::map<std::string, Spans> marking_on_gpu;
  for (std::size_t i = 0; i < recordings.size(); ++i) {
    const NodeSummary& summary = recordings[i].summary;
    append(jobs, without(summary.measured, others[i].work));
    append(marking, summary.marks.marked);
    for (const DeviceSummary& gpu : summary.devices) {
      if (gpu.claimed) append(marking_on_gpu[gpu.device.name], summary.marks.marked);
    }
  }
  NodeConcurrency concurrency{Concurrency(jobs), Concurrency(marking)};
  for (const auto& [gpu, spans] : marking_on_gpu) concurrency.marking_on_gpu.emplace(gpu, spans);
  return concurrency;
}

}  // namespace

std::vector<OtherRecordings> find_overlaps(std::span<const LoadedRecording> recordings) {
  std::vector<OtherRecordings> others(recordings.size());
  find_counted_hardware(recordings, others);
  find_counted_work(recordings, others);
  const auto concurrency =
      std::make_shared<const NodeConcurrency>(concurrency_of(recordings, others));
  Spans measured;
  for (const LoadedRecording& recording : recordings) append(measured, recording.summary.measured);
  const Concurrency all(measured);
  for (std::size_t i = 0; i < recordings.size(); ++i) {
    others[i].earlier_rounds = recordings[i].earlier_rounds;
    const auto is_overlapped = [&](Span span) { return all.equal_part(span) < 1; };
    if (std::ranges::any_of(recordings[i].summary.measured, is_overlapped)) {
      others[i].concurrency = concurrency;
    }
  }
  return others;
}

}  // namespace jobwatt::analysis
