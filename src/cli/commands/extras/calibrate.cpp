#include "run/calibrate/calibrate.hpp"

#include <fmt/format.h>

#include "cli/command.hpp"
#include "settings/cpu_tables.hpp"

namespace jobwatt::cli {
namespace {

int print_calibration(const Invocation& invocation) {
  const run::Calibration calibration =
      run::calibrate(invocation.settings(), invocation.duration("duration").value_or(1min));
  print(
      fmt::format("\n# From \"jobwatt calibrate\" on {}. Add it to the site's jobwatt.toml or to "
                  "your own,\n# in place of any older table for this CPU.\n",
                  format_utc(std::chrono::system_clock::now(), "%Y-%m-%d")));
  for (const auto& [load, watts] : calibration.points)
    print(fmt::format("# {:3.0f}% load: {:.1f} W a socket\n", 100 * load, watts));
  print(to_toml(calibration.curve));
  return 0;
}

}  // namespace

Command calibrate_command() {
  return {.name = "calibrate",
          .summary = "Fit the energy estimate to this machine's CPU",
          .example = "sudo jobwatt calibrate | sudo tee -a /etc/jobwatt/jobwatt.toml",
          .description =
              "This loads all CPUs in steps while it reads a meter, and prints a power curve for "
              "jobwatt.toml. Users and machines that cannot read a meter then get a closer "
              "estimate for this CPU model. Keep other work off the machine meanwhile.",
          .groups = {SettingGroup::storage, SettingGroup::sensors},
          .options = {{"duration", "TIME", "How long the calibration takes (default: 60s)"}},
          .run = print_calibration};
}

}  // namespace jobwatt::cli
