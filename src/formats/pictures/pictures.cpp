#include "formats/pictures/pictures.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "formats/common/charts.hpp"
#include "formats/pictures/canvas.hpp"
#include "views/report/overview.hpp"
#include "views/report/phrases.hpp"

namespace jobwatt::formats {
namespace {

constexpr double picture_width = 900;
constexpr double picture_margin = 24;
constexpr double caption_height = 100;
constexpr double text_line_height = 20;

struct AxisTick {
  double value = 0;
  std::string label;
};

struct LegendEntry {
  std::string name;
  Paint paint;
};

constexpr double most_ticks = 8;
constexpr std::size_t legend_columns = 5;

/// Multiples of 1, 2 or 5 times a power of ten, in units of `size`.
std::vector<AxisTick> round_ticks(double most, double size, const std::string& unit) {
  const double least_step = most / size / most_ticks;
  if (!std::isnormal(least_step) || least_step < 0) return {};
  const double decade = std::pow(10, std::floor(std::log10(least_step)));
  constexpr std::array factors{1.0, 2.0, 5.0, 10.0, 20.0};
  const double step = decade * *std::ranges::lower_bound(factors, least_step / decade);
  std::vector<AxisTick> ticks;
  for (int i = 0; i * step * size <= most; ++i)
    ticks.push_back({i * step * size, fmt::format("{:g} {}", i * step, unit)});
  return ticks;
}

/// Writes a title, the run's headline, and a note on how the figures are known.
void write_caption(Canvas& canvas, const std::string& title, const analysis::RunSummary& run,
                   const std::string& note) {
  constexpr double room = picture_width - 2 * picture_margin;
  canvas.write({picture_margin, 30}, title, {.size = 18, .paint = palette::text, .bold = true},
               room);
  canvas.write({picture_margin, 56}, views::headline(run), {.paint = palette::text}, room);
  // The note gets smaller rather than lose a word.
  const double size = 12 * std::min(1.0, 0.99 * room / std::max(1.0, canvas.width_of(note, {})));
  canvas.write({picture_margin, 56 + text_line_height}, note, {.size = size}, room);
}

/// Round values from 0 up to `most`.
std::vector<AxisTick> quantity_ticks(double most, std::string_view unit) {
  constexpr std::array prefixes{"", "k", "M", "G", "T", "P"};
  std::size_t step = 0;
  while (step + 1 < prefixes.size() && most >= 2 * std::pow(1000, step + 1)) ++step;
  return round_ticks(most, std::pow(1000, step), fmt::format("{}{}", prefixes.at(step), unit));
}

std::vector<AxisTick> time_ticks(double seconds) {
  if (seconds >= 4 * 3600) return round_ticks(seconds, 3600, "h");
  return seconds >= 4 * 60 ? round_ticks(seconds, 60, "min") : round_ticks(seconds, 1, "s");
}

double legend_height(std::size_t entries) {
  const std::size_t rows = (entries + legend_columns - 1) / legend_columns;
  return text_line_height * static_cast<double>(rows);
}

void draw_legend(Canvas& canvas, double left, double top, const std::vector<LegendEntry>& entries) {
  const double width = (picture_width - picture_margin - left) / legend_columns;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const double x = left + width * static_cast<double>(i % legend_columns);
    const double y = top + legend_height(i + 1) - text_line_height / 2;
    canvas.fill_boxes(std::array{Box{x, y - 5, x + 10, y + 5}}, entries[i].paint);
    canvas.write({x + 16, y}, entries[i].name, {.paint = palette::text}, width - 20);
  }
}

constexpr double tallest_row = 30;
constexpr double tallest_bars = 640;
constexpr double least_labelled_row = 16;
constexpr double room_for_host = 220;
constexpr double room_for_figure = 80;

struct NodeBar {
  std::string host;
  std::string figure;
  double whole = 0;
  double estimated = 0;  ///< Part of the whole.
};

NodeBar bar_of(const analysis::NodeSummary& node, double factor, std::string figure) {
  if (!node.energy.available()) return {node.header.node.host, "no figure"};
  return {node.header.node.host, std::move(figure), node.energy.joules * factor,
          node.energy.estimated_joules * factor};
}

/// Names the lowest and the highest node, for when there is no room for each node's figure.
std::string extremes_line(const std::vector<NodeBar>& bars) {
  const auto [lowest, highest] = std::ranges::minmax_element(bars, {}, &NodeBar::whole);
  return fmt::format("lowest: {}, {}; highest: {}, {}", lowest->host, lowest->figure, highest->host,
                     highest->figure);
}

std::string draw_bars(const analysis::RunSummary& run, PictureFormat format,
                      const std::string& title, std::string_view unit,
                      const std::vector<NodeBar>& bars) {
  const auto count = static_cast<double>(bars.size());
  const double row = std::min(tallest_row, tallest_bars / std::max(count, 1.0));
  const auto stride = static_cast<std::size_t>(std::ceil(least_labelled_row / row));
  const double bottom = caption_height + row * count;
  const double legend_top = bottom + 30;
  const double footer_top = legend_top + (run.energy.estimated ? legend_height(2) : 0);
  Canvas canvas(format, picture_width, footer_top + (stride > 1 ? text_line_height : 0) + 12);
  write_caption(canvas, title, run,
                unit == "W" ? views::power_basis(run.energy) : views::basis_phrase(run.energy));

  const TextStyle host_style{.paint = palette::text, .align = Align::right};
  double most = 0;
  double host_width = 0;
  for (std::size_t i = 0; i < bars.size(); ++i) {
    most = std::max(most, bars[i].whole);
    if (i % stride == 0)
      host_width = std::max(host_width, canvas.width_of(bars[i].host, host_style));
  }
  const double left = picture_margin + std::min(host_width, room_for_host) + 10;
  const double scale =
      most > 0 ? (picture_width - picture_margin - room_for_figure - left) / most : 0;
  for (const AxisTick& tick : quantity_ticks(most, unit)) {
    const double x = left + tick.value * scale;
    canvas.stroke(std::array{Point{x, caption_height}, Point{x, bottom + 4}}, palette::grid, 1);
    canvas.write({x, bottom + 16}, tick.label, {.align = Align::centre}, room_for_figure);
  }

  std::vector<Box> measured;
  std::vector<Box> estimated;
  for (std::size_t i = 0; i < bars.size(); ++i) {
    const NodeBar& bar = bars[i];
    const double y = caption_height + row * (static_cast<double>(i) + 0.5);
    // However many nodes there are, one that stands out stays visible.
    const double half = std::max(0.5, row * (row >= 4 ? 0.36 : 0.5));
    const double middle = left + (bar.whole - bar.estimated) * scale;
    const double right = left + bar.whole * scale;
    if (middle > left) measured.push_back({left, y - half, middle, y + half});
    if (right > middle) estimated.push_back({middle, y - half, right, y + half});
    if (i % stride == 0) canvas.write({left - 10, y}, bar.host, host_style, room_for_host);
    if (stride == 1)
      canvas.write({right + 8, y}, bar.figure, {.paint = palette::text}, room_for_figure);
  }
  canvas.fill_boxes(measured, palette::hue(0));
  canvas.fill_boxes(estimated, palette::hue(1));
  if (run.energy.estimated)
    draw_legend(canvas, left, legend_top,
                {{"measured", palette::hue(0)}, {"estimated", palette::hue(1)}});
  if (stride > 1) {
    canvas.write({left, footer_top + text_line_height / 2}, extremes_line(bars),
                 {.paint = palette::text}, picture_width - picture_margin - left);
  }
  return canvas.finish();
}

std::string title_with_total(const analysis::RunSummary& run, const char* what,
                             const std::string& total) {
  return fmt::format("{}: {}", what, run.energy.available() ? total + " in total" : "no figure");
}

constexpr Box power_area{84, caption_height, picture_width - picture_margin - 8,
                         caption_height + 300};
constexpr auto power_bins = static_cast<std::size_t>(power_area.right - power_area.left);

struct PowerScale {
  double seconds;
  double watts;

  Point at(double time, double power) const {
    const auto [left, top, right, bottom] = power_area;
    return {std::lerp(left, right, std::min(1.0, time / seconds)),
            std::lerp(bottom, top, power / watts)};
  }
};

double highest_watts(const Chart& chart) {
  float most = 0;
  for (const ChartLine& line : chart.lines) {
    for (const float watts : line.high.empty() ? line.mean : line.high)
      most = std::fmax(most, watts);
  }
  return most;
}

void draw_power_axes(Canvas& canvas, const PowerScale& scale) {
  for (const AxisTick& tick : quantity_ticks(scale.watts, "W")) {
    const Point start = scale.at(0, tick.value);
    canvas.stroke(std::array{start, scale.at(scale.seconds, tick.value)}, palette::grid, 1);
    canvas.write({start.x - 8, start.y}, tick.label, {.align = Align::right}, start.x - 8);
  }
  for (const AxisTick& tick : time_ticks(scale.seconds)) {
    const Point start = scale.at(tick.value, 0);
    canvas.stroke(std::array{start, scale.at(tick.value, scale.watts)}, palette::grid, 1);
    canvas.write({start.x, start.y + 16}, tick.label, {.align = Align::centre}, 80);
  }
}

/// Draws the line as steps, with a break wherever values are missing.
void draw_power_line(Canvas& canvas, const PowerScale& scale, const ChartLine& line, double bin_s,
                     Paint paint) {
  const auto step_points = [&](const std::vector<float>& watts, std::size_t first,
                               std::size_t end) {
    std::vector<Point> points;
    for (std::size_t bin = first; bin < end; ++bin) {
      for (const std::size_t edge : {bin, bin + 1})
        points.push_back(scale.at(static_cast<double>(edge) * bin_s, watts[bin]));
    }
    return points;
  };
  for (std::size_t first = 0, end = 0; first < line.mean.size(); first = ++end) {
    while (end < line.mean.size() && !std::isnan(line.mean[end])) ++end;
    if (end == first) continue;
    if (!line.high.empty()) {
      std::vector<Point> band = step_points(line.high, first, end);
      const std::vector<Point> lower = step_points(line.low, first, end);
      band.insert(band.end(), lower.rbegin(), lower.rend());
      canvas.fill_outline(band, {paint.rgb, 0.3});
    }
    canvas.stroke(step_points(line.mean, first, end), paint, 1.25);
  }
}

/// The job's total and its devices. Without a `step`, it is the sampling period.
std::string draw_power_over_time(const analysis::RunSummary& run, PictureFormat format,
                                 std::optional<Nanos> step) {
  const RunCharts charts = chart_power(run, step, power_bins);
  const Chart chart = charts.job.empty() ? Chart{.note = "nothing was read"} : charts.job.front();
  const double legend_top = power_area.bottom + 32;
  Canvas canvas(format, picture_width, legend_top + legend_height(chart.lines.size()) + 12);
  write_caption(canvas, "Power over time", run, chart.note);
  if (chart.lines.empty()) return canvas.finish();

  const PowerScale scale{std::max(charts.length_s, 1e-6),
                         std::max(1.05 * highest_watts(chart), 1.0)};
  draw_power_axes(canvas, scale);
  std::vector<LegendEntry> legend;
  std::size_t devices = 0;
  for (const ChartLine& line : chart.lines) {
    legend.push_back({line.name, line.is_total ? palette::text : palette::hue(devices++)});
    draw_power_line(canvas, scale, line, chart.bin_s, legend.back().paint);
  }
  draw_legend(canvas, power_area.left, legend_top, legend);
  return canvas.finish();
}

void export_pictures(const ExportRequest& request, PictureFormat format,
                     const std::string& ending) {
  const analysis::RunSummary& run = request.run;
  request.out.write("average_power" + ending, draw_average_power(run, format));
  request.out.write("accumulated_energy" + ending, draw_accumulated_energy(run, format));
  request.out.write("power_over_time" + ending, draw_power_over_time(run, format, request.step));
}

}  // namespace

std::string draw_average_power(const analysis::RunSummary& run, PictureFormat format) {
  std::vector<NodeBar> bars;
  bars.reserve(run.nodes.size());
  for (const analysis::NodeSummary& node : run.nodes) {
    bars.push_back(bar_of(node, node.duration_s > 0 ? 1 / node.duration_s : 0,
                          views::watts_phrase(node.energy, node.duration_s)));
  }
  const std::string total = views::watts_phrase(run.energy, run.duration_s);
  return draw_bars(run, format, title_with_total(run, "Average power", total), "W", bars);
}

std::string draw_accumulated_energy(const analysis::RunSummary& run, PictureFormat format) {
  std::vector<NodeBar> bars;
  bars.reserve(run.nodes.size());
  for (const analysis::NodeSummary& node : run.nodes)
    bars.push_back(bar_of(node, 1, views::joules_phrase(node.energy)));
  const std::string total = views::joules_phrase(run.energy);
  return draw_bars(run, format, title_with_total(run, "Accumulated energy", total), "J", bars);
}

void export_png(const ExportRequest& request) {
  export_pictures(request, PictureFormat::png, ".png");
}

void export_svg(const ExportRequest& request) {
  export_pictures(request, PictureFormat::svg, ".svg");
}

}  // namespace jobwatt::formats
