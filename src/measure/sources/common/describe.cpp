#include "measure/sources/common/describe.hpp"

#include <unistd.h>

namespace jobwatt::measure {

Series gauge_series(std::string_view device, std::string_view quantity, std::string_view unit,
                    const Signal& signal) {
  return {.device = std::string(device),
          .quantity = std::string(quantity),
          .unit = std::string(unit),
          .scale = signal.scale,
          .range = signal.range,
          .limit = signal.limit,
          .update_period = signal.update_period,
          .window = signal.window,
          .zero_when_asleep = signal.zero_when_asleep};
}

Series counter_series(std::string_view device, std::string_view quantity, std::string_view unit,
                      const Signal& signal) {
  Series series = gauge_series(device, quantity, unit, signal);
  series.is_counter = true;
  return series;
}

Series energy_series(std::string_view device, const Signal& signal) {
  return counter_series(device, quantity::energy, "J", signal);
}

Series power_series(std::string_view device, const Signal& signal) {
  return gauge_series(device, quantity::power, "W", signal);
}

Series tick_series(std::string_view device) {
  return counter_series(device, quantity::cpu_time, "s",
                        {.scale = to_seconds(clock_tick()), .update_period = clock_tick()});
}

Nanos clock_tick() { return Nanos(1s) / sysconf(_SC_CLK_TCK); }

}  // namespace jobwatt::measure
