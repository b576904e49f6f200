#pragma once

#include "formats/common/export_request.hpp"

namespace jobwatt::formats {

/// A trace for Perfetto's viewer and its trace processor.
void export_perfetto(const ExportRequest& request);

}  // namespace jobwatt::formats
