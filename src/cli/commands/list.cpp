#include "analysis/load_runs.hpp"
#include "cli/command.hpp"
#include "views/report/report.hpp"

namespace jobwatt::cli {

Command list_command() {
  return {.name = "list",
          .summary = "List the runs in a folder, oldest first",
          .operands = "[DIR]",
          .example = "jobwatt list --format json",
          .groups = {SettingGroup::storage},
          .options = {{"format", "FORMAT", "text or json [text]", {"text", "json"}}},
          .run = [](const Invocation& invocation) {
            const auto runs = analysis::load_each_run(
                invocation.only_operand().value_or(invocation.settings().out));
            print(invocation.option("format") == "json" ? views::list_json(runs)
                                                        : views::list_text(runs));
            return 0;
          }};
}

}  // namespace jobwatt::cli
