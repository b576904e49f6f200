#pragma once

#include <vector>

#include "measure/sources/common/file_source.hpp"
#include "measure/sources/common/hwmon.hpp"

namespace jobwatt::measure {

/// An ACPI power meter. Grace has several, and says what each covers; other firmware does not.
struct PowerMeter {
  Hwmon hwmon;
  std::string grace_scope;  ///< Module, Grace, CPU or SysIO; empty on other machines.
  int socket = 0;

  void add_to(FileSource& source, const Device& device, double most_watts) const;
};

std::vector<PowerMeter> find_power_meters(const SourceContext& context);

std::string power_meter_remedy();

}  // namespace jobwatt::measure
