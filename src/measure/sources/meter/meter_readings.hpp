#pragma once

#include <map>
#include <string>
#include <vector>

#include "measure/sources/meter/meter_line.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure {

/// A source whose devices and series are whatever a meter's lines name.
class MeterReadings : public Source {
 public:
  /// Whether any device enters a total.
  bool counts_something() const { return !families_.empty(); }

 protected:
  /// Throws Error if the line would be one series too many.
  void take(const MeterLine& line);
  /// False if no series has a recent value.
  bool publish(Sample& sample);
  void discard_values();

 private:
  struct Value {
    std::int64_t latest = 0;
    double unread_sum = 0;
    int unread_count = 0;
    Deadline expiry;
  };

  SeriesIndex series_of(const MeterLine& line);
  Device meter_named(const std::string& name);

  std::vector<Value> values_;  ///< By series.
  /// The form of name, such as "node" or "wall-", that is counted for each kind of hardware.
  std::map<DeviceKind, std::string> families_;
};

}  // namespace jobwatt::measure
