#pragma once

#include <string>
#include <vector>

#include "formats/pictures/canvas.hpp"

// What all pictures have: a caption, axes and a legend.

namespace jobwatt::formats {

inline constexpr double sheet_width = 900;
inline constexpr double sheet_margin = 24;
inline constexpr double caption_height = 100;
inline constexpr double text_line_height = 20;

/// A title, the run's headline, and what the figures rest on.
void write_caption(Canvas& canvas, const std::string& title, const analysis::RunSummary& run,
                   const std::string& note);

struct Tick {
  double value = 0;
  std::string label;
};

/// Round values from 0 up to `most`.
std::vector<Tick> quantity_ticks(double most, std::string_view unit);
std::vector<Tick> time_ticks(double seconds);

struct LegendEntry {
  std::string name;
  Paint ink;
};

double legend_height(std::size_t entries);
void draw_legend(Canvas& canvas, double left, double top, const std::vector<LegendEntry>& entries);

}  // namespace jobwatt::formats
