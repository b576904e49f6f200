#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "run/calibrate/projection.hpp"

namespace jobwatt::cli {
namespace {

std::optional<int> count_option(const Invocation& invocation, const std::string& name, int most) {
  if (!invocation.has(name)) return std::nullopt;
  const std::optional<int> count = parse_integer<int>(invocation.option(name));
  if (count >= 1 && count <= most) return count;
  throw UsageError(fmt::format(R"(--{} cannot be "{}"; it takes a whole number from 1 to {})", name,
                               printable(invocation.option(name)), most));
}

int print_estimate(const Invocation& invocation) {
  std::string load_text = invocation.option("load", "1");
  const bool is_percent = load_text.ends_with('%');
  if (is_percent) load_text.pop_back();
  const double load = parse_real(load_text).value_or(-1) / (is_percent ? 100 : 1);
  if (load < 0 || load > 1)
    throw UsageError("--load takes the busy part of all logical CPUs, such as 0.8 or 80%");
  const std::optional<double> hours = parse_real(invocation.option("hours", "1"));
  if (!(hours >= 1e-6 && hours <= 1e6))
    throw UsageError("--hours takes a number above 0 and up to 1000000, such as 0.5 or 48");
  const run::Projection projection =
      run::project({.cpu = invocation.option("cpu"),
                    .sockets = count_option(invocation, "sockets", 64),
                    .cores = count_option(invocation, "cores", 4096),
                    .threads_per_core = count_option(invocation, "threads-per-core", 8),
                    .nodes = count_option(invocation, "nodes", 1'000'000).value_or(1),
                    .load = load,
                    .hours = *hours},
                   invocation.settings());
  print(invocation.option("format") == "json" ? projection_json(projection)
                                              : projection_text(projection));
  return 0;
}

}  // namespace

Command estimate_command() {
  return {.name = "estimate",
          .summary = "Predict a job's energy before you run it",
          .example =
              "jobwatt estimate --hours 2\n"
              "jobwatt estimate --cpu \"AMD EPYC 7763\" --sockets 2 --nodes 64 --hours 48",
          .description =
              "The figure comes from a model of the CPU's power, and has a range. Nothing is run "
              "or measured.",
          .common = {"cpu", "sockets", "nodes", "hours", "load", "country"},
          .groups = {SettingGroup::factors},
          .settings = {"sysfs", "procfs", "estimate-idle-watts", "estimate-busy-watts",
                       "estimate-range", "estimate-tdp"},
          .options =
              {{"cpu", "MODEL", "The CPU model (default: this machine's)"},
               {"sockets", "N", "Sockets in each node (default: 1)"},
               {"cores", "N", "Cores in each socket, for a CPU whose TDP jobwatt does not know"},
               {"threads-per-core", "N",
                "Hardware threads in use on each core; give 1 without SMT (default: 2)"},
               {"nodes", "N", "Number of nodes (default: 1)"},
               {"load", "PART",
                "The fraction of all logical CPUs that is busy, such as 0.8 or 80% (default: 1)"},
               {"hours", "HOURS", "How long the job runs (default: 1)"},
               {"format", "FORMAT", "text or json (default: text)", {"text", "json"}}},
          .run = print_estimate};
}

}  // namespace jobwatt::cli
