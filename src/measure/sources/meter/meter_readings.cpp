#include "measure/sources/meter/meter_readings.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"
#include "measure/sources/common/describe.hpp"

namespace jobwatt::measure {
namespace {

constexpr Nanos meter_update_period = 1s;
/// Like a register, a value stands until the next. This covers a meter that is one beat late.
constexpr Nanos meter_value_life = 2500ms;
constexpr std::size_t most_meter_series = 256;

/// "node" for itself, and "node-" for "node-psu1". Nothing if `name` is not of that word.
std::optional<std::string> family_of(const std::string& name, const std::string& word,
                                     bool needs_dash) {
  if (name == word) return word;
  if (name.starts_with(needs_dash ? word + '-' : word)) return word + '-';
  return std::nullopt;
}

}  // namespace

Device MeterReadings::meter_named(const std::string& name) {
  using enum DeviceKind;
  for (const auto& [word, kind] :
       {std::pair{"node", node}, {"wall", node}, {"cpu", cpu}, {"dram", dram}}) {
    const auto family = family_of(lower_case(name), word, kind == node);
    // "node" beside "wall" or "node-psu1" is the same energy again, so the first form wins.
    if (family && families_.try_emplace(kind, *family).first->second == *family) {
      return {.name = name, .kind = kind, .preference = kind == node ? 30 : 25};
    }
  }
  return {.name = name};
}

SeriesIndex MeterReadings::series_of(const MeterLine& line) {
  const Signal signal{line.scale, meter_update_period};
  Series wanted;
  if (line.unit == "W") {
    wanted = power_series(line.name, signal);
  } else if (line.unit == "J") {
    wanted = energy_series(line.name, signal);
  } else {
    // On a device of their own, so that "cpu 61 degC" is not taken for a meter of the CPU.
    const std::string quantity = line.name + '-' + to_identifier(line.unit);
    wanted = gauge_series("gauges", quantity, line.unit, signal);
  }
  const auto known = std::ranges::find_if(catalog().series, [&](const Series& series) {
    return series.device == wanted.device && series.quantity == wanted.quantity;
  });
  if (known != catalog().series.end()) return known - catalog().series.begin();

  if (values_.size() == most_meter_series) {
    throw Error(
        fmt::format("the meter command printed more than {} different names", most_meter_series));
  }
  if (std::ranges::count(catalog().devices, wanted.device, &Device::name) == 0) {
    add_device(meter_named(wanted.device));
  }
  values_.emplace_back();
  return add_series(std::move(wanted));
}

void MeterReadings::take(const MeterLine& line) {
  Value& value = values_[series_of(line)];
  value.latest = line.raw;
  value.unread_sum += static_cast<double>(line.raw);
  ++value.unread_count;
  value.expiry = after(meter_value_life);
}

bool MeterReadings::publish(Sample& sample) {
  bool any = false;
  for (SeriesIndex series = 0; series < values_.size(); ++series) {
    Value& value = values_[series];
    if (value.unread_count == 0 && passed(value.expiry)) continue;
    // The mean of a fast meter's power lines holds all of the energy; the last one does not.
    const bool averaged =
        value.unread_count > 1 && catalog().series[series].quantity == quantity::power;
    sample.set(series,
               averaged ? std::llround(value.unread_sum / value.unread_count) : value.latest);
    value.unread_sum = 0;
    value.unread_count = 0;
    any = true;
  }
  return any;
}

void MeterReadings::discard_values() { std::ranges::fill(values_, Value{}); }

}  // namespace jobwatt::measure
