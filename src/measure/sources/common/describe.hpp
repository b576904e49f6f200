#pragma once

#include <string_view>

#include "recording/series.hpp"

// Short ways to describe the usual series.

namespace jobwatt::measure {

// A source describes itself in the recording's terms.
using recording::Device;
using recording::DeviceKind;
using recording::Series;
namespace device_name = recording::device_name;
namespace quantity = recording::quantity;

/// Watts that no such hardware draws. They are generous: their job is to catch garbage.
namespace most_watts {
inline constexpr double package = 1500;
inline constexpr double dram = 500;
inline constexpr double gpu = 3000;
inline constexpr double module = 6000;
inline constexpr double node = recording::most_node_watts;
}  // namespace most_watts

/// How a sensor gives its numbers.
struct Signal {
  double scale = 1;  ///< From a raw reading to the unit: 1e-6 for microwatts.
  /// How often the hardware has a new value. It is read no faster, and measures no shorter round.
  Nanos update_period{};
  double limit = 0;        ///< The most watts that can be true, from `most_watts`; 0 if unknown.
  std::int64_t range = 0;  ///< The raw value at which a counter wraps; 0 if it never does.
  Nanos window{};          ///< The time over which a gauge averages.
  bool zero_when_asleep = false;
};

Series gauge_series(std::string_view device, std::string_view quantity, std::string_view unit,
                    const Signal& signal = {});
Series counter_series(std::string_view device, std::string_view quantity, std::string_view unit,
                      const Signal& signal = {});
Series energy_series(std::string_view device, const Signal& signal);
Series power_series(std::string_view device, const Signal& signal);

/// CPU time in the kernel's clock ticks.
Series tick_series(std::string_view device);

/// The length of such a tick.
Nanos clock_tick();

}  // namespace jobwatt::measure
