#pragma once

#include "formats/common/export_request.hpp"

namespace jobwatt::formats {

/// One table with a row for each node, interval and curve.
void export_csv(const ExportRequest& request);

}  // namespace jobwatt::formats
