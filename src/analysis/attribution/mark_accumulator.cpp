#include "analysis/attribution/mark_accumulator.hpp"

#include <algorithm>

namespace jobwatt::analysis {
namespace {

/// Gives each entry the number that `numbers` has for it, and drops those that have none.
template <class Entry>
void renumber(std::vector<Entry>& entries, std::uint32_t Entry::* field,
              const std::map<std::uint32_t, std::uint32_t>& numbers) {
  std::erase_if(entries, [&](const Entry& entry) { return !numbers.contains(entry.*field); });
  for (Entry& entry : entries) entry.*field = numbers.at(entry.*field);
}

void append(Span span, Spans& marked) {
  constexpr std::size_t most_spans = 256;
  if (marked.empty() || (marked.back().end < span.begin && marked.size() < most_spans)) {
    marked.push_back(span);
  } else {
    marked.back().end = std::max(marked.back().end, span.end);
  }
}

Spans measured_parts(Span span, const std::vector<Window>& windows) {
  Spans parts;
  auto window = std::ranges::upper_bound(windows, span.begin, {},
                                         [](const Window& each) { return each.span.end; });
  for (; span.begin < span.end && window != windows.end() && window->span.begin < span.end;
       ++window) {
    parts.push_back(
        {std::max(span.begin, window->span.begin), std::min(span.end, window->span.end)});
  }
  return parts;
}

}  // namespace

std::map<std::uint32_t, std::uint32_t> MarkAccumulator::number_paths(
    const recording::Marks& marks) {
  std::map<std::uint32_t, std::uint32_t> numbers{{0, 0}};
  for (const auto& [number, path] : marks.paths) {
    const auto parent = numbers.find(path.parent);
    if (parent == numbers.end()) continue;
    if (tree_.paths() > recording::max_names_per_node + 1 &&
        !tree_.has_path(parent->second, path.region)) {
      summary_.add(recording::too_many_names());
      continue;
    }
    numbers[number] = tree_.path(parent->second, path.region);
  }
  path_totals_.resize(tree_.paths());
  return numbers;
}

std::map<std::uint32_t, std::uint32_t> MarkAccumulator::number_counters(
    const recording::Marks& marks) {
  std::map<std::uint32_t, std::uint32_t> numbers;
  for (const auto& [number, counter] : marks.counters) {
    if (counter_names_.size() > recording::max_names_per_node &&
        !counter_numbers_.contains(counter.name)) {
      summary_.add(recording::too_many_names());
      continue;
    }
    const auto [known, is_new] = counter_numbers_.try_emplace(counter.name, counter_names_.size());
    if (is_new) counter_names_.push_back(counter);
    numbers[number] = known->second;
  }
  return numbers;
}

void MarkAccumulator::take(const recording::Marks& marks) {
  for (const recording::MarkProblem& problem : marks.problems) summary_.add(problem);
  const auto paths = number_paths(marks);
  const auto counters = number_counters(marks);
  std::map<std::uint32_t, std::shared_ptr<const recording::MarkedProcess>> processes;
  for (const auto& [number, process] : marks.processes) {
    processes[number] = std::make_shared<const recording::MarkedProcess>(process);
  }

  for (const recording::MarkTick& tick : marks.ticks) {
    Tick& held = waiting_.emplace_back(Tick{{tick.begin, tick.end}});
    for (const recording::ProcessMarks& news : tick.processes) {
      std::uint64_t recorded = 0;
      for (const recording::RegionEvents& timeline : news.timelines)
        recorded += timeline.edges.size();
      summary_.edges += news.edges;
      summary_.thinned_edges += news.edges - std::min(recorded, news.edges);
      recording::ProcessMarks kept{news.process, news.ended, news.busiest, news.unmarked_moments,
                                   news.edges,   news.uses,  news.counters};
      renumber(kept.uses, &recording::PathUse::path, paths);
      renumber(kept.counters, &recording::CounterValue::counter, counters);
      held.entries.push_back(
          {{marks.source, news.process}, processes.at(news.process), std::move(kept)});
    }
  }
}

void MarkAccumulator::settle(Instant until, Instant latest, const std::vector<Window>& windows,
                             const Tracks& tracks, const ActiveExecutions& active,
                             const EnergyAccumulator& accumulator) {
  std::vector<ProcessActivity> activities;
  for (; !waiting_.empty() && waiting_.front().span.end <= until; waiting_.pop_front()) {
    const Tick& tick = waiting_.front();
    activities.clear();
    for (const Entry& entry : tick.entries) {
      const auto execution = active.executions().find(entry.process->execution);
      if (execution != active.executions().end() && execution->second.warmup) continue;
      count(entry);
      if (!entry.marks.uses.empty()) activities.push_back({entry.process.get(), &entry.marks});
    }
    const Spans measured =
        measured_parts({tick.span.begin, std::min(tick.span.end, latest)}, windows);
    if (activities.empty() || measured.empty()) continue;
    attribution_.add(tick.span, measured, activities, {tracks, active, accumulator, tree_});
    append({measured.front().begin, measured.back().end}, summary_.marked);
  }
}

void MarkAccumulator::count(const Entry& entry) {
  for (const recording::PathUse& use : entry.marks.uses) {
    path_totals_[use.path].calls += use.calls;
    path_totals_[use.path].seconds += to_seconds(use.own);
  }
  for (const recording::CounterValue& value : entry.marks.counters) {
    live_counters_[entry.key][{value.counter, value.thread}] = value;
  }
  if (!entry.marks.ended) return;
  if (const auto ended = live_counters_.extract(entry.key)) fold(ended.mapped());
}

/// Until the summary is made, `last_at` is on the recording's clock.
void MarkAccumulator::fold(const CounterValues& values) {
  for (const auto& [key, value] : values) {
    const recording::CounterName& counter = counter_names_[value.counter];
    summary_.counters[counter.name].add({counter.type, value.whole, value.real, value.sets,
                                         value.sum, value.maximum, value.last,
                                         WallTime(value.last_at.time_since_epoch())});
  }
}

MarkSummary MarkAccumulator::summarise(const NodeTotals& totals, const NodeSummary& node) && {
  for (const auto& [process, values] : live_counters_) fold(values);
  for (auto& [name, counter] : summary_.counters) {
    if (!node.anchor) break;
    counter.last_at =
        node.anchor->wall + (Instant(counter.last_at.time_since_epoch()) - node.anchor->time);
  }
  for (const recording::CounterName& counter : counter_names_) {
    if (!summary_.counters.contains(counter.name)) summary_.add_unselected(counter.name);
  }

  for (std::size_t path = 1; path < path_totals_.size(); ++path) {
    const auto [calls, signed_seconds] = path_totals_[path];
    const double seconds = std::max(signed_seconds, 0.0);
    if (calls == 0 && seconds == 0) continue;
    RegionSummary& region = summary_.regions[tree_.name(tree_.region(path))];
    region.calls += calls;
    region.own.duration_s += seconds;
    for (const std::uint32_t open : tree_.open_regions(path)) {
      summary_.regions[tree_.name(open)].inclusive.duration_s += seconds;
    }
  }
  if (!summary_.regions.empty()) attribution_.summarise(totals, tree_, summary_);
  // Where recordings overlap, only the node's totals hold all that their regions drew.
  if (!totals.accumulator.elsewhere().concurrency) summary_.keep_within(node.energy, node.share);
  return std::move(summary_);
}

}  // namespace jobwatt::analysis
