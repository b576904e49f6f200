#include "analysis/load_runs.hpp"
#include "base/error.hpp"
#include "cli/command.hpp"
#include "compat/ear/import_ear.hpp"
#include "compat/perun/files/perun_files.hpp"
#include "formats/common/importing.hpp"
#include "views/report/overview.hpp"
#include "views/report/report.hpp"

namespace jobwatt {
namespace {

int import_files(const Invocation& invocation) {
  if (invocation.operands.empty()) throw UsageError("import needs a file or a folder");
  const std::vector<Importer> importers{
      // One line for each format.
      ear::importer(),
      perun::importer(),
  };
  std::vector<RunSummary> runs;
  for (const fs::path& folder :
       import_runs({invocation.operands.begin(), invocation.operands.end()}, importers,
                   invocation.settings().out)) {
    const RunSummary& run = runs.emplace_back(load_runs({folder}));
    for (const std::string& line : warning_lines(run, false)) print_message(run.id() + ": " + line);
  }
  print(list_text(runs));
  return 0;
}

}  // namespace

Command import_command() {
  return {.name = "import",
          .summary = "Make runs from the files of perun or EAR",
          .operands = "PATH...",
          .example = "jobwatt import perun_results/train.hdf5 ear_metrics/",
          .groups = {SettingGroup::storage},
          .run = import_files};
}

}  // namespace jobwatt
