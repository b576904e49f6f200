#include "cli/dispatch.hpp"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only if memory has run out
  jobwatt::run_program({argv + 1, argv + argc}, jobwatt::core_commands(), jobwatt::Program::core);
}
