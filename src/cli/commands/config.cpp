#include "cli/command.hpp"

namespace jobwatt::cli {

Command config_command() {
  using enum SettingGroup;
  return {.name = "config",
          .summary = "Print the current settings, and where each comes from",
          .example =
              "jobwatt config\n"
              "jobwatt config --country FR --pue 1.2 > my-settings.toml",
          .description = "The output is a valid jobwatt.toml, in which defaults are comments.",
          .groups = {storage, run, sensors, estimate, factors, plugins},
          .run = [](const Invocation& invocation) {
            print(to_toml(invocation.settings()));
            return 0;
          }};
}

}  // namespace jobwatt::cli
