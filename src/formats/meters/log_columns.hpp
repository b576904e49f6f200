#pragma once

#include <optional>
#include <vector>

#include "formats/meters/meter_log.hpp"

namespace jobwatt::formats::meters {

struct MeterColumn {
  std::size_t column;
  std::optional<MeterUnit> unit;
};

/// Which columns of a log mean what.
struct LogColumns {
  std::vector<MeterColumn> meters;    ///< Each has its unit.
  std::optional<std::size_t> host;    ///< It tells nodes apart.
  std::optional<std::size_t> device;  ///< It tells a node's meters apart.

  /// Throws Error that names the cause.
  static LogColumns of(const TimeTable& log, const LogOptions& options);
};

}  // namespace jobwatt::formats::meters
