#include "run/python/attach.hpp"

#include "cli/command.hpp"

namespace jobwatt::cli {

/// Hidden: Python's `Sampler` starts it.
Command attach_command() {
  using enum SettingGroup;
  return {.name = "attach",
          .operands = "-- COMMAND...",
          .groups = {storage, sensors, estimate, factors},
          .settings = {"name", "tag", "run-id", "replace", "socket-dir", "sync-period"},
          .options = {{"live"}, {"marker-name", "NAME"}},
          .run = [](const Invocation& invocation) {
            run::python::attach_to_parent(invocation.settings(), invocation.operands,
                                          invocation.has("live"), invocation.option("marker-name"));
            return 0;
          }};
}

}  // namespace jobwatt::cli
