#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "formats/pictures/pictures.hpp"
#include "formats/pictures/sheet.hpp"
#include "views/report/phrases.hpp"

namespace jobwatt::formats {
namespace {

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

/// Where there is no room for each node's figure.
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
  Canvas canvas(format, sheet_width, footer_top + (stride > 1 ? text_line_height : 0) + 12);
  write_caption(canvas, title, run,
                unit == "W" ? views::power_basis(run.energy) : views::basis_phrase(run.energy));

  const TextStyle host_style{.ink = inks::text, .align = Align::right};
  double most = 0;
  double host_width = 0;
  for (std::size_t i = 0; i < bars.size(); ++i) {
    most = std::max(most, bars[i].whole);
    if (i % stride == 0)
      host_width = std::max(host_width, canvas.width_of(bars[i].host, host_style));
  }
  const double left = sheet_margin + std::min(host_width, room_for_host) + 10;
  const double scale = most > 0 ? (sheet_width - sheet_margin - room_for_figure - left) / most : 0;
  for (const Tick& tick : quantity_ticks(most, unit)) {
    const double x = left + tick.value * scale;
    canvas.stroke(std::array{Point{x, caption_height}, Point{x, bottom + 4}}, inks::grid, 1);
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
    if (stride == 1) canvas.write({right + 8, y}, bar.figure, {.ink = inks::text}, room_for_figure);
  }
  canvas.fill_boxes(measured, inks::hue(0));
  canvas.fill_boxes(estimated, inks::hue(1));
  if (run.energy.estimated)
    draw_legend(canvas, left, legend_top,
                {{"measured", inks::hue(0)}, {"estimated", inks::hue(1)}});
  if (stride > 1) {
    canvas.write({left, footer_top + text_line_height / 2}, extremes_line(bars),
                 {.ink = inks::text}, sheet_width - sheet_margin - left);
  }
  return canvas.finish();
}

std::string title_with_total(const analysis::RunSummary& run, const char* what,
                             const std::string& total) {
  return fmt::format("{}: {}", what, run.energy.available() ? total + " in total" : "no figure");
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

}  // namespace jobwatt::formats
