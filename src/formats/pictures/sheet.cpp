#include "formats/pictures/sheet.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "views/report/overview.hpp"

namespace jobwatt::formats {
namespace {

constexpr double most_ticks = 8;
constexpr std::size_t legend_columns = 5;

/// Multiples of 1, 2 or 5 times a power of ten, in units of `size`.
std::vector<Tick> round_ticks(double most, double size, const std::string& unit) {
  const double least_step = most / size / most_ticks;
  if (!std::isnormal(least_step) || least_step < 0) return {};
  const double decade = std::pow(10, std::floor(std::log10(least_step)));
  constexpr std::array factors{1.0, 2.0, 5.0, 10.0, 20.0};
  const double step = decade * *std::ranges::lower_bound(factors, least_step / decade);
  std::vector<Tick> ticks;
  for (int i = 0; i * step * size <= most; ++i)
    ticks.push_back({i * step * size, fmt::format("{:g} {}", i * step, unit)});
  return ticks;
}

}  // namespace

void write_caption(Canvas& canvas, const std::string& title, const analysis::RunSummary& run,
                   const std::string& note) {
  constexpr double room = sheet_width - 2 * sheet_margin;
  canvas.write({sheet_margin, 30}, title, {.size = 18, .ink = inks::text, .bold = true}, room);
  canvas.write({sheet_margin, 56}, views::headline(run), {.ink = inks::text}, room);
  // The note gets smaller rather than lose a word.
  const double size = 12 * std::min(1.0, 0.99 * room / std::max(1.0, canvas.width_of(note, {})));
  canvas.write({sheet_margin, 56 + text_line_height}, note, {.size = size}, room);
}

std::vector<Tick> quantity_ticks(double most, std::string_view unit) {
  constexpr std::array prefixes{"", "k", "M", "G", "T", "P"};
  std::size_t step = 0;
  while (step + 1 < prefixes.size() && most >= 2 * std::pow(1000, step + 1)) ++step;
  return round_ticks(most, std::pow(1000, step), fmt::format("{}{}", prefixes.at(step), unit));
}

std::vector<Tick> time_ticks(double seconds) {
  if (seconds >= 4 * 3600) return round_ticks(seconds, 3600, "h");
  return seconds >= 4 * 60 ? round_ticks(seconds, 60, "min") : round_ticks(seconds, 1, "s");
}

double legend_height(std::size_t entries) {
  const std::size_t rows = (entries + legend_columns - 1) / legend_columns;
  return text_line_height * static_cast<double>(rows);
}

void draw_legend(Canvas& canvas, double left, double top, const std::vector<LegendEntry>& entries) {
  const double width = (sheet_width - sheet_margin - left) / legend_columns;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const double x = left + width * static_cast<double>(i % legend_columns);
    const double y = top + legend_height(i + 1) - text_line_height / 2;
    canvas.fill_boxes(std::array{Box{x, y - 5, x + 10, y + 5}}, entries[i].ink);
    canvas.write({x + 16, y}, entries[i].name, {.ink = inks::text}, width - 20);
  }
}

}  // namespace jobwatt::formats
