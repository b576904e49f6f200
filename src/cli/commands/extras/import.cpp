#include "analysis/load_runs.hpp"
#include "base/error.hpp"
#include "cli/command.hpp"
#include "compat/ear/import_ear.hpp"
#include "compat/perun/files/perun_files.hpp"
#include "formats/common/importing.hpp"
#include "views/report/overview.hpp"
#include "views/report/report.hpp"

namespace jobwatt::cli {
namespace {

int import_files(const Invocation& invocation) {
  if (invocation.operands.empty()) throw UsageError("import needs a file or a folder");
  const std::vector<formats::Importer> importers{
      // One line for each format.
      compat::ear::importer(),
      compat::perun::importer(),
  };
  std::vector<analysis::RunSummary> runs;
  for (const fs::path& folder :
       import_runs({invocation.operands.begin(), invocation.operands.end()}, importers,
                   invocation.settings().out)) {
    const analysis::RunSummary& run = runs.emplace_back(analysis::load_runs({folder}));
    for (const std::string& line : views::warning_lines(run, false))
      print_message(run.id() + ": " + line);
  }
  print(views::list_text(runs));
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

}  // namespace jobwatt::cli
