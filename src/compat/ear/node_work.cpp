#include "compat/ear/node_work.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "base/units.hpp"

namespace jobwatt::compat::ear {
namespace {

/// EAR's times are whole seconds, so neighbours can seem to overlap by this much.
constexpr Nanos rounding = 1s;
constexpr double tolerated_difference = 0.05;

Nanos common_time(const analysis::Span& left, const analysis::Span& right) {
  return std::min(left.end, right.end) - std::max(left.begin, right.begin);
}

/// Whether two applications' columns for a GPU are one device. Each step numbers its own GPUs.
bool see_same_gpu(const Application& left, const Application& right, const FigureSelector& watts) {
  if (left.id.step != right.id.step) return false;
  const bool same_time = to_seconds(common_time(left.span, right.span)) >
                         0.9 * std::max(left.span.seconds(), right.span.seconds());
  const auto mean = [&](const Application& app) {
    return app.row ? watts.of(app.row->figures) : integral(app.sampled(watts)) / app.span.seconds();
  };
  const auto [low, high] = std::minmax({mean(left), mean(right)});
  return !same_time || low > 0.85 * high;
}

}  // namespace

NodeWork::NodeWork(const NodeRows& rows) : notices_(rows.notices) {
  separate_enclosing(applications_of(rows, notices_));
  add_up_power();
  note_inconsistencies();
}

void NodeWork::separate_enclosing(std::vector<Application> apps) {
  std::vector<Application> outer;
  for (Application& app : apps) (app.encloses() ? outer : inner_).push_back(std::move(app));
  std::ranges::stable_sort(outer, std::greater(),
                           [](const Application& app) { return app.span.seconds(); });
  for (const Application& app : outer) {
    const bool is_enclosed = std::ranges::any_of(enclosing_, [&](const Application& longer) {
      return common_time(app.span, longer.span) > 0s;
    });
    if (!is_enclosed && app.row->figures[Column::node_watts] > 0) enclosing_.push_back(app);
  }
}

std::optional<analysis::Span> NodeWork::span() const {
  analysis::Spans spans;
  for (const Application& app : enclosing_) spans.push_back(app.span);
  for (const Application& app : inner_) spans.push_back(counted_span(app));
  spans = unite(std::move(spans));
  if (spans.empty()) return std::nullopt;
  return analysis::Span{spans.front().begin, spans.back().end};
}

/// A step that sticks out of its batch script does so only by rounding.
analysis::Span NodeWork::counted_span(const Application& app) const {
  for (const Application& outer : enclosing_) {
    const bool inside = common_time(app.span, outer.span) >= -rounding;
    if (!inside && app.has_clock && outer.has_clock) continue;
    const auto within = [&](Instant time) {
      return std::clamp(time, outer.span.begin, outer.span.end);
    };
    return {within(app.span.begin), within(app.span.end)};
  }
  return app.span;
}

const AppRow* NodeWork::label() const {
  const AppRow* longest = nullptr;
  for (const Application& app : enclosing_.empty() ? inner_ : enclosing_) {
    if (app.row && (!longest || app.row->seconds > longest->seconds)) longest = app.row;
  }
  return longest;
}

std::vector<int> NodeWork::gpus() const {
  std::set<int> numbers;
  const auto add = [&](const RowFigures& figures) {
    for (const auto& [number, values] : figures.gpus) numbers.insert(number);
  };
  for (const auto* apps : {&inner_, &enclosing_}) {
    for (const Application& app : *apps) {
      if (app.row) add(app.row->figures);
      for (const Application::Window& window : app.windows) add(*window.figures);
    }
  }
  return {numbers.begin(), numbers.end()};
}

std::vector<SpanMeans> NodeWork::of_each(const FigureSelector& metric) const {
  std::vector<SpanMeans> all;
  all.reserve(inner_.size());
  for (const Application& app : inner_)
    all.push_back(clipped(app.levels(metric), counted_span(app)));
  return all;
}

/// The batch script's row says what happened between the steps.
SpanMeans NodeWork::with_enclosing(SpanMeans levels, const FigureSelector& metric,
                                   bool must_agree) const {
  for (const Application& outer : enclosing_) {
    const double total = outer.total(metric);
    if (total == 0) continue;
    SpanMeans inside = clipped(levels, outer.span);
    if (inside.empty()) {
      inside = outer.levels(metric);
    } else if (must_agree) {
      fit(inside, outer.span, total);
    } else {
      // Over a long job, the daemon loses some of the package's energy to its counter's wraps.
      fill_gaps(inside, outer.span, total);
    }
    levels = combined({clipped(levels, {Instant::min(), outer.span.begin}), inside,
                       clipped(levels, {outer.span.end, Instant::max()})},
                      Aggregation::sum);
  }
  return levels;
}

SpanMeans NodeWork::sum(const FigureSelector& metric) const {
  return with_enclosing(combined(of_each(metric), Aggregation::sum), metric, false);
}

SpanMeans NodeWork::mean(const FigureSelector& metric) const {
  return with_enclosing(combined(of_each(metric), Aggregation::mean), metric, false);
}

SpanMeans NodeWork::gpu_watts_of_steps(const FigureSelector& watts) const {
  std::vector<SpanMeans> seen = of_each(watts);
  std::vector<SpanMeans> devices;
  for (std::size_t first = 0; first < seen.size(); ++first) {
    if (seen[first].empty()) continue;
    std::vector<SpanMeans> views;
    for (std::size_t other = first; other < seen.size(); ++other) {
      if (seen[other].empty() || !see_same_gpu(inner_[first], inner_[other], watts)) continue;
      views.push_back(std::exchange(seen[other], {}));
    }
    devices.push_back(combined(views, Aggregation::highest));
  }
  return combined(devices, Aggregation::sum);
}

SpanMeans NodeWork::gpu_watts(int gpu) const {
  const FigureSelector watts = FigureSelector::gpu(gpu, GpuColumn::watts);
  return with_enclosing(gpu_watts_of_steps(watts), watts, false);
}

void NodeWork::add_up_power() {
  const FigureSelector watts = FigureSelector::node(Column::node_watts);
  SpanMeans sum = combined(of_each(watts), Aggregation::sum);
  const double plain_joules = integral(sum);
  for (const int number : gpus()) {
    const FigureSelector gpu = FigureSelector::gpu(number, GpuColumn::watts);
    sum = difference(sum,
                     difference(combined(of_each(gpu), Aggregation::sum), gpu_watts_of_steps(gpu)));
  }
  if (const double repeated = plain_joules - integral(sum); repeated > 1e-3 * plain_joules) {
    notices_.push_back({"gpus-shared"_warning,
                        fmt::format("applications of one step each report the same GPUs, which are "
                                    "counted once; adding their rows would give {} more",
                                    format_si(repeated, "J"))});
  }
  node_watts_ = with_enclosing(std::move(sum), watts, true);
}

void NodeWork::note_inconsistencies() {
  const FigureSelector watts = FigureSelector::node(Column::node_watts);
  for (const Application& app : inner_) {
    SpanMeans loops = app.sampled(watts);
    if (loops.empty() || app.total(watts) == 0) continue;
    const double factor = fit(loops, app.span, app.total(watts));
    if (std::abs(factor - 1) <=
        tolerated_difference + 2 * to_seconds(rounding) / app.span.seconds())
      continue;
    notices_.push_back(
        {"loops-disagree"_warning,
         fmt::format("the loops of {} are scaled by {:.2f} to give the energy of its "
                     "apps row",
                     app.name(), factor)});
    break;
  }
  if (!enclosing_.empty()) return;

  // The library gives applications shares of the node. The daemon does not, and neither divides a
  // GPU.
  std::vector<const Application*> whole;
  for (const Application& app : inner_) {
    if (app.row && (app.row->by_daemon || !app.row->figures.gpus.empty())) whole.push_back(&app);
  }
  for (const Application* app : whole) {
    const auto other = std::ranges::find_if(inner_, [&](const Application& each) {
      return each.id.step != app->id.step && common_time(each.span, app->span) > rounding &&
             (app->row->by_daemon || (each.row && !each.row->figures.gpus.empty()));
    });
    if (other == inner_.end()) continue;
    notices_.push_back(
        {"steps-overlap"_warning,
         fmt::format("{} and {} ran at once and are added, though EAR may have given "
                     "both the same power; a batch row (eacct -l -c) would settle it",
                     app->name(), other->name())});
    return;
  }
}

}  // namespace jobwatt::compat::ear
