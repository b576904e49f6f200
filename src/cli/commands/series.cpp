#include "cli/command.hpp"
#include "recording/run_folder.hpp"
#include "run/python/run_series.hpp"

namespace jobwatt::cli {

/// Hidden: Python's `load` starts it.
Command series_command() {
  return {.name = "series",
          .operands = "[RUN]",
          .groups = {SettingGroup::storage},
          .options = {{"counters"}, {"folder"}},
          .run = [](const Invocation& invocation) {
            const std::string runs = invocation.settings().out;
            const fs::path run =
                recording::resolve_run(invocation.only_operand().value_or(runs), runs);
            if (invocation.has("folder")) {
              print(fs::absolute(run).native());
            } else {
              (invocation.has("counters") ? run::python::write_counters
                                          : run::python::write_series)(run, print);
            }
            return 0;
          }};
}

}  // namespace jobwatt::cli
