#pragma once

#include <string>
#include <vector>

#include "base/time_table.hpp"
#include "formats/meters/added_meter.hpp"

namespace jobwatt::formats::meters {

/// What the user says of a log. Whatever is empty has to follow from the log itself.
struct LogOptions {
  recording::DeviceKind kind = recording::DeviceKind::node;
  std::vector<std::string> columns;  ///< Headings. Each is a meter, and they are added up.
  std::string unit;
  std::string time_zone;  ///< "UTC", "+01:00", "local" or "Europe/Paris".
  std::string node;
};

/// The log of a wall meter, a PDU or nvidia-smi. Throws Error that names the cause, also if it does
/// not cover the run.
std::vector<AddedSeries> read_meter_log(const TimeTable& log, const LogOptions& options,
                                        const analysis::RunSummary& run);

}  // namespace jobwatt::formats::meters
