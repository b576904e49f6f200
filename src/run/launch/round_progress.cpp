#include "run/launch/round_progress.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/status_line.hpp"
#include "base/units.hpp"

namespace jobwatt::run {

void RoundProgress::finish_round() {
  constexpr int most_lines = 20;
  ++done_;
  if (!wanted_ || !passed(next_) || (done_ - told_) * most_lines < rounds_ || !is_watched()) return;
  const double left_s = to_seconds(BootClock::now() - began_) / done_ * (rounds_ - done_);
  print_message(
      fmt::format("{} of {} rounds done, about {} left", done_, rounds_, format_seconds(left_s)));
  told_ = done_;
  next_ = after(2s);
}

}  // namespace jobwatt::run
