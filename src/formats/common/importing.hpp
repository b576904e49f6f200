#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "formats/common/output_folder.hpp"
#include "formats/common/recording_builder.hpp"

namespace jobwatt::formats {

/// The recordings of one run. Their headers have the same id, which `is_identifier` accepts.
using ImportedRun = std::vector<RecordingBuilder>;

struct Importer {
  std::string_view name;  ///< "perun's HDF5 and JSON"
  /// Decides by content. `start` is from `first_bytes`.
  bool (*recognises)(const fs::path& file, std::string_view start);
  /// Gets all its files at once, since one run may be spread over several. Throws Error.
  std::vector<ImportedRun> (*read)(const std::vector<fs::path>& files);
  /// For a tool that keeps adding to a run of one node: how far the run had come. An import then
  /// replaces an earlier one of the same run, unless that had come further.
  std::optional<double> (*progress)(const recording::Header& header) = nullptr;
};

/// The first 64 KiB, by which a file is recognised. Throws Error.
std::string first_bytes(const fs::path& file);

/// Makes runs in `out` from these files, and from those that it recognises in these folders, and
/// returns their folders. Nothing is written unless all can be read. Throws Error, also once it has
/// written the others if some have ids that other runs have taken.
std::vector<fs::path> import_runs(const std::vector<fs::path>& paths,
                                  const std::vector<Importer>& importers, const fs::path& out);

/// The run appears whole or not at all, and saving it again changes nothing. Returns its folder, or
/// nothing if another run has its id. Throws Error.
std::optional<fs::path> save_run(const ImportedRun& run, OutputFolder& out);

/// Whether two figures for the same energy are more than 1% apart.
bool totals_differ(double joules, double stated_joules);

/// Gives the run a warning if its energy differs from a total that its files state. They may state
/// it in several places. `source` names those files: "perun's file".
void check_stated_totals(ImportedRun& run, const std::vector<double>& stated_joules,
                         std::string_view source);

}  // namespace jobwatt::formats
