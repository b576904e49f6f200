#include "measure/sources/parsec/variables.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/counter_selection.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"

namespace jobwatt::measure::parsec {
namespace {

constexpr std::string_view variable_prefix = "PARSEC_MCA_";
constexpr std::string_view our_prefix = "jobwatt-parsec-";

/// By key. A variable beats the file, as it does in PaRSEC.
Environment chosen_parameters(const Environment& environment) {
  Environment chosen;
  const fs::path file = environment.text("HOME") + "/.parsec/mca-params.conf";
  const std::string text = plain_text(read_file(file, 1U << 20).value_or(""));
  for (std::string_view line : split(text, '\n')) {
    line = line.substr(0, line.find('#'));
    const std::size_t equals = line.find('=');
    if (equals == std::string_view::npos) continue;
    chosen.variables[std::string(trim(line.substr(0, equals)))] = trim(line.substr(equals + 1));
  }
  for (const auto& [name, value] : environment.variables) {
    if (!name.starts_with(variable_prefix)) continue;
    chosen.variables[name.substr(variable_prefix.size())] = value;
  }
  // Names that an outer wrapper generated belong to its own job.
  std::erase_if(chosen.variables, [](const auto& entry) {
    return entry.second.empty() || is_our_segment(fs::path(entry.second).filename().native());
  });
  return chosen;
}

}  // namespace

Export plan_export(const ExportOptions& request, const Environment& environment) {
  const Environment chosen = chosen_parameters(environment);
  const std::string our_name = std::string(our_prefix) + request.token;
  Export plan{.segment = chosen.find("pins_shmem_name").value_or(our_name)};
  const auto set = [&](std::string_view key, const std::string& value) {
    plan.variables.variables[fmt::format("{}{}", variable_prefix, key)] = value;
  };

  if (request.rank && plan.segment != our_name) plan.segment += fmt::format(".{}", *request.rank);
  set("pins_shmem_name", plan.segment);
  if (!chosen.has("pins_shmem_activate")) set("pins_shmem_activate", "1");

  const std::string modules = chosen.text("mca_pins");
  if (std::ranges::count(split(modules, ','), "alperf") == 0) {
    set("mca_pins", modules.empty() ? "alperf" : modules + ",alperf");
  }

  // The selectors are rewritten without blanks, because PaRSEC does not trim them.
  const std::string selectors = join(parse_counter_selectors(request.counters), ";");
  if (!selectors.empty() || !chosen.has("profiling_properties")) {
    set("profiling_properties", selectors.empty() ? "*:*:*" : selectors);
  }

  // PaRSEC makes no segment unless it also writes a trace.
  if (chosen.find("profile_filename").value_or("<none>") == "<none>") {
    set("profile_filename", request.trace_folder / our_name);
  }
  return plan;
}

bool is_our_segment(std::string_view name) { return name.starts_with(our_prefix); }

}  // namespace jobwatt::measure::parsec
