#include "cli/command.hpp"
#include "run/launch/session.hpp"

namespace jobwatt::cli {

Command stop_command() {
  return {.name = "stop",
          .summary = R"(End what "jobwatt start" began, and print the summary)",
          .example = "jobwatt stop",
          .settings = {"run-id", "quiet", "socket-dir"},
          .run = [](const Invocation& invocation) {
            run::stop_session(invocation.settings());
            return 0;
          }};
}

}  // namespace jobwatt::cli
