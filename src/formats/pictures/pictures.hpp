#pragma once

#include <string>

#include "analysis/run_summary.hpp"
#include "formats/common/export_request.hpp"

// Each function returns the bytes of a file, whose caption gives the basis and the coverage of its
// figures. They throw Error.

namespace jobwatt::formats {

enum class PictureFormat { png, svg };

/// A bar for each node, under the total.
std::string draw_average_power(const analysis::RunSummary& run, PictureFormat format);
std::string draw_accumulated_energy(const analysis::RunSummary& run, PictureFormat format);

/// average_power, accumulated_energy and power_over_time.
void export_png(const ExportRequest& request);
void export_svg(const ExportRequest& request);

}  // namespace jobwatt::formats
