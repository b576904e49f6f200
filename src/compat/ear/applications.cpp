#include "compat/ear/applications.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace jobwatt::compat::ear {
namespace {

Instant at_second(std::int64_t second) { return Instant(std::chrono::seconds(second)); }

void move_to(Application& app, Instant begin) {
  const Nanos by = begin - app.span.begin;
  app.span = {begin, app.span.end + by};
  for (auto& window : app.windows) window.span = {window.span.begin + by, window.span.end + by};
}

/// Where the loops say that their application began, if they do.
std::optional<Instant> start_by_loops(std::span<const LoopRow> loops) {
  const LoopRow& first = loops.front();
  if (first.is_relative) return Instant();
  if (first.elapsed_s == 0) return std::nullopt;
  return at_second(*first.timestamp) - from_seconds(first.elapsed_s);
}

void add_windows(Application& app, std::span<const LoopRow> loops, Instant zero) {
  Instant begin = app.span.begin;
  for (const LoopRow& loop : loops) {
    const Instant end = std::min(zero + std::chrono::seconds(*loop.timestamp), app.span.end);
    if (end <= begin) continue;
    app.windows.push_back({{begin, end}, &loop.figures});
    begin = end;
  }
}

Application from_app_row(const AppId& id, const AppRow& row, std::span<const LoopRow> loops) {
  const Nanos length = from_seconds(row.seconds);
  const bool stamped = !loops.empty() && !loops.front().is_relative;
  Instant begin = at_second(row.start.value_or(0));
  if (stamped) {
    // The library starts a little after its step does. Both times are cut to whole seconds.
    const Instant latest = at_second(*loops.back().timestamp) - length;
    if (!row.start) begin = start_by_loops(loops).value_or(latest);
    if (latest > begin + 1s) begin = latest;
  }
  Application app{id, &row, {begin, begin + length}, stamped || row.start.has_value()};
  add_windows(app, loops, stamped ? Instant() : begin);
  return app;
}

Application from_loops(const AppId& id, std::span<const LoopRow> loops) {
  const Instant begin = start_by_loops(loops).value_or(at_second(*loops.front().timestamp));
  Application app{
      id, nullptr, {begin, at_second(*loops.back().timestamp)}, !loops.front().is_relative};
  add_windows(app, loops, Instant());
  return app;
}

/// Loops belong to the last of their application's rows that started before them.
void add_app_rows(const AppId& id, const std::vector<AppRow>& rows, std::span<const LoopRow> loops,
                  std::vector<Application>& apps) {
  std::vector<const AppRow*> timed;
  const bool by_library = !std::ranges::all_of(rows, &AppRow::by_daemon);
  for (const AppRow& row : rows) {
    if (row.seconds >= 1e-6) timed.push_back(&row);
  }
  std::ranges::stable_sort(timed, {}, &AppRow::start);
  std::ptrdiff_t rows_with_loops =
      by_library ? std::ranges::count(timed, false, &AppRow::by_daemon) : std::ssize(timed);
  if (rows_with_loops > 1 &&
      (!timed.front()->start || (!loops.empty() && loops.front().is_relative))) {
    loops = {};
  }
  for (auto row = timed.begin(); row != timed.end(); ++row) {
    std::size_t own = 0;
    if (!by_library || !(*row)->by_daemon) {
      own = --rows_with_loops == 0
                ? loops.size()
                : std::ranges::upper_bound(loops, row[1]->start, {}, &LoopRow::timestamp) -
                      loops.begin();
    }
    apps.push_back(from_app_row(id, **row, loops.first(own)));
    loops = loops.subspan(own);
  }
}

/// The daemon's row of a step repeats the library's. It is preferred to loops alone, which lack
/// the start and the end.
void keep_best_of_each_step(std::vector<Application>& apps) {
  const auto priority = [](const Application& app) {
    if (!app.row) return 0;
    return app.row->by_daemon ? 1 : 2;
  };
  std::map<std::int64_t, int> best;
  for (const Application& app : apps) {
    if (!app.encloses()) best[app.id.step] = std::max(best[app.id.step], priority(app));
  }
  // An application that was killed leaves only loops, beside the rows of those that were not.
  std::erase_if(apps, [&](const Application& app) {
    return !app.encloses() && best[app.id.step] == priority(app) + 1;
  });
}

/// Applications without a clock follow the step before them, or lead up to the first that has one.
void place_undated(std::vector<Application>& apps) {
  // A day after the epoch is no date, and leaves room before it.
  const Instant no_date(24h);
  const auto first_dated = std::ranges::find_if(
      apps, [](const Application& app) { return app.has_clock && !app.encloses(); });
  Instant next = first_dated == apps.end() ? no_date : first_dated->span.begin;
  for (auto app = apps.begin(); first_dated != apps.end() && app != first_dated; ++app) {
    if (!app->encloses()) next -= app->span.end - app->span.begin;
  }
  const Instant job_start = next;
  for (Application& app : apps) {
    if (!app.has_clock) move_to(app, app.encloses() ? job_start : next);
    if (!app.encloses()) next = std::max(next, app.span.end);
  }
}

void explain_loops_alone(const Application& app, std::span<const LoopRow> loops,
                         std::vector<recording::Notice>& notices) {
  notices.push_back(
      {"loops-only"_warning,
       fmt::format("{} has loops but no apps row, so its energy lacks the time after the last{}",
                   app.name(),
                   start_by_loops(loops) ? "" : " and up to the first, whose start is not known")});
}

}  // namespace

FigureSelector FigureSelector::node(Column column) {
  return {[=](const RowFigures& figures) { return figures[column]; }, ear::is_count(column)};
}

FigureSelector FigureSelector::gpu(int number, GpuColumn column) {
  return {[=](const RowFigures& figures) {
    const auto gpu = figures.gpus.find(number);
    return gpu == figures.gpus.end() ? 0 : gpu->second[static_cast<std::size_t>(column)];
  }};
}

std::string Application::name() const {
  const std::string step = id.spans_job() ? "batch" : fmt::format("step-{}", id.step);
  return id.app == 0 ? step : fmt::format("{}-app-{}", step, id.app);
}

SpanMeans Application::sampled(const FigureSelector& metric) const {
  SpanMeans levels;
  for (const Window& window : windows) {
    const double value = metric.of(*window.figures) / (metric.is_count ? window.span.seconds() : 1);
    if (value > 0) levels.push_back({window.span, value});
  }
  return levels;
}

double Application::total(const FigureSelector& metric) const {
  return row ? metric.of(row->figures) * (metric.is_count ? 1 : span.seconds()) : 0;
}

SpanMeans Application::levels(const FigureSelector& metric) const {
  SpanMeans levels = sampled(metric);
  if (const double sum = total(metric); sum > 0) {
    // Some releases count a loop's events for one iteration, so only their proportions are of use.
    if (metric.is_count && !levels.empty()) {
      levels = scaled(levels, sum / span.seconds() * known_seconds(levels) / integral(levels));
    }
    fit(levels, span, sum);
  }
  return levels;
}

std::vector<Application> applications_of(const NodeRows& node,
                                         std::vector<recording::Notice>& notices) {
  std::vector<Application> apps;
  for (const auto& [id, rows] : node.by_app) {
    const std::span<const LoopRow> loops(
        std::ranges::find_if(rows.loops, [](const LoopRow& row) { return row.timestamp > 0; }),
        rows.loops.end());
    const std::size_t before = apps.size();
    add_app_rows(id, rows.apps, loops, apps);
    if (apps.size() > before) continue;
    if (!loops.empty()) {
      const Application app = from_loops(id, loops);
      explain_loops_alone(app, loops, notices);
      if (!app.windows.empty()) apps.push_back(app);
    } else if (!rows.loops.empty() && rows.apps.empty()) {
      const bool has_apps = std::ranges::any_of(
          node.by_app, [](const auto& entry) { return !entry.second.apps.empty(); });
      if (has_apps) continue;
      notices.push_back({"loops-without-clock"_warning,
                         "loops without a TIMESTAMP do not say how long each lasted, so they give "
                         "no energy; import them with the apps file"});
    }
  }
  keep_best_of_each_step(apps);
  place_undated(apps);
  return apps;
}

}  // namespace jobwatt::compat::ear
