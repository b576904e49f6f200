#pragma once

#include <optional>
#include <string>

#include "base/environment.hpp"
#include "base/files.hpp"

namespace jobwatt::measure::parsec {

struct ExportOptions {
  std::string token;        ///< Tells this job's files from all others.
  std::optional<int> rank;  ///< If it is one of several.
  std::string counters;     ///< The setting of that name.
  fs::path trace_folder;
};

/// How a job is made to export its properties.
struct Export {
  std::string segment;
  Environment variables;  ///< To be added to the job's.
};

/// Keeps what the user has chosen in `environment` or in ~/.parsec/mca-params.conf, as far as the
/// export allows.
Export plan_export(const ExportOptions& request, const Environment& environment);

/// Whether `plan_export` made this name up, so that nobody else has a use for the segment.
bool is_our_segment(std::string_view name);

}  // namespace jobwatt::measure::parsec
