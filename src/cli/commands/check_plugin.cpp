#include "cli/command.hpp"
#include "run/plugins/check.hpp"

namespace jobwatt::cli {

Command check_plugin_command() {
  return {.name = "site check-plugin",
          .summary = "Run a plugin through all its phases, and explain what it gets wrong",
          .operands = "[STAGE [POST] | NAME...]",
          .example = "jobwatt site check-plugin ./disk_stage.py ./disk_post.py --arg sda",
          .settings = {"rur-conf", "plugin-python", "plugin-timeout"},
          .options = {{"arg", "TEXT", "What the programs get as --arg"},
                      {"name", "NAME", "The plugin's name; by default from STAGE"},
                      {"output", "PROGRAM", "An output plugin to give the result to"},
                      {"as-site", "", "With a site's environment, and its rules for root's files"}},
          .run = [](const Invocation& invocation) {
            const run::CheckRequest request{.operands = invocation.operands,
                                            .name = invocation.option("name"),
                                            .output_program = invocation.option("output"),
                                            .arg = invocation.option("arg"),
                                            .owner = invocation.has("as-site")
                                                         ? run::PluginOwner::site
                                                         : run::PluginOwner::user};
            return check_plugins(request, invocation.settings(), print_now) ? 0 : 1;
          }};
}

}  // namespace jobwatt::cli
