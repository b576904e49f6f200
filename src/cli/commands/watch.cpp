#include "cli/command.hpp"
#include "run/launch/node_agents.hpp"

namespace jobwatt::cli {

/// Hidden: `jobwatt run` starts it on each node of an allocation.
Command watch_command() {
  return {.name = "watch", .run = [](const Invocation& invocation) {
            return run::watch_node(invocation.inputs.environment);
          }};
}

}  // namespace jobwatt::cli
