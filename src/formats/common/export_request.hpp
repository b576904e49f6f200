#pragma once

#include <map>
#include <optional>
#include <string>

#include "analysis/facility.hpp"
#include "formats/common/output_folder.hpp"
#include "views/report/report.hpp"

namespace jobwatt::formats {

struct ExportRequest {
  const analysis::RunSummary& run;
  analysis::Facility facility;
  std::optional<Nanos> step;                   ///< If the user chose one.
  std::map<std::string, std::string> options;  ///< The command's flags, for those of one format.
  OutputFolder& out;
  views::Output print;  ///< To standard output.

  /// What to name files after. It is safe in a path.
  std::string stem() const;
};

/// Throws Error.
using Exporter = void (*)(const ExportRequest&);

/// For a format that cannot say how its joules are known: writes `STEM.basis.json` with the basis,
/// coverage and missing time of the run and of each node, its warnings, and `notes` on the format.
void write_basis_file(const analysis::RunSummary& run, const std::string& stem,
                      const std::vector<std::string>& notes, OutputFolder& out);

/// Why `field`, which its readers take for a whole node's measurement, holds less or an estimate.
/// Nothing if it does not.
std::optional<std::string> whole_node_caveat(const analysis::RunSummary& run,
                                             std::string_view field);

}  // namespace jobwatt::formats
