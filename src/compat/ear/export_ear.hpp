#pragma once

#include <chrono>

#include "formats/common/export_request.hpp"

namespace jobwatt::compat::ear {

enum class NodeFiles {
  none,
  until_5_0,  ///< ear.HOST.time.csv and ear.HOST.time.loops.csv
  from_5_1,   ///< ear_HOST_apps.csv and ear_HOST_loops.csv
};

inline constexpr std::chrono::seconds default_window{10};

/// The two joined files, a pair for each node, and a file with the basis. Throws Error.
void write_ear_files(const analysis::RunSummary& run, NodeFiles node_files,
                     std::chrono::seconds window, formats::OutputFolder& out);

void export_ear(const formats::ExportRequest& request);

}  // namespace jobwatt::compat::ear
