// Reads recordings as the product does. Prints how many readings they hold, and the part of its
// ticks at which the first energy counter of the last recording was read.
#include <algorithm>
#include <cstdio>
#include <span>

#include <fmt/format.h>

#include "recording/reader.hpp"

namespace jobwatt {
namespace {

class Census : public recording::RecordSink {
 public:
  void describe(const recording::Description& description) override {
    for (const auto& [id, series] : description.series) {
      if (counter_ || series.quantity != recording::quantity::energy) continue;
      counter_ = id;
      period_ = series.period;
    }
  }
  void note(const recording::Event& /*event*/) override {}
  void take(std::span<const recording::Block> blocks) override {
    for (const recording::Block& block : blocks) {
      readings_ +=
          std::ssize(block.values) - std::ranges::count(block.values, recording::no_reading);
      if (std::ranges::count(block.series, counter_) == 0) continue;
      if (ticks_ == 0) first_ = block.times.front();
      last_ = block.times.back();
      ticks_ += std::ssize(block.times);
    }
  }

  std::int64_t readings() const { return readings_; }
  double ticks_taken() const {
    if (ticks_ == 0) return 0;
    // The last reading is taken when the job ends, and not for a tick.
    return static_cast<double>(ticks_ - 1) / static_cast<double>((last_ - first_) / period_ + 1);
  }

 private:
  std::int64_t readings_ = 0;
  std::optional<recording::SeriesId> counter_;
  Nanos period_{};
  std::int64_t ticks_ = 0;
  Instant first_;
  Instant last_;
};

}  // namespace
}  // namespace jobwatt

int main(int count, char** words) try {
  std::int64_t readings = 0;
  double ticks_taken = 0;
  for (const char* path : std::span(words + 1, count - 1)) {
    jobwatt::Census census;
    jobwatt::recording::read_recording(path, census);
    readings += census.readings();
    ticks_taken = census.ticks_taken();
  }
  fmt::print("{} {}\n", readings, ticks_taken);
} catch (const std::exception& error) {
  std::fprintf(stderr, "count_readings: %s\n", error.what());
  return 1;
}
