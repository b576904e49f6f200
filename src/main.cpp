#include <algorithm>
#include <cerrno>

#include "cli/dispatch.hpp"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only if memory has run out
  std::vector<std::string> arguments(argv + std::min(argc, 1), argv + argc);
  // Slurm gives its scripts no arguments, so it is given links such as "site-prolog".
  if (const std::string_view name = program_invocation_short_name; name.starts_with("site-")) {
    arguments.insert(arguments.begin(), {"site", std::string(name.substr(name.find('-') + 1))});
  }
  jobwatt::run_program(arguments, jobwatt::core_commands(), jobwatt::Program::core);
}
