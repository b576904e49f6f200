#include "base/progress.hpp"

#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "base/descriptor.hpp"

namespace jobwatt {

ProgressBar::ProgressBar(std::string_view label, std::uint64_t total)
    : label_(label),
      total_(total),
      wanted_(!label.empty() && total > 0 && isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (shown_) write_all(STDERR_FILENO, "\r\033[K");
}

void ProgressBar::show(std::uint64_t done) {
  if (!wanted_ || !passed(next_)) return;
  constexpr std::size_t width = 30;
  const std::uint64_t percent = 100 * std::min(done, total_) / total_;
  write_all(STDERR_FILENO, fmt::format("\r{} [{:<{}}] {}%", label_,
                                       std::string(width * percent / 100, '#'), width, percent));
  shown_ = true;
  next_ = after(100ms);
}

}  // namespace jobwatt
