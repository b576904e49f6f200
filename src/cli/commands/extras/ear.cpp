#include "cli/command.hpp"
#include "compat/ear/energy_folder.hpp"

namespace jobwatt::cli {
namespace {

int generate_for_ear(const Invocation& invocation) {
  std::optional<fs::path> out;
  if (invocation.has("out")) out = invocation.option("out");
  print(compat::ear::generate_energy_files(invocation.only_operand().value_or("."),
                                           invocation.settings().out, out));
  return 0;
}

}  // namespace

Command ear_command() {
  return {.name = "ear",
          .summary = "Do what compss_genenergy does, for a run or a folder of EAR's files",
          .operands = "[DIR]",
          .example = "jobwatt ear ~/.COMPSs/4711/energy",
          .options = {{"out", "DIR", "Where the files go [where the input is]"}},
          .run = generate_for_ear};
}

}  // namespace jobwatt::cli
