#pragma once

#include <functional>
#include <vector>

#include "measure/sources/common/describe.hpp"
#include "measure/sources/common/sensor_file.hpp"

namespace jobwatt::measure {

/// The kernel powers down an idle GPU (runtime suspend). Depending on the driver, a read of its
/// sensors then wakes it or fails, so every read goes through this.
class GpuSleep {
 public:
  /// `folder` is that of its PCI device in /sys.
  explicit GpuSleep(const fs::path& folder);

  bool is_asleep() const;
  /// Whether the kernel is allowed to put it to sleep.
  bool is_possible() const;

  /// The GPU's power, marked for the analysis if it can be 0 W in a sleep.
  Series power(std::string_view device, Signal signal) const;

  /// Call this for each series of the GPU.
  void add(SeriesIndex index, const Series& series);

  /// Calls `read_sensors` unless the GPU sleeps, in which case its power and utilisation are 0 and
  /// the rest has no reading. A counter goes on from where it stood before the sleep.
  void read(Sample& sample, const std::function<void()>& read_sensors);

 private:
  struct Counter {
    SeriesIndex index;
    std::int64_t range;
    std::int64_t last = recording::no_reading;
    std::int64_t offset = 0;
    bool has_slept = false;

    std::int64_t continued(std::int64_t raw);
  };

  SensorFile status_;
  std::vector<SeriesIndex> zero_in_sleep_;
  std::vector<Counter> counters_;
};

}  // namespace jobwatt::measure
