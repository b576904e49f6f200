#include "analysis/load_runs.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include <fmt/format.h>

#include "analysis/completeness.hpp"
#include "analysis/copies.hpp"
#include "analysis/launches.hpp"
#include "analysis/node_analysis.hpp"
#include "analysis/plugin_results.hpp"
#include "analysis/run_tags.hpp"
#include "analysis/slurm_figure.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "recording/run_folder.hpp"
#include "settings/currencies.hpp"
#include "settings/settings.hpp"

namespace jobwatt::analysis {
namespace {

using NodeKey = std::pair<std::string, std::string>;

NodeKey node_key(const NodeSummary& summary) {
  return {summary.header.node.host, summary.header.node.boot_id};
}

bool has_command(const LoadedRecording& recording) {
  return std::ranges::count(recording.summary.executions, recording::Role::command,
                            &ExecutionSummary::role) > 0;
}

/// The other nodes of a workflow do not know its command.
const recording::Header& leading_header(const std::vector<LoadedRecording>& recordings) {
  const auto leader = std::ranges::find_if(recordings, [](const LoadedRecording& recording) {
    return has_command(recording) && !recording.summary.header.settings.empty();
  });
  return (leader == recordings.end() ? recordings.front() : *leader).summary.header;
}

void check_factors(const recording::Header& other, RunSummary& run) {
  if (std::ranges::count(run.warnings, "factors-differ"_warning, &Warning::code) > 0) return;
  Settings used = restore_settings(run.header.settings, {});
  Settings others = restore_settings(other.settings, {});
  for (Settings* each : {&used, &others}) each->currency = currency_code(each->currency);
  for (const SettingSpec& spec : setting_specs()) {
    if (spec.group != SettingGroup::factors || spec.format(used) == spec.format(others)) continue;
    run.warnings.push_back(
        {"factors-differ"_warning, "",
         fmt::format(
             "run {} has {} {}, but the sum takes the first run's factors unless flags give others",
             other.run.id, spec.name,
             spec.format(others).empty() ? "unset" : spec.format(others))});
    return;
  }
}

LoadedRecording load_recording(const fs::path& path, const LoadOptions& options) {
  LoadedRecording loaded{.file = RecordingFile::at(path)};
  auto cached = read_cached_summary(loaded.file);
  const bool analysed = !cached;
  if (analysed && options.analyse_until && passed(*options.analyse_until)) {
    throw Error(
        fmt::format(R"({} has no summary yet; "jobwatt report" will read it)", path.native()));
  }
  NodeSummary& summary = loaded.summary;
  summary = cached ? std::move(*cached) : analyse_recording(path, loaded.file.length);
  summary.state = state_of(loaded);
  if (summary.state == State::running) {
    std::erase_if(summary.warnings, [](const recording::Notice& warning) {
      return warning.code == "recording-truncated"_warning;
    });
  } else if (analysed && !options.analyse_until) {
    cache_summary(path, loaded.file.length, summary);
  }
  summary.recordings = {path};
  return loaded;
}

/// The recordings of one run that say what they are; the others become warnings.
std::vector<LoadedRecording> load_folder(const fs::path& folder, const LoadOptions& options,
                                         RunSummary& run) {
  std::vector<fs::path> paths = recording::recordings_in(folder);
  if (options.in_memory) std::erase(paths, options.in_memory->file.path);
  std::vector<LoadedRecording> recordings(paths.size());
  std::vector<std::string> problems(paths.size());
  for_each_in_parallel(
      paths.size(), options.show_progress ? "Reading recordings" : "", [&](std::size_t i) {
        try {
          recordings[i] = load_recording(paths[i], options);
        } catch (const Error& error) {
          problems[i] = error.what();
          return;
        }
        recording::Header& header = recordings[i].summary.header;
        if (header.version.empty()) {
          problems[i] = paths[i].native() +
                        " holds no description of itself: it is damaged, or its sampler was killed "
                        "as it began";
        }
        // Every recording repeats these, which would be most of the memory of a large run.
        if (i >= 16 &&
            (header.run.scope != recording::scope::allocation || !has_command(recordings[i]))) {
          header.settings = {};
          header.run.command = {};
        }
      });
  for (const std::string& problem : problems) {
    if (!problem.empty()) run.warnings.push_back({"recording-unreadable"_warning, "", problem});
  }
  if (options.in_memory) {
    recordings.push_back(*options.in_memory);
    recordings.back().summary.state = state_of(recordings.back());
  }
  std::erase_if(recordings,
                [](const LoadedRecording& each) { return each.summary.header.version.empty(); });
  return recordings;
}

/// The time from which runs are added up. Runs that share a node are placed by its clock; wall
/// clocks decide only how those that share none lie against each other.
class RunTimes {
 public:
  void add_run(const std::vector<LoadedRecording>& recordings) {
    const std::size_t group = leaders_.size();
    leaders_.push_back(group);
    for (const LoadedRecording& recording : recordings) {
      const auto known = groups_.try_emplace(node_key(recording.summary), group).first;
      leaders_[leader(std::exchange(known->second, group))] = group;
    }
  }

  double duration_s(const std::vector<NodeSummary>& nodes) const {
    std::map<std::size_t, const NodeSummary*> longest;
    for (const NodeSummary& node : nodes) {
      const NodeSummary*& known = longest[leader(groups_.at(node_key(node)))];
      if (!known || node.duration_s > known->duration_s) known = &node;
    }
    Spans spans;
    double undated_s = 0;
    for (const auto& [group, node] : longest) {
      if (!node->anchor) {
        undated_s += node->duration_s;
        continue;
      }
      const Nanos to_wall =
          node->anchor->wall.time_since_epoch() - node->anchor->time.time_since_epoch();
      for (const Span& span : node->measured)
        spans.push_back({span.begin + to_wall, span.end + to_wall});
    }
    return total_seconds(unite(std::move(spans))) + undated_s;
  }

 private:
  std::size_t leader(std::size_t group) const {
    while (leaders_[group] != group) group = leaders_[group];
    return group;
  }

  std::map<NodeKey, std::size_t> groups_;
  std::vector<std::size_t> leaders_;
};

/// The time between the runs of a scheduler's job, such as its steps, in which none was measuring.
class JobGaps {
 public:
  /// A run takes its times from its first node.
  void add_run(const std::vector<LoadedRecording>& recordings) {
    if (recordings.empty()) return;
    const recording::Header& first = recordings.front().summary.header;
    for (const LoadedRecording& recording : recordings) {
      const NodeSummary& summary = recording.summary;
      if (first.run.job_id.empty() || !summary.anchor ||
          summary.header.node.host != first.node.host) {
        continue;
      }
      jobs_[{first.run.cluster, first.run.job_id, first.run.restart}].push_back(
          {Instant(summary.started()->time_since_epoch()),
           Instant(summary.ended()->time_since_epoch())});
    }
  }

  void enter(RunSummary& run) const {
    for (const auto& [job, spans] : jobs_) {
      const Spans united = unite(spans);
      if (united.empty()) continue;
      run.between_runs_s +=
          Span{united.front().begin, united.back().end}.seconds() - total_seconds(united);
    }
    if (run.between_runs_s < 0.001) return;
    run.warnings.push_back(
        {"time-between-steps"_warning, "",
         fmt::format(R"(the total lacks {} between the job's steps, when nothing was measuring; )"
                     R"("jobwatt run" around the whole script measures that too)",
                     format_seconds(run.between_runs_s))});
  }

 private:
  std::map<std::tuple<std::string, std::string, int>, Spans> jobs_;
};

std::vector<NodeSummary> merge_by_node(std::vector<LoadedRecording> recordings) {
  std::map<NodeKey, std::vector<std::size_t>> by_node;
  for (std::size_t i = 0; i < recordings.size(); ++i) {
    by_node[node_key(recordings[i].summary)].push_back(i);
  }
  std::vector<const std::vector<std::size_t>*> groups;
  groups.reserve(by_node.size());
  for (const auto& [key, indices] : by_node) groups.push_back(&indices);
  // Files are listed in the natural order of their hosts' names.
  std::ranges::sort(groups, {}, [](const auto* indices) { return indices->front(); });

  std::vector<NodeSummary> nodes(groups.size());
  for_each_in_parallel(groups.size(), "", [&](std::size_t i) {
    std::vector<LoadedRecording> group;
    for (const std::size_t index : *groups[i]) group.push_back(std::move(recordings[index]));
    nodes[i] = merge_recordings(std::move(group));
  });
  return nodes;
}

/// By the middle one of the nodes' clocks, so that one wrong clock does not move it.
std::optional<WallTime> start_of(const std::vector<LoadedRecording>& recordings) {
  std::map<NodeKey, WallTime> starts;
  for (const LoadedRecording& recording : recordings) {
    const auto started = recording.summary.started();
    if (!started) continue;
    WallTime& known = starts.try_emplace(node_key(recording.summary), *started).first->second;
    known = std::min(known, *started);
  }
  if (starts.empty()) return std::nullopt;
  std::vector<WallTime> times;
  times.reserve(starts.size());
  for (const auto& [key, time] : starts) times.push_back(time);
  std::ranges::sort(times);
  return times[(times.size() - 1) / 2];
}

/// With `only_latest`, it drops the recordings of all earlier launches.
void enter_launches(std::vector<LoadedRecording>& recordings, bool only_latest, RunSummary& run) {
  const std::size_t launches = number_launches(recordings);
  run.launches = std::max(run.launches, launches);
  if (launches == 1) return;
  if (only_latest) {
    std::erase_if(recordings,
                  [&](const LoadedRecording& each) { return each.launch + 1 < launches; });
    for (LoadedRecording& recording : recordings) recording.earlier_rounds = 0;
  }
  run.warnings.push_back(
      {"run-reused"_warning, "",
       fmt::format("run {} holds {} launches{}; --replace starts an id afresh", run.ids.back(),
                   launches,
                   only_latest ? R"(, of which this is the last, and "jobwatt report" adds them up)"
                               : ", which are added up, each with rounds of its own")});
}

void enter_folder(const fs::path& folder, std::vector<LoadedRecording>& recordings,
                  bool only_latest_launch, RunSummary& run) {
  run.folders.push_back(folder);
  run.ids.push_back(recordings.empty()
                        ? folder.filename().native()
                        : recording::run_id_in(folder, recordings.front().summary.header.run.id));
  if (!recordings.empty()) enter_launches(recordings, only_latest_launch, run);
  enter_tags(recordings, run);
  if (recordings.empty()) return;
  if (run.header.version.empty()) {
    run.header = leading_header(recordings);
  } else {
    check_factors(leading_header(recordings), run);
  }
  if (const auto started = start_of(recordings)) {
    run.started = std::min(run.started.value_or(*started), *started);
  }
  for (auto first = recordings.begin(); first != recordings.end();) {
    const auto end = std::ranges::upper_bound(first, recordings.end(), first->launch, {},
                                              &LoadedRecording::launch);
    check_arrivals({first, end}, run);
    first = end;
  }
}

void enter_nodes(std::vector<LoadedRecording> recordings, RunSummary& run) {
  run.nodes = merge_by_node(std::move(recordings));
  judge_ending(run);
  std::erase_if(run.nodes, [](const NodeSummary& node) { return !node.header.node.measured; });
  add_up_nodes(run);
  add_slurm_figure(run);
  for (const NodeSummary& node : run.nodes) {
    for (const recording::Notice& notice : node.warnings) {
      run.warnings.push_back({notice.code, node.header.node.host, notice.message});
    }
  }
}

}  // namespace

RunSummary load_runs(const std::vector<fs::path>& folders, const LoadOptions& options) {
  RunSummary run;
  std::vector<LoadedRun> loaded;
  std::set<fs::path> seen;
  ProgressBar progress(options.show_progress ? "Reading runs" : "", folders.size());
  for (const fs::path& folder : folders) {
    progress.show(loaded.size());
    std::error_code absent;
    if (folders.size() > 1 && !seen.insert(fs::weakly_canonical(folder, absent)).second) continue;
    loaded.push_back({folder, load_folder(folder, options, run)});
  }
  std::vector<LoadedRecording> all;
  RunTimes times;
  JobGaps gaps;
  for (auto& [folder, recordings] : join_copies(std::move(loaded), run.warnings)) {
    enter_folder(folder, recordings, options.only_latest_launch, run);
    if (folders.size() > 1) {
      times.add_run(recordings);
      gaps.add_run(recordings);
    }
    if (all.empty()) {
      all = std::move(recordings);
    } else {
      std::ranges::move(recordings, std::back_inserter(all));
    }
  }

  enter_nodes(std::move(all), run);
  if (run.folders.size() > 1) {
    run.duration_s = times.duration_s(run.nodes);
    run.rounds = {{run.duration_s, run.energy, run.share, run.usage}};
    gaps.enter(run);
  }
  for (const fs::path& folder : run.folders) add_plugin_results(folder, run);
  return run;
}

RunSummary summarise_run(const fs::path& folder, std::vector<LoadedRecording> recordings) {
  RunSummary run;
  enter_folder(folder, recordings, false, run);
  enter_nodes(std::move(recordings), run);
  return run;
}

std::vector<std::size_t> load_each_run(const std::vector<fs::path>& folders,
                                       const std::function<void(std::size_t, RunSummary)>& take) {
  std::vector<WallTime> starts(folders.size());
  for_each_in_parallel(folders.size(), "Reading runs", [&](std::size_t i) {
    RunSummary run = load_runs({folders[i]});
    starts[i] = run.started ? *run.started : recording::label_run(folders[i]).started;
    take(i, std::move(run));
  });
  std::vector<std::size_t> order(folders.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return starts[i]; });
  return order;
}

void add_parts(RunSummary& run) {
  std::vector<fs::path> folders = run.folders;
  if (folders.size() == 1) {
    folders.clear();
    if (run.header.run.scope != recording::scope::site) return;
    for (const fs::path& step : recording::runs_in(run.folders.front() / "..")) {
      if (step.filename().native().starts_with(run.id() + '.')) folders.push_back(step);
    }
  }
  std::vector<std::shared_ptr<const RunSummary>> parts(folders.size());
  const auto keep = [&](std::size_t i, RunSummary part) {
    part.header.settings.clear();
    for (NodeSummary& node : part.nodes) node.header.settings.clear();
    parts[i] = std::make_shared<const RunSummary>(std::move(part));
  };
  for (const std::size_t i : load_each_run(folders, keep)) run.parts.push_back(std::move(parts[i]));
}

}  // namespace jobwatt::analysis
