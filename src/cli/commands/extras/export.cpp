#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "compat/ear/export_ear.hpp"
#include "compat/perun/files/perun_files.hpp"
#include "formats/common/export_request.hpp"
#include "formats/csv/csv_export.hpp"
#include "formats/paraver/paraver_export.hpp"
#include "formats/perfetto/perfetto_export.hpp"
#include "formats/pictures/pictures.hpp"
#include "formats/stacks/stack_exports.hpp"
#include "run/plugins/records.hpp"
#include "views/report/phrases.hpp"

namespace jobwatt::cli {
namespace {

/// Records are lines of a log, so they are printed unless --out asks for a file.
void export_rur(const formats::ExportRequest& request) {
  const auto form = request.options.find("rur-form");
  const bool is_dict = form != request.options.end() && form->second == "dict";
  const std::string records =
      all_records(request.run, is_dict ? run::PayloadForm::dict : run::PayloadForm::list);
  if (request.options.contains("out")) {
    request.out.write(request.stem() + ".rur", records);
  } else {
    request.print(records);
  }
}

const std::map<std::string, formats::Exporter>& exporters() {
  static const std::map<std::string, formats::Exporter> formats{
      // One line for each format.
      {"bench", compat::perun::export_bench},      //
      {"csv", formats::export_csv},                //
      {"ear", compat::ear::export_ear},            //
      {"folded", formats::export_folded},          //
      {"paraver", formats::export_paraver},        //
      {"perfetto", formats::export_perfetto},      //
      {"perun-csv", compat::perun::export_csv},    //
      {"perun-hdf5", compat::perun::export_hdf5},  //
      {"perun-json", compat::perun::export_json},  //
      {"png", formats::export_png},                //
      {"pprof", formats::export_pprof},            //
      {"rur", export_rur},                         //
      {"svg", formats::export_svg},                //
  };
  return formats;
}

std::vector<std::string> format_names() {
  std::vector<std::string> names;
  for (const auto& [name, exporter] : exporters()) names.push_back(name);
  return names;
}

int export_run(const Invocation& invocation) {
  if (!invocation.has("to")) {
    throw UsageError("export needs --to and a format: " + join(format_names(), ", "));
  }
  const std::optional<Nanos> step = invocation.duration("step");
  const Settings settings = invocation.settings();
  const analysis::RunSummary run = invocation.chosen_runs(settings);
  formats::OutputFolder out(invocation.option("out", "."));
  exporters().at(invocation.option("to"))({.run = run,
                                           .facility = facility_of(run, settings),
                                           .step = step,
                                           .options = invocation.options,
                                           .out = out,
                                           .print = print});
  for (const fs::path& file : out.commit()) print(printable(views::path_phrase(file)) + '\n');
  return 0;
}

}  // namespace

Command export_command() {
  return {.name = "export",
          .summary = "Write a run as CSV, as pictures or in another tool's format",
          .operands = "[RUN...]",
          .example =
              "jobwatt export --to csv\n"
              "jobwatt export --to paraver --out trace jobwatt-runs/slurm-lumi-4711.0",
          .description =
              "Without RUN, this exports the latest run. It prints the names of the files that it "
              "wrote.",
          .groups = {SettingGroup::factors},
          .options = {{"to", "FORMAT", join(format_names(), ", "), format_names()},
                      {"out", "DIR", "The folder for the files (default: the current one)"},
                      {"job", "ID", "Add up all runs of this Slurm job or job array"},
                      {"step", "TIME",
                       "Time between values (default: the sampling period, or 10s for ear)"},
                      {"ear-names",
                       "RELEASE",
                       "With --to ear, name the files as EAR 5.0 or 5.1 does (default: 5.0)",
                       {"5.0", "5.1"}},
                      {"rur-form",
                       "FORM",
                       "With --to rur, write records as a list or a dict (default: list)",
                       {"list", "dict"}}},
          .run = export_run};
}

}  // namespace jobwatt::cli
