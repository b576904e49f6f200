#pragma once

#include <string>
#include <vector>

#include "views/top/browser.hpp"

namespace jobwatt::views::top {

enum class Style { plain, strong, faint, chosen, heading, chart, problem };

struct Piece {
  std::wstring text;
  Style style = Style::plain;
};

/// What is too long for the screen is cut off when it is drawn.
using ScreenLine = std::vector<Piece>;

struct Screen {
  std::size_t width = 0;
  std::size_t height = 0;
  std::vector<ScreenLine> lines;
  FeedRequest request;  ///< What the feed has to fetch for this screen.
};

/// `delay` is how long the feed has been waiting for an answer.
Screen compose_screen(Browser& browser, Nanos delay, std::size_t width, std::size_t height);

/// "solver (slurm-4711.0): running, 10.0 s, 3 nodes, 24 ranks".
std::string run_phrase(const live::RunView& run);
/// The job's energy and, if that is more, the hardware's.
std::vector<std::string> energy_lines(const live::RunView& run);

}  // namespace jobwatt::views::top
