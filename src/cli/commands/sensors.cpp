#include "cli/command.hpp"
#include "cli/sensor_listing.hpp"

namespace jobwatt::cli {

Command sensors_command() {
  return {.name = "sensors",
          .summary = "Show which sensors work here, and how to get more",
          .example =
              "jobwatt sensors\n"
              "srun --nodes 1 jobwatt sensors",
          .description =
              "For each source of readings, this shows the current values, or why the source "
              "cannot be read and what would help.",
          .groups = {SettingGroup::sensors, SettingGroup::estimate},
          .run = [](const Invocation& invocation) {
            const Settings settings = invocation.settings();
            print(sensor_listing(measure::scan_sources(settings, 300ms), settings));
            return 0;
          }};
}

}  // namespace jobwatt::cli
