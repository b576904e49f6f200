#pragma once

#include <string_view>

#include "recording/series.hpp"

// Short ways to describe the usual series.

namespace jobwatt::measure {

/// Watts that no such hardware draws. They are generous: their job is to catch garbage.
namespace most_watts {
inline constexpr double package = 1500;
inline constexpr double dram = 500;
inline constexpr double gpu = 3000;
inline constexpr double module = 6000;
inline constexpr double node = 50'000;
}  // namespace most_watts

/// How a sensor gives its numbers.
struct Signal {
  double scale = 1;
  Nanos update_period{};
  double limit = 0;
  std::int64_t range = 0;
  Nanos window{};
  bool zero_when_asleep = false;
};

recording::Series gauge_series(std::string_view device, std::string_view quantity,
                               std::string_view unit, const Signal& signal = {});
recording::Series counter_series(std::string_view device, std::string_view quantity,
                                 std::string_view unit, const Signal& signal = {});
recording::Series energy_series(std::string_view device, const Signal& signal);
recording::Series power_series(std::string_view device, const Signal& signal);

/// CPU time in the kernel's clock ticks.
recording::Series tick_series(std::string_view device);

/// The length of such a tick.
Nanos clock_tick();

}  // namespace jobwatt::measure
