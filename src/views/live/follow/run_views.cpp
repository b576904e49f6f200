#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "analysis/timeline.hpp"
#include "base/host_list.hpp"
#include "base/text.hpp"
#include "views/advice/advice.hpp"
#include "views/live/follow/followed_run.hpp"
#include "views/live/view_text.hpp"
#include "views/report/phrases.hpp"

// The part of FollowedRun that fills in views: totals from the summary, rates from the lines.

namespace jobwatt::views::live {
namespace {

// Finding a rate visits every node.
constexpr std::size_t most_rates = 200;

void add_device(std::vector<DeviceView>& devices, const analysis::DeviceSummary& more) {
  const recording::Device& device = more.device;
  auto known = std::ranges::find_if(devices, [&](const DeviceView& each) {
    return each.name == device.name && each.source == device.source;
  });
  if (known == devices.end()) {
    known = devices.insert(known, {device.source, device.name, std::string(to_string(device.kind)),
                                   meter_key(device)});
  }
  known->counted |= more.counted;
  known->energy.add_elsewhere(more.energy);
}

std::vector<CounterView>& counters_of(RankView& rank, const PlotLine& line) {
  if (!line.thread) return rank.counters;
  auto thread = std::ranges::lower_bound(rank.threads, *line.thread, {}, &ThreadView::thread);
  if (thread == rank.threads.end() || thread->thread != line.thread) {
    thread = rank.threads.insert(thread, {*line.thread});
  }
  return thread->counters;
}

CounterView& counter_in(std::vector<CounterView>& counters, const Key& key) {
  if (counters.empty() || counters.back().key != key.key) counters.push_back({key.name, key.key});
  return counters.back();
}

}  // namespace

std::optional<double> FollowedRun::latest(const PlotQuery& query) const {
  const std::vector<PlotLine> lines = latest_lines(query);
  return lines.empty() ? std::nullopt : lines.front().now;
}

std::vector<DeviceView> FollowedRun::devices(const std::string& host) {
  std::vector<DeviceView> devices;
  for (const analysis::NodeSummary& node : summary_.nodes) {
    if (!host.empty() && node.header.node.host != host) continue;
    for (const analysis::DeviceSummary& device : node.devices) add_device(devices, device);
  }
  for (DeviceView& device : devices) device.watts = latest({.key = device.key, .host = host});
  return devices;
}

std::vector<CounterView> FollowedRun::counters(const analysis::MarkSummary& marks,
                                               const analysis::Energy& share, double seconds,
                                               const std::string& host) const {
  std::vector<CounterView> counters;
  for (const auto& [name, counter] : marks.counters) {
    const std::optional<double> total = counter.total();
    CounterView view{name, counter_key(name), total.value_or(counter.last)};
    if (total && share.joules > 0 && !share.is_unresolved()) {
      view.per_joule = *total / share.joules;
      view.per_joule_text = per_joule_phrase(*total, share, seconds);
    }
    if (counters.size() < most_rates) {
      view.per_second = latest({.key = view.key, .view = Measure::rate, .host = host});
    }
    counters.push_back(std::move(view));
  }
  return counters;
}

RunView FollowedRun::run() {
  RunView view{entry()};
  const analysis::RunSummary& run = summary_;
  view.command = run.header.run.command;
  view.mean_watts = run.mean_watts();
  view.missing_nodes = run.missing_nodes;
  view.rank_count = static_cast<int>(rank_places().size());
  view.allows_control = restore_settings(run.header.settings, {}).allow_control;
  if (run.started)
    view.start_unix_s = to_seconds(analysis::Timelines(run).origin().time_since_epoch());
  view.parked_workers =
      latest({series_key("control", recording::device_name::job, "parked-workers")});
  for (const auto& recording : recordings_) view.worker_changes += recording->worker_changes();
  for (const analysis::TimedCommand& command : commands_of(run)) {
    view.control.push_back({to_seconds(command.time), command.text});
  }
  view.loaded = loaded_part();
  view.devices = devices("");
  view.counters = counters(run.marks, run.share, run.duration_s, "");
  for (const auto* entry : by_own_energy(run.marks)) {
    const auto& [name, region] = *entry;
    RegionView& added = view.regions.emplace_back(RegionView{name,
                                                             region_key(name),
                                                             region.calls,
                                                             region.own.duration_s,
                                                             {},
                                                             region.own.energy,
                                                             {region.own.share}});
    if (view.regions.size() <= most_rates) {
      added.threads = latest({.key = added.key, .view = Measure::rate});
    }
  }

  std::vector<std::string> silent;
  for (const auto& [host, heard] : unfinished_nodes()) {
    if (heard.state == Activity::silent) silent.emplace_back(host);
  }
  view.silent_nodes = static_cast<int>(silent.size());
  view.warnings = run.warnings;
  if (!silent.empty()) {
    view.warnings.insert(view.warnings.begin(),
                         {"nodes-silent"_warning, "",
                          fmt::format("nothing new has come from {}; power and rates lack {}",
                                      name_a_few(silent), silent.size() == 1 ? "it" : "them")});
  }

  view.warning_groups = warning_groups(view.warnings, run.nodes.size() > 1, false);
  if (view.loaded < 1)
    view.warning_groups.insert(view.warning_groups.begin(), {loading_text(view)});
  for (const advice::Finding& finding : advice::advise(run))
    view.advice.push_back({finding.code, finding.message(), finding.at_stake});
  view.key_figures = key_figures(run, {});
  for (KeyFigure& figure : view.key_figures) {
    if (figure.label == "Time")
      figure.note = count_of(view.rank_count, "rank") + " on " + figure.note;
  }
  if (!is_over(view.state)) view.power_now = power_now_figure(view);
  return view;
}

std::map<std::string_view, FollowedRun::NodeActivity> FollowedRun::unfinished_nodes() const {
  std::map<std::string_view, NodeActivity> nodes;
  if (is_given_up()) return nodes;
  for (const auto& recording : recordings_) {
    if (is_over(recording->activity()) || recording->node().host.empty()) continue;
    const NodeActivity own{recording->activity(), recording->quiet_for()};
    NodeActivity& known = nodes.try_emplace(recording->node().host, own).first->second;
    if (own.quiet < known.quiet) known = own;
  }
  return nodes;
}

std::set<std::pair<int, std::string>> FollowedRun::rank_places() {
  std::set<std::pair<int, std::string>> marking;
  for (const auto& recording : recordings_) {
    for (const int rank : recording->lines().ranks()) marking.emplace(rank, recording->node().host);
  }
  const std::vector<analysis::RankSummary> wrapped = ranks_of(summary_);
  // One wrapper around a launcher is no rank itself.
  if (wrapped.size() == 1 && !marking.empty()) return marking;
  for (const analysis::RankSummary& rank : wrapped)
    marking.emplace(rank.rank, rank.node->header.node.host);
  return marking;
}

std::vector<NodeView> FollowedRun::nodes() {
  std::vector<NodeView> nodes;
  std::map<std::string_view, std::size_t> places;
  for (const analysis::NodeSummary& node : summary().nodes) {
    // A node that was booted again is summarised twice.
    const std::string& host = node.header.node.host;
    if (places.try_emplace(host, nodes.size()).second) nodes.push_back({host, Activity::finished});
    NodeView& view = nodes[places.at(host)];
    if (node.state != analysis::State::finished) view.state = Activity::interrupted;
    view.duration_s += node.duration_s;
    view.energy.add_elsewhere(node.energy);
    view.job_share.energy.add_elsewhere(node.share);
  }
  const auto with_node = [&](std::string_view host, auto&& change) {
    if (const auto place = places.find(host); place != places.end()) change(nodes[place->second]);
  };
  for (const auto& entry : unfinished_nodes()) {
    with_node(entry.first, [&](NodeView& node) {
      node.state = entry.second.state;
      if (node.state == Activity::silent) node.silent_s = to_seconds(entry.second.quiet);
    });
  }
  for (const PlotLine& line : latest_lines({.by = Level::node})) {
    with_node(line.host, [&](NodeView& node) { node.watts = line.now; });
  }
  for (const PlotLine& line : latest_lines({.key = std::string(share_key), .by = Level::node})) {
    with_node(line.host, [&](NodeView& node) { node.job_share.watts = line.now; });
  }
  for (const auto& place : rank_places()) {
    with_node(place.second, [&](NodeView& node) { node.ranks.push_back(place.first); });
  }
  return nodes;
}

NodeView FollowedRun::node(const std::string& host) {
  std::vector<NodeView> all = nodes();
  const auto view = std::ranges::find(all, host, &NodeView::host);
  if (view == all.end())
    throw NotFound(fmt::format(R"(the run has no node "{}")", printable(host)));
  analysis::MarkSummary marks;
  for (const analysis::NodeSummary& node : summary_.nodes) {
    if (node.header.node.host == host) marks.add_elsewhere(node.marks);
  }
  view->devices = devices(host);
  view->counters = counters(marks, view->job_share.energy, view->duration_s, host);
  return std::move(*view);
}

std::vector<RankView> FollowedRun::select_ranks(const PlotQuery& which) {
  summary();
  std::map<std::pair<int, std::string>, RankView> ranks;
  for (const auto& [rank, host] : rank_places()) {
    const bool wanted =
        (which.host.empty() || which.host == host) && which.rank.value_or(rank) == rank;
    if (wanted) ranks[{rank, host}] = {rank, host};
  }
  const auto for_lines = [&](const std::string& key, Measure view, Level by, auto&& take) {
    PlotQuery query{key, view, by, TimeRange::recent, which.host, which.rank};
    if (const KeyInfo* info = keys_.find(key); info && info->is_set_counter())
      query.combine = Combination::mean;
    for (const PlotLine& line : latest_lines(query)) {
      const auto rank = ranks.find({*line.rank, line.host});
      if (rank != ranks.end()) take(rank->second, line);
    }
  };
  const auto take_resource = [&](std::string_view what, Measure view, auto member) {
    // The only rank's processes are the job's, and have no series of their own.
    if (ranks.size() == 1 && rank_places().size() == 1) {
      ranks.begin()->second.*member =
          latest({series_key("process", recording::device_name::job, what), view});
    }
    for_lines(series_key("process", rank_device, what), view, Level::rank,
              [&](RankView& rank, const PlotLine& line) { rank.*member = line.now; });
  };
  take_resource(recording::quantity::cpu_time, Measure::rate, &RankView::busy_cpus);
  take_resource(recording::quantity::memory, Measure::value, &RankView::memory_bytes);

  for (const Key& key : keys()) {
    for (const Level by : {Level::rank, Level::thread}) {
      if (key.group != "counter" || by > which.by) continue;
      for_lines(key.key, Measure::value, by, [&](RankView& rank, const PlotLine& line) {
        counter_in(counters_of(rank, line), key).value = line.now;
      });
      for_lines(key.key, Measure::rate, by, [&](RankView& rank, const PlotLine& line) {
        counter_in(counters_of(rank, line), key).per_second = line.now;
      });
    }
  }
  std::vector<RankView> views;
  views.reserve(ranks.size());
  for (auto& [place, rank] : ranks) views.push_back(std::move(rank));
  return views;
}

std::vector<RankView> FollowedRun::ranks(const std::string& host) {
  return select_ranks({.by = Level::rank, .host = host});
}

RankView FollowedRun::rank(int rank) {
  std::vector<RankView> found = select_ranks({.by = Level::thread, .rank = rank});
  if (found.empty()) throw NotFound(fmt::format("the run has no rank {}", rank));
  return std::move(found.front());
}

}  // namespace jobwatt::views::live
