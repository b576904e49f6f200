#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "recording/added_tags.hpp"
#include "recording/run_folder.hpp"
#include "run/launch/session.hpp"

namespace jobwatt::cli {
namespace {

Tags tags_in(const std::vector<std::string>& operands) {
  if (operands.empty()) throw UsageError("name a tag: jobwatt tag accuracy=0.93");
  Tags tags;
  for (const std::string& operand : operands) {
    try {
      add_tag_lines(tags, operand);
    } catch (const UsageError& expected) {
      throw UsageError(fmt::format(R"(a tag cannot be "{}"; it takes {})",
                                   printable(operand.substr(0, 400)), expected.what()));
    }
  }
  return tags;
}

int tag_run(const Invocation& invocation) {
  const Settings settings = invocation.settings();
  if (invocation.has("run")) {
    const Tags tags = tags_in(invocation.operands);
    recording::add_tags(recording::resolve_run(invocation.option("run"), settings.out), tags);
    return 0;
  }
  const std::optional<fs::path> folder = run::current_run_folder(settings);
  if (!folder) {
    const Tags tags = tags_in(invocation.operands);
    if (!settings.quiet)
      print_message(
          fmt::format("no run is going on here to get {}; for a finished one, add --run RUN",
                      join(tag_assignments(tags), " ")));
    return 0;
  }
  // A job's script must go on, whatever value it has come up with and whether or not there is room.
  try {
    recording::add_tags(*folder, tags_in(invocation.operands));
  } catch (const Error& error) {
    print_message(fmt::format("no tag is stored: {}", error.what()));
  }
  return 0;
}

}  // namespace

Command tag_command() {
  return {.name = "tag",
          .summary = "Label a run with NAME=VALUE",
          .operands = "NAME=VALUE...",
          .example =
              "jobwatt tag accuracy=0.93\n"
              "jobwatt tag --run before solver=cg",
          .description =
              "Inside a measured job, this labels the current run. Elsewhere, name the run with "
              "--run. An empty value, as in NAME=, removes the tag.",
          .groups = {SettingGroup::storage},
          .settings = {"quiet"},
          .options = {{"run", "RUN", "Label this run instead of the current one"}},
          .run = tag_run};
}

}  // namespace jobwatt::cli
