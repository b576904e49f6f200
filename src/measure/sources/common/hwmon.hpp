#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "measure/sources/source.hpp"

namespace jobwatt::measure {

/// One folder of /sys/class/hwmon.
struct Hwmon {
  fs::path folder;
  std::string driver;  ///< What its `name` file holds.

  /// Older drivers keep their files in device/.
  fs::path file(std::string_view name) const;
  /// Empty if there is no such file.
  std::string text(std::string_view name) const;
};

/// In the order of the devices behind them, as the folders' own numbers change between boots.
std::vector<Hwmon> find_hwmons(const SourceContext& context,
                               std::initializer_list<std::string_view> drivers);

/// "no WHAT in /sys/class/hwmon".
std::string no_hwmon(const SourceContext& context, std::string_view what);

std::string hwmon_remedy(std::string_view source, std::string_view driver, std::string_view files);

}  // namespace jobwatt::measure
