#include "cli/command.hpp"
#include "cli/sensor_listing.hpp"

namespace jobwatt::cli {

Command sensors_command() {
  return {.name = "sensors",
          .summary = "List every source: what it reads here, or why it cannot",
          .example = "srun --nodes 1 jobwatt sensors",
          .groups = {SettingGroup::sensors, SettingGroup::estimate},
          .run = [](const Invocation& invocation) {
            const Settings settings = invocation.settings();
            print(sensor_listing(measure::scan_sources(settings, 300ms), settings));
            return 0;
          }};
}

}  // namespace jobwatt::cli
