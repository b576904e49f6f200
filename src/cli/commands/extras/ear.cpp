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
  return {
      .name = "ear",
      .summary = "Write the files and plots of COMPSs's compss_genenergy",
      .operands = "[DIR]",
      .example = "jobwatt ear ~/.COMPSs/4711/energy",
      .description = "DIR is a run, or a folder of EAR's CSV files (default: the current folder).",
      .options = {{"out", "DIR", "The folder for the files (default: beside the input)"}},
      .run = generate_for_ear};
}

}  // namespace jobwatt::cli
