#include "analysis/node_merge.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <set>
#include <span>
#include <tuple>
#include <unordered_map>

#include "analysis/node_analysis.hpp"
#include "analysis/node_totals.hpp"

namespace jobwatt::analysis {
namespace {

template <class Item>
void append(std::vector<Item>& all, const std::vector<Item>& more) {
  all.insert(all.end(), more.begin(), more.end());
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

/// For each recording of one node, what the others already count. Each device and instant is
/// counted by the first recording that has it. The time grows with their number, and not with its
/// square.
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

Instant start_of_sampler(const NodeSummary& summary) {
  return summary.anchor ? summary.anchor->time : Instant::max();
}

void merge_devices(std::vector<DeviceSummary>& devices, const std::vector<DeviceSummary>& more) {
  for (const DeviceSummary& added : more) {
    const auto known = std::ranges::find_if(devices, [&](const DeviceSummary& each) {
      return is_same_device(each.device, added.device);
    });
    if (known == devices.end()) {
      devices.push_back(added);
    } else if (added.claimed && !known->claimed) {
      *known = added;  // until now it was some other job's GPU
    } else if (added.claimed == known->claimed) {
      known->counted |= added.counted;
      known->energy.add_elsewhere(added.energy);
    }
  }
}

/// Where two samplers ran at once, both saw the node's series but only their own job's.
void merge_series(NodeSummary& node, const NodeSummary& more, double uncounted_part,
                  double own_work_part) {
  for (SeriesSummary added : more.series) {
    const double part =
        added.name.find("/job/") != std::string::npos ? own_work_part : uncounted_part;
    added.value *= part;
    added.known_s *= part;
    const auto known = std::ranges::find(node.series, added.name, &SeriesSummary::name);
    if (known == node.series.end()) {
      node.series.push_back(added);
    } else {
      known->add(added);
    }
  }
}

/// A wrapper that lost its sampler has the same execution in two recordings.
void drop_repeated_executions(std::vector<ExecutionSummary>& executions) {
  std::unordered_map<std::uint64_t, std::size_t> places;
  std::vector<ExecutionSummary> kept;
  for (const ExecutionSummary& execution : executions) {
    const auto [place, is_new] = places.try_emplace(execution.key, kept.size());
    if (is_new) {
      kept.push_back(execution);
    } else if (!kept[place->second].ended) {
      kept[place->second] = execution;
    }
  }
  executions = std::move(kept);
}

void drop_repeated_warnings(std::vector<recording::Notice>& warnings) {
  std::set<std::pair<std::string, std::string>> seen;
  std::erase_if(warnings, [&](const recording::Notice& each) {
    return !seen.emplace(each.code, each.message).second;
  });
}

double part_outside(const NodeSummary& summary, const Spans& taken) {
  if (summary.duration_s <= 0) return 0;
  return total_seconds(without(summary.measured, taken)) / summary.duration_s;
}

/// Leaves `measured`, the executions and the warnings to be tidied once all are in.
void merge_into(NodeSummary& node, const NodeSummary& more, const OtherRecordings& others) {
  const double uncounted_part = part_outside(more, others.hardware);
  append(node.measured, more.measured);
  append(node.idle, more.idle);

  // With no time of its own, all that it can add is other GPUs.
  const auto add = uncounted_part > 0 ? &Energy::add_elsewhere : &Energy::add_hardware;
  (node.energy.*add)(more.energy);
  (node.share.*add)(more.share);
  append(node.share_history, more.share_history);
  node.split.add_elsewhere(more.split);
  node.marks.add_elsewhere(more.marks);
  node.profile.add_elsewhere(more.profile);
  for (const auto& [dimension, marks] : more.other_dimensions) {
    node.other_dimensions[dimension].add_elsewhere(marks);
  }
  node.peak_watts = std::max(node.peak_watts, more.peak_watts);
  node.rounds.resize(std::max(node.rounds.size(), others.earlier_rounds + more.rounds.size()));
  for (std::size_t i = 0; i < more.rounds.size(); ++i) {
    RoundSummary& round = node.rounds[others.earlier_rounds + i];
    round.duration_s += more.rounds[i].duration_s;
    (round.energy.*add)(more.rounds[i].energy);
    (round.share.*add)(more.rounds[i].share);
    add_if_known(round.usage, more.rounds[i].usage);
  }

  merge_devices(node.devices, more.devices);
  const auto claimed = std::ranges::count_if(node.devices, &DeviceSummary::claimed);
  node.gpus_read = std::max({node.gpus_read, more.gpus_read, static_cast<int>(claimed)});
  merge_series(node, more, uncounted_part, part_outside(more, others.work));
  append(node.executions, more.executions);
  if (more.memory && uncounted_part > 0) node.memory = more.memory;
  add_if_known(node.tasks, more.tasks);
  append(node.commands, more.commands);
  append(node.warnings, more.warnings);
}

/// Jobs' CPU times are read at different moments, so their parts can come to more than the whole.
void keep_share_within_energy(NodeSummary& node) {
  const auto limit = [](Energy& share, double most) {
    if (share.joules > most) share = share.scaled(most / share.joules);
  };
  double rounds_joules = 0;
  for (RoundSummary& round : node.rounds) {
    limit(round.share, round.energy.joules);
    rounds_joules += round.share.joules;
  }
  limit(node.share, rounds_joules);
  node.marks.keep_within(node.energy, node.share);
  for (auto& [dimension, marks] : node.other_dimensions) marks.keep_within(node.energy, node.share);
}

/// Analyses it again without what the others count. Its warnings do not depend on them.
NodeSummary analysed_among(const LoadedRecording& recording, const OtherRecordings& others) {
  NodeSummary summary = analyse_recording(recording.file.path, recording.file.length, others);
  summary.warnings = recording.summary.warnings;
  return summary;
}

/// The first of a node's recordings, as the start of their sum.
NodeSummary begin_node(NodeSummary first, std::size_t earlier_rounds) {
  first.rounds.insert(first.rounds.begin(), earlier_rounds, RoundSummary());
  first.earlier_rounds = {earlier_rounds};
  return first;
}

State merged_state(const std::vector<LoadedRecording>& recordings, const NodeSummary& node) {
  std::map<std::string_view, std::pair<Instant, State>> last_of_run;
  for (const LoadedRecording& recording : recordings) {
    const NodeSummary& summary = recording.summary;
    if (summary.state == State::running) return State::running;
    auto& last = last_of_run[summary.header.run.id];
    last = std::max(last, {start_of_sampler(summary), summary.state});
  }
  // A sampler that was killed does not interrupt a job that went on with another.
  const bool finished = std::ranges::all_of(node.executions, &ExecutionSummary::ended) &&
                        std::ranges::all_of(last_of_run, [](const auto& run) {
                          return run.second.second == State::finished;
                        });
  return finished ? State::finished : State::interrupted;
}

}  // namespace

NodeSummary merge_recordings(std::vector<LoadedRecording> recordings) {
  if (recordings.size() == 1) {
    return begin_node(std::move(recordings.front().summary), recordings.front().earlier_rounds);
  }
  // Where they overlap the first is counted, so measured energy comes before an estimate, and
  // wider coverage before narrower.
  std::ranges::sort(recordings, {}, [](const LoadedRecording& recording) {
    const Energy& energy = recording.summary.energy;
    return std::tuple(!energy.measured, !energy.available(), energy.estimated,
                      -std::popcount(energy.covers), start_of_sampler(recording.summary));
  });
  const std::vector<OtherRecordings> others = find_overlaps(recordings);
  NodeSummary node;
  for (std::size_t i = 0; i < recordings.size(); ++i) {
    std::optional<NodeSummary> again;
    if (others[i].concurrency) again = analysed_among(recordings[i], others[i]);
    const NodeSummary& summary = again ? *again : recordings[i].summary;
    if (i == 0) {
      node = begin_node(summary, others[i].earlier_rounds);
      node.recordings.clear();
      node.series.clear();
      merge_series(node, summary, 1, part_outside(summary, others[i].work));
    } else {
      merge_into(node, summary, others[i]);
      node.earlier_rounds.push_back(others[i].earlier_rounds);
    }
    node.recordings.push_back(recordings[i].file.path);
  }
  node.measured = unite(std::move(node.measured));
  node.duration_s = total_seconds(node.measured);
  // What one recording saw idle, another may have seen at work.
  if (std::ranges::any_of(others, [](const auto& each) { return each.concurrency != nullptr; }))
    node.idle.clear();
  node.idle = unite(std::move(node.idle));
  drop_repeated_executions(node.executions);
  drop_repeated_warnings(node.warnings);
  node.state = merged_state(recordings, node);
  node.usage = job_usage(node);
  keep_share_within_energy(node);
  return node;
}

void retrace_recordings(const NodeSummary& node, AnalysisObserver& observer) {
  std::vector<LoadedRecording> recordings;
  for (std::size_t i = 0; i < node.recordings.size(); ++i) {
    LoadedRecording& next =
        recordings.emplace_back(LoadedRecording{.file = RecordingFile::at(node.recordings[i])});
    if (i < node.earlier_rounds.size()) next.earlier_rounds = node.earlier_rounds[i];
    if (node.recordings.size() == 1) break;
    std::optional<NodeSummary> cached = read_cached_summary(next.file);
    next.summary =
        cached ? std::move(*cached) : analyse_recording(next.file.path, next.file.length);
    next.summary.header.settings = {};
  }
  const std::vector<OtherRecordings> others = find_overlaps(recordings);
  for (std::size_t i = 0; i < recordings.size(); ++i) {
    analyse_recording(recordings[i].file.path, recordings[i].file.length, others[i], &observer);
  }
}

}  // namespace jobwatt::analysis
