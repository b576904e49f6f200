#include "analysis/load_runs.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
#include "base/progress.hpp"
#include "base/status_line.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "cli/command.hpp"
#include "compat/codecarbon/import_codecarbon.hpp"
#include "compat/ear/import_ear.hpp"
#include "compat/perun/files/perun_files.hpp"
#include "formats/common/importing.hpp"
#include "formats/meters/meter_log.hpp"
#include "formats/meters/prometheus.hpp"
#include "formats/meters/sacct.hpp"
#include "recording/run_folder.hpp"
#include "views/list/output.hpp"
#include "views/report/overview.hpp"
#include "views/report/report.hpp"

namespace jobwatt::cli {
namespace {

std::vector<formats::meters::AddedSeries> added_series(const Invocation& invocation,
                                                       const Settings& settings,
                                                       const analysis::RunSummary& run) {
  const std::optional<std::string> log = invocation.only_operand();
  if (!log) {
    return formats::meters::fetch_from_prometheus(
        {invocation.option("prometheus"), invocation.option("metric"), invocation.option("unit"),
         invocation.option("covers"), invocation.option("host-label"),
         invocation.option("instance"), settings.tls_ca, settings.sysfs,
         settings.node_name.empty() ? host_name() : settings.node_name},
        run);
  }
  const std::string columns = invocation.option("column");
  formats::meters::LogOptions options{
      .kind = formats::meters::kind_that_covers(invocation.option("covers")),
      .unit = invocation.option("unit"),
      .time_zone = invocation.option("time-zone"),
      .node = invocation.option("node")};
  for (const std::string_view column : split(columns, ',')) options.columns.emplace_back(column);
  return read_meter_log(
      TimeTable::parse(read_text_file(*log, largest_time_table_bytes, Writer::program), *log),
      options, run);
}

int import_meter(const Invocation& invocation) {
  const std::array given{!invocation.operands.empty(), invocation.has("prometheus"),
                         invocation.has("sacct")};
  if (std::ranges::count(given, true) != 1)
    throw UsageError("--into takes one of a meter's log, --prometheus URL and --sacct");
  const Settings settings = invocation.settings();
  const fs::path folder = recording::resolve_run(invocation.option("into"), settings.out);
  const analysis::RunSummary before = analysis::load_runs({folder}, {.show_progress = true});
  formats::meters::require_finished(before);
  if (invocation.has("sacct")) {
    formats::meters::add_energy_from_sacct(before);
  } else {
    formats::meters::add_meters(before, added_series(invocation, settings, before));
  }
  const analysis::RunSummary run = analysis::load_runs({folder}, {.show_progress = true});
  print(views::closing_text(run, facility_of(run, settings)));
  return 0;
}

int import_files(const Invocation& invocation) {
  if (invocation.has("into")) return import_meter(invocation);
  if (!invocation.options.empty())
    throw UsageError("--" + invocation.options.begin()->first +
                     " is for adding a meter, and needs --into RUN");
  if (invocation.operands.empty()) throw UsageError("import needs a file or a folder");
  const std::vector<formats::Importer> importers{
      // One line for each format.
      compat::codecarbon::importer(),
      compat::ear::importer(),
      compat::perun::importer(),
  };
  const Settings settings = invocation.settings();
  std::vector<views::list::Row> rows;
  const std::vector<fs::path> folders = import_runs(
      {invocation.operands.begin(), invocation.operands.end()}, importers, settings.out);
  ProgressBar progress("Reading runs", folders.size());
  for (const fs::path& folder : folders) {
    progress.show(rows.size());
    const analysis::RunSummary& run =
        rows.emplace_back(views::list::row_of(analysis::load_runs({folder}), settings)).run;
    for (const std::string& line : views::warning_lines(run, false))
      print_message(run.id() + ": " + line);
  }
  clear_status_line();
  const views::list::Request without_tags{
      .columns = "id,name,started_at,state,node_count,duration_s,job_share_joules,basis,co2e_g"};
  print(list_table(views::list::Listing(std::move(rows), without_tags)).text(""));
  return 0;
}

}  // namespace

Command import_command() {
  return {
      .name = "import",
      .summary = "Import another tool's results, or a power meter's log",
      .operands = "PATH...",
      .example =
          "jobwatt import emissions.csv perun_results/train.hdf5 ear_metrics/\n"
          "jobwatt import --into before --covers node plug.csv",
      .description =
          "Files from CodeCarbon, perun or EAR become new runs. With --into, a meter's readings "
          "are added to a finished run, from a log file, from Prometheus or from Slurm's database.",
      .groups = {SettingGroup::storage},
      .settings = {"tls-ca", "sysfs", "node-name"},
      .options =
          {{"into", "RUN", "Add a meter's readings to this run"},
           {"covers",
            "PART",
            "What the meter measures: node, cpu, dram or gpu",
            {"node", "cpu", "dram", "gpu"}},
           {"column",
            "HEADINGS",
            "The log's column of power or energy, or several columns to add up",
            {},
            true},
           {"unit", "UNIT",
            "The readings' unit, such as W or kWh, if the column or metric does not name it"},
           {"time-zone", "ZONE",
            "The log's time zone, if its times have none: UTC, local, +01:00 or Europe/Paris"},
           {"node", "NAME", "The node that the log belongs to, if the run has several"},
           {"sacct", "", "Take the energy of the run's step from Slurm's database"},
           {"prometheus", "URL",
            "Take the readings of well-known exporters from this Prometheus server"},
           {"metric", "NAME", "Take this Prometheus metric instead"},
           {"host-label", "LABEL",
            "The Prometheus label that names the node, if it is not instance, hostname or node"},
           {"instance", "VALUE",
            "That label's value for a run on one node, if it is not the node's name"}},
      .run = import_files};
}

}  // namespace jobwatt::cli
