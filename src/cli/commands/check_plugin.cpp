#include "cli/command.hpp"
#include "run/plugins/check.hpp"

namespace jobwatt::cli {

Command check_plugin_command() {
  return {
      .name = "site check-plugin",
      .summary = "Test a plugin, and explain its mistakes",
      .operands = "[STAGE [POST] | NAME...]",
      .example = "jobwatt site check-plugin ./disk_stage.py ./disk_post.py --arg sda",
      .description =
          "This runs the plugin through all its phases. Give its staging program and its "
          "post-processing program, or the names of plugins that are already configured.",
      .settings = {"rur-conf", "plugin-python", "plugin-timeout"},
      .options =
          {{"arg", "TEXT", "Pass this to the programs as --arg"},
           {"name", "NAME", "The plugin's name (default: taken from STAGE)"},
           {"output", "PROGRAM", "Pass the result to this output plugin"},
           {"as-site", "",
            "Use site mode's environment, and its ownership checks for programs that root runs"}},
      .run = [](const Invocation& invocation) {
        const run::CheckRequest request{
            .operands = invocation.operands,
            .name = invocation.option("name"),
            .output_program = invocation.option("output"),
            .arg = invocation.option("arg"),
            .owner = invocation.has("as-site") ? run::PluginOwner::site : run::PluginOwner::user};
        return check_plugins(request, invocation.settings(), print_now) ? 0 : 1;
      }};
}

}  // namespace jobwatt::cli
