#include "cli/command.hpp"

namespace jobwatt::cli {

Command config_command() {
  using enum SettingGroup;
  return {.name = "config",
          .summary = "Print the settings in force, and where each comes from, as a jobwatt.toml",
          .example = "jobwatt config --pue 1.2 > ~/.config/jobwatt/jobwatt.toml",
          .groups = {storage, run, sensors, estimate, factors, plugins},
          .run = [](const Invocation& invocation) {
            print(to_toml(invocation.settings()));
            return 0;
          }};
}

}  // namespace jobwatt::cli
