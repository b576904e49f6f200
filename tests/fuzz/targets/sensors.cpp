#include <algorithm>

#include "base/child_processes.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "fuzz/target.hpp"
#include "measure/sources/host_facts.hpp"
#include "measure/sources/memory_state.hpp"
#include "measure/sources/meter/meter_line.hpp"
#include "support/scratch_folder.hpp"

namespace jobwatt::fuzz {
namespace {

/// The others call drivers, sockets or programs.
bool reads_only_files(const measure::SourceType& type) {
  constexpr std::array others{"perf-rapl", "site",  "hsmp",       "nvml",    "ipmi",
                              "command",   "slurm", "nvml-usage", "process", "perf-cpu"};
  return type.is_sensor && std::ranges::count(others, type.name) == 0;
}

void put_sensor(const ScratchFolder& root, const Part& part) try {
  if (part.name == "meter") measure::parse_meter_line(part.body);
  if (part.name == "stat") parse_process_stat(part.body);
  if (part.name == "io") parse_process_io(part.body);
  if (part.name == "children") parse_children(part.body);
  const bool is_inside = (part.name.starts_with("sys/") || part.name.starts_with("proc/")) &&
                         !contains(part.name, "..");
  if (is_inside) root.write(part.name, part.body);
} catch (const fs::filesystem_error&) {
  throw Error("no file can have that name");
}

}  // namespace

/// Each part is a file of a node. Those after "again" change once the sources have been found.
void sensor_files(std::string_view input) {
  const ScratchFolder root;
  const std::vector<Part> parts = parts_of(input);
  const auto again = std::ranges::find(parts, "again", &Part::name);
  for (const Part& part : std::span(parts.begin(), again)) put_sensor(root, part);
  const measure::SourceContext context{.sysfs = root.path() / "sys",
                                       .procfs = root.path() / "proc",
                                       .devfs = root.path() / "dev",
                                       .cgroup_scope = measure::CgroupScope::step};
  read_host_facts(context);
  read_memory_state(context);

  std::vector<std::unique_ptr<measure::Source>> sources;
  for (const measure::SourceType& type : measure::source_types()) {
    if (!reads_only_files(type)) continue;
    measure::Discovery found = type.discover(context);
    require(found.source || !found.problem.empty(), "an absent source says why");
    if (found.source) sources.push_back(std::move(found.source));
  }
  if (sources.empty()) throw Error("there is no sensor");
  measure::Sample sample;
  for (const auto& source : sources) source->read(sample);
  for (const Part& part : std::span(again, parts.end())) put_sensor(root, part);
  for (const auto& source : sources) source->read(sample);
}

}  // namespace jobwatt::fuzz
