#pragma once

#include "formats/common/export_request.hpp"

// A run's call stacks with their energy, for other tools. A run without --profile gives its
// programs.

namespace jobwatt::formats {

/// A line for each stack, "program;main;solve MICROJOULES", as flame-graph tools read it.
void export_folded(const ExportRequest& request);
void export_pprof(const ExportRequest& request);

}  // namespace jobwatt::formats
