#include <algorithm>
#include <array>
#include <cmath>

#include "formats/common/charts.hpp"
#include "formats/pictures/pictures.hpp"
#include "formats/pictures/sheet.hpp"

namespace jobwatt::formats {
namespace {

constexpr Box power_area{84, caption_height, sheet_width - sheet_margin - 8, caption_height + 300};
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
  for (const Tick& tick : quantity_ticks(scale.watts, "W")) {
    const Point start = scale.at(0, tick.value);
    canvas.stroke(std::array{start, scale.at(scale.seconds, tick.value)}, inks::grid, 1);
    canvas.write({start.x - 8, start.y}, tick.label, {.align = Align::right}, start.x - 8);
  }
  for (const Tick& tick : time_ticks(scale.seconds)) {
    const Point start = scale.at(tick.value, 0);
    canvas.stroke(std::array{start, scale.at(tick.value, scale.watts)}, inks::grid, 1);
    canvas.write({start.x, start.y + 16}, tick.label, {.align = Align::centre}, 80);
  }
}

/// Each stretch between gaps by itself, as a staircase.
void draw_power_line(Canvas& canvas, const PowerScale& scale, const ChartLine& line, double bin_s,
                     Paint ink) {
  const auto stairs = [&](const std::vector<float>& watts, std::size_t first, std::size_t end) {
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
      std::vector<Point> band = stairs(line.high, first, end);
      const std::vector<Point> lower = stairs(line.low, first, end);
      band.insert(band.end(), lower.rbegin(), lower.rend());
      canvas.fill_outline(band, {ink.rgb, 0.3});
    }
    canvas.stroke(stairs(line.mean, first, end), ink, 1.25);
  }
}

}  // namespace

std::string draw_power_over_time(const analysis::RunSummary& run, PictureFormat format,
                                 std::optional<Nanos> step) {
  const RunCharts charts = chart_power(run, step, power_bins);
  const Chart chart = charts.job.empty() ? Chart{.note = "nothing was read"} : charts.job.front();
  const double legend_top = power_area.bottom + 32;
  Canvas canvas(format, sheet_width, legend_top + legend_height(chart.lines.size()) + 12);
  write_caption(canvas, "Power over time", run, chart.note);
  if (chart.lines.empty()) return canvas.finish();

  const PowerScale scale{std::max(charts.length_s, 1e-6),
                         std::max(1.05 * highest_watts(chart), 1.0)};
  draw_power_axes(canvas, scale);
  std::vector<LegendEntry> legend;
  std::size_t devices = 0;
  for (const ChartLine& line : chart.lines) {
    legend.push_back({line.name, line.is_total ? inks::text : inks::hue(devices++)});
    draw_power_line(canvas, scale, line, chart.bin_s, legend.back().ink);
  }
  draw_legend(canvas, power_area.left, legend_top, legend);
  return canvas.finish();
}

}  // namespace jobwatt::formats
