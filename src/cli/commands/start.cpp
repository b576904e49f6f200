#include "cli/command.hpp"
#include "run/launch/session.hpp"

namespace jobwatt::cli {

Command start_command() {
  using enum SettingGroup;
  return {.name = "start",
          .summary = R"(Measure from now until "jobwatt stop")",
          .example =
              "jobwatt start --name workflow\n"
              "./workflow.sh\n"
              "jobwatt stop",
          .description =
              "Use this in a script that has no single command to wrap. It measures this node or, "
              "in a Slurm job, all nodes of the allocation.",
          .common = {"name", "tag", "country", "out"},
          .groups = {storage, sensors, estimate, factors, plugins},
          .settings = {"name", "tag", "run-id", "replace", "quiet", "this-node", "socket-dir",
                       "sync-period"},
          .run = [](const Invocation& invocation) {
            run::start_session(invocation.settings());
            return 0;
          }};
}

}  // namespace jobwatt::cli
