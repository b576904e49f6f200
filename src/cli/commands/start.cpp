#include "cli/command.hpp"
#include "run/launch/session.hpp"

namespace jobwatt::cli {

Command start_command() {
  using enum SettingGroup;
  return {.name = "start",
          .summary = R"(Measure this node or allocation until "jobwatt stop")",
          .example = "jobwatt start --name workflow; ./workflow.sh; jobwatt stop",
          .groups = {storage, sensors, estimate, factors, plugins},
          .settings = {"name", "tag", "run-id", "replace", "quiet", "this-node", "socket-dir",
                       "sync-period"},
          .run = [](const Invocation& invocation) {
            run::start_session(invocation.settings());
            return 0;
          }};
}

}  // namespace jobwatt::cli
