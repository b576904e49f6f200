#include "base/error.hpp"
#include "cli/command.hpp"
#include "measure/sources/markers/marker_source.hpp"

namespace jobwatt::cli {
namespace {

int mark(const Invocation& invocation) {
  const std::vector<std::string>& words = invocation.operands;
  if (words.size() != 2 || (words[0] != "begin" && words[0] != "end") || words[1].empty()) {
    throw UsageError(R"(jobwatt mark takes "begin" or "end", and then the name of a region)");
  }
  measure::send_shell_mark(words[0] == "begin", words[1]);
  return 0;
}

}  // namespace

Command mark_command() {
  return {.name = "mark",
          .summary = "Begin or end a named region of a shell script",
          .operands = "begin|end NAME",
          .example =
              "jobwatt mark begin compress\n"
              "gzip data\n"
              "jobwatt mark end compress",
          .description =
              "When the script runs under \"jobwatt run\", the report gives the time and energy of "
              "each region. Otherwise this command does nothing.",
          .run = mark};
}

}  // namespace jobwatt::cli
