#pragma once

#include <string>
#include <vector>

#include "formats/meters/added_meter.hpp"

namespace jobwatt::formats::meters {

/// For times that name no zone. Without a `zone` they are taken as local or as UTC, but only if
/// they would cover the node's run in no other zone. It may change this process's time zone. Throws
/// Error.
void convert_to_utc(std::vector<MeterReading>& readings, const std::string& zone,
                    const analysis::NodeSummary& node, const std::string& log_name);

}  // namespace jobwatt::formats::meters
