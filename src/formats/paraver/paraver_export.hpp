#pragma once

#include "formats/common/export_request.hpp"

namespace jobwatt::formats {

/// STEM.prv, .pcf and .row. Returns what someone who opens them should know. Throws Error.
std::vector<std::string> write_paraver_trace(const analysis::RunSummary& run,
                                             std::optional<Nanos> step, const std::string& stem,
                                             OutputFolder& out);

/// A Paraver trace with its views.
void export_paraver(const ExportRequest& request);

}  // namespace jobwatt::formats
