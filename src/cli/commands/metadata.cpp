#include "analysis/load_runs.hpp"
#include "cli/command.hpp"
#include "measure/sampler/sensor_scan.hpp"
#include "recording/run_folder.hpp"
#include "views/report/report.hpp"

namespace jobwatt::cli {

Command metadata_command() {
  return {.name = "metadata",
          .summary = "Print a run's hardware and settings as JSON",
          .operands = "[RUN]",
          .example = "jobwatt metadata jobwatt-runs",
          .description =
              "This shows the command, hosts, CPU and GPU models, kernel and settings that the run "
              "recorded. Without RUN, it describes this machine.",
          .groups = {SettingGroup::storage, SettingGroup::sensors},
          .run = [](const Invocation& invocation) {
            const Settings settings = invocation.settings();
            if (const auto place = invocation.only_operand()) {
              const analysis::RunSummary run = analysis::load_runs(
                  {recording::resolve_run(*place, settings.out)}, {.show_progress = true});
              print(views::metadata_json(run.nodes, run.header));
            } else {
              const analysis::NodeSummary node = measure::scan_node(settings);
              print(views::metadata_json({node}, node.header));
            }
            return 0;
          }};
}

}  // namespace jobwatt::cli
