#include "base/progress.hpp"

#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "base/status_line.hpp"

namespace jobwatt {

ProgressBar::ProgressBar(std::string_view label, std::uint64_t total)
    : label_(label),
      total_(total),
      wanted_(!label.empty() && total > 0 && isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (shown_) clear_status_line();
}

void ProgressBar::show(std::uint64_t done) {
  if (!wanted_ || !passed(next_)) return;
  constexpr std::size_t width = 30;
  const std::uint64_t percent = 100 * std::min(done, total_) / total_;
  show_status_line(fmt::format("{:.40} [{:<{}}] {}%", label_,
                               std::string(width * percent / 100, '#'), width, percent));
  shown_ = true;
  next_ = after(100ms);
}

}  // namespace jobwatt
