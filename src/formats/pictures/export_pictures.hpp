#pragma once

#include "formats/common/export_request.hpp"

namespace jobwatt::formats {

/// average_power, accumulated_energy and power_over_time.
void export_png(const ExportRequest& request);
void export_svg(const ExportRequest& request);

}  // namespace jobwatt::formats
