#include "analysis/load_runs.hpp"
#include "cli/command.hpp"
#include "views/report/report.hpp"

namespace jobwatt {

Command list_command() {
  return {.name = "list",
          .summary = "List the runs in a folder, oldest first",
          .operands = "[DIR]",
          .example = "jobwatt list --format json",
          .groups = {SettingGroup::storage},
          .options = {{"format", "FORMAT", "text or json [text]", {"text", "json"}}},
          .run = [](const Invocation& invocation) {
            const auto runs =
                load_each_run(invocation.only_operand().value_or(invocation.settings().out));
            print(invocation.option("format") == "json" ? list_json(runs) : list_text(runs));
            return 0;
          }};
}

}  // namespace jobwatt
