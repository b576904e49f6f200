#include "analysis/node_merge.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <tuple>

#include "analysis/node_analysis.hpp"
#include "analysis/node_resources.hpp"

namespace jobwatt {
namespace {

Instant start_of_sampler(const NodeSummary& summary) {
  return summary.anchor ? summary.anchor->time : Instant::max();
}

void add_spans(Spans& spans, const Spans& more) {
  spans.insert(spans.end(), more.begin(), more.end());
  spans = unite(std::move(spans));
}

/// Whether the job that `outer` saw, through a cgroup, has the job of `inner` in it.
bool encloses_work(const RunInfo& outer, const RunInfo& inner) {
  if (outer.scope == scope::node) return true;
  if (outer.scope == scope::allocation) return outer.job_id == inner.job_id;
  return outer.scope == scope::step && outer.id == inner.id;
}

AlreadyCounted counted_before(std::span<const LoadedRecording> earlier, const NodeSummary& next) {
  AlreadyCounted counted;
  for (const LoadedRecording& recording : earlier) {
    const NodeSummary& summary = recording.summary;
    add_spans(counted.hardware, summary.measured);
    const bool saw_cgroup = summary.find_series("cgroup/job/cpu-time") != nullptr;
    if (encloses_work(summary.header.run, next.header.run) &&
        (saw_cgroup || summary.share_rule != "cpu-time")) {
      add_spans(counted.work, summary.measured);
    }
    const bool whole = summary.energy.covers == covers_node;
    for (const DeviceSummary& gpu : whole ? next.devices : summary.devices) {
      if (gpu.claimed) add_spans(counted.gpus[gpu.device.name], summary.measured);
    }
  }
  return counted;
}

void merge_devices(std::vector<DeviceSummary>& devices, const std::vector<DeviceSummary>& more) {
  for (const DeviceSummary& added : more) {
    const auto known = std::ranges::find_if(devices, [&](const DeviceSummary& each) {
      return each.device.name == added.device.name && each.device.source == added.device.source;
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
void merge_series(NodeSummary& node, const NodeSummary& more, double fresh_part, bool same_work) {
  for (SeriesSummary added : more.series) {
    const bool own = added.name.find("/job/") != std::string::npos && !same_work;
    if (!own) {
      added.value *= fresh_part;
      added.known_s *= fresh_part;
    }
    const auto known = std::ranges::find(node.series, added.name, &SeriesSummary::name);
    if (known == node.series.end()) {
      node.series.push_back(added);
    } else {
      known->add(added);
    }
  }
}

/// A wrapper that lost its sampler has the same stay in two recordings.
void merge_stays(std::vector<StaySummary>& stays, const std::vector<StaySummary>& more) {
  for (const StaySummary& added : more) {
    const auto known = std::ranges::find(stays, added.key, &StaySummary::key);
    if (known == stays.end()) {
      stays.push_back(added);
    } else if (!known->ended) {
      *known = added;
    }
  }
}

void merge_into(NodeSummary& node, const NodeSummary& more, bool same_work) {
  const double before_s = node.duration_s;
  add_spans(node.measured, more.measured);
  node.duration_s = total_seconds(node.measured);
  const double fresh_part =
      more.duration_s > 0 ? (node.duration_s - before_s) / more.duration_s : 0;

  // With no time of its own, all that it can add is other GPUs.
  const auto add = fresh_part > 0 ? &Energy::add_elsewhere : &Energy::add_hardware;
  (node.energy.*add)(more.energy);
  (node.share.*add)(more.share);
  node.split.add_elsewhere(more.split);
  node.marks.add_elsewhere(more.marks);
  node.peak_watts = std::max(node.peak_watts, more.peak_watts);
  node.rounds.resize(std::max(node.rounds.size(), more.rounds.size()));
  for (std::size_t round = 0; round < more.rounds.size(); ++round) {
    node.rounds[round].duration_s += more.rounds[round].duration_s;
    (node.rounds[round].energy.*add)(more.rounds[round].energy);
  }
  merge_devices(node.devices, more.devices);
  const auto claimed = std::ranges::count_if(node.devices, &DeviceSummary::claimed);
  node.gpus_read = std::max({node.gpus_read, more.gpus_read, static_cast<int>(claimed)});
  merge_series(node, more, fresh_part, same_work);
  merge_stays(node.stays, more.stays);
  if (more.memory && fresh_part > 0) node.memory = more.memory;
  if (more.tasks) (node.tasks ? *node.tasks : node.tasks.emplace()).add(*more.tasks);
  node.commands.insert(node.commands.end(), more.commands.begin(), more.commands.end());
  for (const Notice& warning : more.warnings) {
    if (std::ranges::count(node.warnings, warning) == 0) node.warnings.push_back(warning);
  }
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
  const bool finished = std::ranges::all_of(node.stays, &StaySummary::ended) &&
                        std::ranges::all_of(last_of_run, [](const auto& run) {
                          return run.second.second == State::finished;
                        });
  return finished ? State::finished : State::interrupted;
}

}  // namespace

NodeSummary merge_recordings(std::vector<LoadedRecording> recordings) {
  if (recordings.size() == 1) return std::move(recordings.front().summary);
  // Where they overlap the first is counted, so a sensor comes before a guess, and a wide one
  // first.
  std::ranges::sort(recordings, {}, [](const LoadedRecording& recording) {
    const Energy& energy = recording.summary.energy;
    return std::tuple(!energy.measured, !energy.available(), energy.estimated,
                      -std::popcount(energy.covers), start_of_sampler(recording.summary));
  });
  NodeSummary node = recordings.front().summary;
  for (std::size_t i = 1; i < recordings.size(); ++i) {
    const LoadedRecording& next = recordings[i];
    node.recordings.push_back(next.file.path);
    if (!overlap(node.measured, next.summary.measured)) {
      merge_into(node, next.summary, false);
      continue;
    }
    const AlreadyCounted counted = counted_before(std::span(recordings).first(i), next.summary);
    merge_into(node, analyse_recording(next.file.path, next.file.length, counted),
               !counted.work.empty());
  }
  node.state = merged_state(recordings, node);
  node.usage = job_usage(node);
  // Each of several idle jobs is given the whole node.
  if (node.share.joules > node.energy.joules) node.share = node.energy;
  return node;
}

void retrace_recordings(const std::vector<std::string>& paths, AnalysisObserver& observer) {
  std::vector<LoadedRecording> earlier;
  for (const std::string& path : paths) {
    LoadedRecording next{.file = RecordingFile::at(path)};
    if (paths.size() > 1) next.summary = analyse_recording(path, next.file.length);
    analyse_recording(path, next.file.length, counted_before(earlier, next.summary), &observer);
    earlier.push_back(std::move(next));
  }
}

}  // namespace jobwatt
