#include "measure/sources/gpu/gpu_sleep.hpp"

#include <array>

#include "base/text.hpp"

namespace jobwatt::measure {

GpuSleep::GpuSleep(const fs::path& folder) : status_(folder / "power/runtime_status") {}

bool GpuSleep::is_asleep() const {
  if (!status_) return false;
  std::array<char, 32> buffer;
  const std::string_view status = trim(status_.head(buffer).value_or(""));
  return status == "suspended" || status == "suspending" || status == "resuming";
}

bool GpuSleep::is_possible() const {
  if (!status_ || read_trimmed(status_.path()) == "unsupported") return false;
  return read_trimmed(status_.path().parent_path() / "control") != "on";
}

Series GpuSleep::power(std::string_view device, Signal signal) const {
  signal.zero_when_asleep = is_possible();
  return power_series(device, signal);
}

void GpuSleep::add(SeriesIndex index, const Series& series) {
  if (series.is_counter) {
    counters_.push_back({index, series.range});
  } else if (series.quantity == quantity::power || series.quantity == quantity::utilisation) {
    zero_in_sleep_.push_back(index);
  }
}

void GpuSleep::read(Sample& sample, const std::function<void()>& read_sensors) {
  if (!is_asleep()) {
    std::string earlier_failure = sample.failure();
    read_sensors();
    if (sample.failure() == earlier_failure || !is_asleep()) {
      for (Counter& counter : counters_) {
        sample.set(counter.index, counter.continued(sample.value(counter.index)));
      }
      return;
    }
    // It fell asleep between the look and the read.
    sample.fail(std::move(earlier_failure));
  }
  for (const SeriesIndex index : zero_in_sleep_) sample.set(index, 0);
  for (Counter& counter : counters_) {
    counter.has_slept = true;
    sample.set(counter.index, recording::no_reading);
  }
}

std::int64_t GpuSleep::Counter::continued(std::int64_t raw) {
  if (raw == recording::no_reading) return recording::no_reading;
  // Without power the hardware may lose its count, and Intel's drivers take that for a wrap.
  if (std::exchange(has_slept, false) && last != recording::no_reading) {
    offset = last - raw;
    return recording::no_reading;
  }
  if (__builtin_add_overflow(raw, offset, &raw)) return recording::no_reading;
  if (range > 0) raw = (raw % range + range) % range;
  // A count below zero follows a reset, which the analysis must see as a step back.
  if (raw < 0) raw -= std::exchange(offset, 0);
  return last = raw;
}

}  // namespace jobwatt::measure
