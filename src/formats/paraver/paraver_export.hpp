#pragma once

#include "formats/common/export_request.hpp"

namespace jobwatt {

/// A Paraver trace with its views.
void export_paraver(const ExportRequest& request);

}  // namespace jobwatt
