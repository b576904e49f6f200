#include "analysis/node_merge.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include "analysis/node_analysis.hpp"
#include "analysis/node_totals.hpp"
#include "analysis/overlaps.hpp"

namespace jobwatt::analysis {
namespace {

Instant start_of_sampler(const NodeSummary& summary) {
  return summary.anchor ? summary.anchor->time : Instant::max();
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
  const auto append = [](auto& all, const auto& added) {
    all.insert(all.end(), added.begin(), added.end());
  };
  const double uncounted_part = part_outside(more, others.hardware);
  append(node.measured, more.measured);

  // With no time of its own, all that it can add is other GPUs.
  const auto add = uncounted_part > 0 ? &Energy::add_elsewhere : &Energy::add_hardware;
  (node.energy.*add)(more.energy);
  (node.share.*add)(more.share);
  append(node.share_history, more.share_history);
  node.split.add_elsewhere(more.split);
  node.marks.add_elsewhere(more.marks);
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
    round.add_usage(more.rounds[i].usage);
  }

  merge_devices(node.devices, more.devices);
  const auto claimed = std::ranges::count_if(node.devices, &DeviceSummary::claimed);
  node.gpus_read = std::max({node.gpus_read, more.gpus_read, static_cast<int>(claimed)});
  merge_series(node, more, uncounted_part, part_outside(more, others.work));
  append(node.executions, more.executions);
  if (more.memory && uncounted_part > 0) node.memory = more.memory;
  if (more.tasks) (node.tasks ? *node.tasks : node.tasks.emplace()).add(*more.tasks);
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

/// Its figures beside the others. What is wrong with it does not depend on them.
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
  // Where they overlap the first is counted, so a sensor comes before a guess, and a wide one
  // first.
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
