#include "formats/common/charts.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>
#include <set>
#include <span>

#include <fmt/format.h>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "formats/common/chart_series.hpp"
#include "views/report/phrases.hpp"

namespace jobwatt::formats {
namespace {

/// The most bins of a line. With the limits below, they keep a page of 1,000 nodes under 5 MB.
struct BinLimits {
  std::size_t power_and_marks;
  std::size_t resources;
};
constexpr BinLimits job_bins{1800, 450};
constexpr BinLimits node_bins{450, 150};
constexpr std::size_t heat_map_cells = 300'000;
constexpr std::size_t most_charted_nodes = 16;
constexpr std::size_t charted_at_each_extreme = 4;

std::size_t steps_per_bin(const TimeGrid& grid, std::size_t most_bins) {
  return (grid.steps + most_bins - 1) / most_bins;
}

ChartLine binned_line(std::string name, std::span<const float> steps, std::size_t per_bin) {
  ChartLine line{.name = std::move(name)};
  for (std::size_t first = 0; first < steps.size(); first += per_bin) {
    double sum = 0;
    double known = 0;
    float low = std::numeric_limits<float>::quiet_NaN();
    float high = low;
    for (const float level : steps.subspan(first, std::min(per_bin, steps.size() - first))) {
      if (std::isnan(level)) continue;
      sum += level;
      ++known;
      low = std::fmin(low, level);
      high = std::fmax(high, level);
    }
    line.mean.push_back(known > 0 ? static_cast<float>(sum / known) : low);
    if (per_bin == 1) continue;
    line.low.push_back(low);
    line.high.push_back(high);
  }
  return line;
}

bool has_bands(ChartKind kind) {
  return kind != ChartKind::regions && kind != ChartKind::activities;
}

/// What a set of charts is about: the job, or one node.
struct ChartSubject {
  const analysis::Energy& energy;
  const analysis::MarkSummary& marks;
  std::size_t nodes;
  bool is_shared;
};

std::string chart_note(const ChartSeriesName& name, const ChartSubject& subject,
                       const TimeGrid& grid, std::size_t per_bin) {
  std::vector<std::string> parts;
  if (name.kind == ChartKind::power) parts.push_back(views::power_basis(subject.energy));
  if (name.kind == ChartKind::power && subject.is_shared)
    parts.emplace_back("all lines but the share are the hardware's, with others' work");
  if (name.kind == ChartKind::activities) parts.emplace_back("busy CPUs, from samples");
  if (name.kind == ChartKind::regions) parts.emplace_back("threads whose innermost region it is");
  if (name.kind == ChartKind::regions && subject.marks.regions.size() > most_charted_regions)
    parts.push_back(fmt::format("the {} with the most energy", most_charted_regions));
  if (name.kind == ChartKind::counter)
    parts.emplace_back(name.unit.empty() ? "as last set; the mean over threads" : "per second");
  if (name.kind == ChartKind::counter && subject.marks.counters.size() > most_charted_counters)
    parts.push_back(fmt::format("only the first {} counters have charts", most_charted_counters));
  if (subject.nodes > 1) {
    const bool has_gaps = name.kind == ChartKind::power && subject.energy.missing_s >= 0.001;
    parts.push_back(fmt::format("{} of {}{}", name.is_averaged ? "mean" : "sum",
                                count_of(subject.nodes, "node"),
                                has_gaps ? ", as far as they have readings" : ""));
  }
  if (per_bin > 1 && has_bands(name.kind))
    parts.push_back(
        fmt::format("bands span the lowest and highest {}", format_duration(grid.step)));
  return join(parts, "; ");
}

bool coincide(const ChartLine& one, const ChartLine& other) {
  return std::ranges::equal(one.mean, other.mean, [](float a, float b) {
    return std::isnan(a) || std::abs(a - b) <= 0.02 * a;
  });
}

void order_lines(Chart& chart, const analysis::MarkSummary& marks) {
  std::vector<ChartLine>& lines = chart.lines;
  std::ranges::sort(lines, naturally_before, &ChartLine::name);
  if (chart.kind == ChartKind::regions) {
    std::map<std::string_view, std::size_t> places;
    for (const auto* region : by_own_energy(marks)) places.emplace(region->first, places.size());
    std::ranges::stable_sort(lines, {}, [&](const ChartLine& line) { return places[line.name]; });
  }
  if (chart.kind != ChartKind::power || !lines.front().name.empty()) return;
  // A total that equals its only device would hide that device's line, so it is left out.
  const auto share = std::ranges::find(lines, share_line, &ChartLine::name);
  const auto total =
      share == lines.end() ? lines.begin() : std::rotate(lines.begin(), share, share + 1);
  if (lines.end() - total == 2 && coincide(total[0], total[1])) {
    lines.erase(total);
  } else {
    total->name = "total";
    total->is_total = true;
  }
}

std::vector<Chart> charts_of(const ChartSeries& all_series, const ChartSubject& subject,
                             const TimeGrid& grid, const BinLimits& limits) {
  std::vector<Chart> charts;
  for (const auto& [name, steps] : all_series) {
    if (std::ranges::all_of(steps, [](float level) { return std::isnan(level); })) continue;
    const std::size_t per_bin =
        steps_per_bin(grid, name.kind == ChartKind::resource || name.kind == ChartKind::activities
                                ? limits.resources
                                : limits.power_and_marks);
    if (charts.empty() || charts.back().kind != name.kind || charts.back().title != name.chart ||
        charts.back().unit != name.unit) {
      charts.push_back({name.kind, name.chart, chart_note(name, subject, grid, per_bin), name.unit,
                        to_seconds(grid.step * per_bin)});
    }
    ChartLine& line = charts.back().lines.emplace_back(binned_line(name.line, steps, per_bin));
    if (!has_bands(name.kind)) line.low = line.high = {};
  }
  for (Chart& chart : charts) order_lines(chart, subject.marks);
  std::ranges::stable_sort(charts, [](const Chart& one, const Chart& other) {
    return one.kind != other.kind ? one.kind < other.kind
                                  : naturally_before(one.title, other.title);
  });
  return charts;
}

std::vector<NodeCharts> nodes_to_chart(const analysis::RunSummary& run) {
  std::vector<NodeCharts> chosen;
  if (run.nodes.size() < 2) return chosen;
  for (const analysis::NodeSummary& node : run.nodes) chosen.push_back({&node});
  if (chosen.size() <= most_charted_nodes) return chosen;
  std::ranges::stable_sort(chosen, std::greater(),
                           [](const NodeCharts& each) { return each.node->energy.joules; });
  chosen.erase(chosen.begin() + charted_at_each_extreme, chosen.end() - charted_at_each_extreme);
  return chosen;
}

std::set<int> ranks_to_chart(const analysis::RunSummary& run) {
  constexpr std::ptrdiff_t at_each_extreme = 16;
  std::vector<std::pair<double, int>> useful;
  useful.reserve(run.profile.ranks.size());
  for (const auto& [rank, time] : run.profile.ranks)
    useful.emplace_back(time.total_s - time.mpi_s, rank);
  std::ranges::sort(useful);
  if (std::ssize(useful) > 2 * at_each_extreme)
    useful.erase(useful.begin() + at_each_extreme, useful.end() - at_each_extreme);
  std::set<int> ranks{0};
  for (const auto& [seconds, rank] : useful) ranks.insert(rank);
  return ranks;
}

/// Makes the nodes' series on all cores, and adds them up.
class RunCharter {
 public:
  RunCharter(const analysis::RunSummary& run, const analysis::CurveNames& names,
             std::optional<Nanos> step, bool with_stacks)
      : run_(run),
        most_steps_(most_steps(run, names)),
        timelines_(run, {.step = step,
                         .max_intervals = most_steps_,
                         .marks = !names.regions.empty() || !names.counters.empty(),
                         .share = views::is_shared(run),
                         .stacks = with_stacks,
                         .only = names}) {
    // Runs that are added up can lie far apart, which makes the axis longer than any node's time.
    const Nanos length = std::max(timelines_.length(), 1ns);
    grid_.step = timelines_.step() * (1 + length / timelines_.step() / (2 * most_steps_));
    grid_.steps = (length + grid_.step - 1ns) / grid_.step;
  }

  const TimeGrid& grid() const { return grid_; }

  /// `visit` is called for each node, on any thread.
  RunCharts chart(const BinLimits& limits, auto&& visit) const {
    ChartSeriesSum sum;
    analysis::CallTrees stacks;
    const std::set<int> ranks = ranks_to_chart(run_);
    std::mutex adding;
    for_each_in_parallel(run_.nodes.size(), "Drawing", [&](std::size_t i) {
      analysis::NodeTimeline timeline = timelines_.of(i);
      const ChartSeries all_series = series_of_node(run_.nodes[i], timeline, grid_);
      visit(i, all_series, timeline.stacks.all);
      std::erase_if(timeline.stacks.by_rank,
                    [&](const auto& entry) { return !ranks.contains(entry.first); });
      const std::scoped_lock lock(adding);
      sum.add(all_series);
      stacks.add(timeline.stacks);
    });
    return {to_seconds(timelines_.length()),
            charts_of(std::move(sum).result(),
                      {run_.energy, run_.marks, run_.nodes.size(), views::is_shared(run_)}, grid_,
                      limits),
            {},
            std::move(stacks)};
  }

 private:
  /// Every core holds a node's timeline, so these are shorter where there are many.
  static std::size_t most_steps(const analysis::RunSummary& run,
                                const analysis::CurveNames& names) {
    constexpr std::size_t most_levels_in_memory = 3'000'000;
    constexpr std::size_t steps_of_all_nodes = 400'000;
    const std::size_t lines = 1 + run.nodes.front().devices.size() + names.regions.size() +
                              names.counters.size() + names.series.size();
    const std::size_t by_memory =
        std::clamp<std::size_t>(most_levels_in_memory / lines, job_bins.power_and_marks,
                                run.nodes.size() <= 4 ? 200'000 : 40'000);
    // Steps of half a second still show a peak of one second at its full height.
    const auto half_seconds = static_cast<std::size_t>(2 * run.duration_s) + 1;
    return std::min(by_memory, std::max(steps_of_all_nodes / run.nodes.size(), half_seconds));
  }

  const analysis::RunSummary& run_;
  std::size_t most_steps_;
  analysis::Timelines timelines_;
  TimeGrid grid_;
};

}  // namespace

RunCharts chart_run(const analysis::RunSummary& run) {
  if (run.nodes.empty()) return {};
  const RunCharter charter(run, choose_curves(run), {}, run.profile.sample_period_s.has_value());
  const TimeGrid& grid = charter.grid();
  const std::size_t per_cell = steps_per_bin(
      grid,
      std::clamp<std::size_t>(heat_map_cells / run.nodes.size(), 60, job_bins.power_and_marks));
  Chart heat_map{
      ChartKind::nodes,
      "Power of each node",
      views::power_basis(run.energy) + (views::is_shared(run) ? "; with others' work" : ""),
      "W",
      to_seconds(grid.step * per_cell),
      std::vector<ChartLine>(run.nodes.size())};
  const std::vector<float> unknown(grid.steps, std::numeric_limits<float>::quiet_NaN());
  std::vector<NodeCharts> nodes = nodes_to_chart(run);

  RunCharts charts = charter.chart(job_bins, [&](std::size_t i, const ChartSeries& all_series,
                                                 const analysis::CallTree& stacks) {
    const analysis::NodeSummary& node = run.nodes[i];
    const auto total = all_series.find(power_series_name(""));
    heat_map.lines[i] = binned_line(node.header.node.host,
                                    total == all_series.end() ? unknown : total->second, per_cell);
    heat_map.lines[i].low.clear();
    const auto chosen = std::ranges::find(nodes, &node, &NodeCharts::node);
    if (chosen == nodes.end()) return;
    chosen->stacks = stacks;
    chosen->charts =
        charts_of(all_series, {node.energy, node.marks, 1, views::is_shared(run)}, grid, node_bins);
  });
  charts.nodes = std::move(nodes);
  if (run.nodes.size() > 1 && !charts.job.empty() && charts.job.front().kind == ChartKind::power)
    charts.job.insert(charts.job.begin() + 1, std::move(heat_map));
  return charts;
}

RunCharts chart_power(const analysis::RunSummary& run, std::optional<Nanos> step,
                      std::size_t bins) {
  if (run.nodes.empty()) return {};
  return RunCharter(run, {}, step, false).chart({bins, bins}, [](const auto&...) {});
}

}  // namespace jobwatt::formats
