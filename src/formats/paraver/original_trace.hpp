#pragma once

#include <cstdint>
#include <string>

#include "base/files.hpp"
#include "formats/paraver/trace_reader.hpp"
#include "formats/paraver/trace_writer.hpp"

namespace jobwatt::formats::paraver {

/// The trace in a COMPSs log folder, or in any folder that has just one. Throws Error.
fs::path find_trace(const fs::path& folder);

/// A trace that a run is merged into, with what its .pcf and .row say. Failures throw Error.
struct OriginalTrace {
  fs::path path;
  TraceLayout layout;
  std::string pcf;
  EventLabels labels;

  OriginalTrace(fs::path trace, TraceLayout header);

  /// By its number or its label.
  std::uint32_t find_type(const std::string& name) const;
  /// The first of a range of types that it does not label.
  std::uint32_t first_free_type() const;
  /// Reads it again, and gives its lines in order of time.
  void copy_lines(bool sorted, const fs::path& scratch, const TraceWriter::LineSink& take) const;
};

}  // namespace jobwatt::formats::paraver
