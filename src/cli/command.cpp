#include "cli/command.hpp"

#include <algorithm>
#include <cstdio>

#include <fmt/format.h>

#include "analysis/load_runs.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "measure/sampler/plan.hpp"
#include "recording/run_folder.hpp"
#include "site/hooks/user_access.hpp"

namespace jobwatt::cli {

Option flag_of(const SettingSpec& spec) {
  Option flag{std::string(spec.name), std::string(spec.placeholder), std::string(spec.help)};
  const std::string standard = spec.format(Settings{});
  if (spec.type != SettingType::boolean) {
    if (!standard.empty()) flag.help += fmt::format(" (default: {})", standard);
  } else if (standard == "true") {
    flag.name.insert(0, "no-");
    flag.help = "Do not " + lower_case(flag.help.substr(0, 1)) + flag.help.substr(1);
  }
  return flag;
}

std::vector<const SettingSpec*> Command::offered_settings() const {
  std::vector<const SettingSpec*> offered;
  for (const SettingSpec& spec : setting_specs()) {
    if (std::ranges::count(groups, spec.group) + std::ranges::count(settings, spec.name) > 0) {
      offered.push_back(&spec);
    }
  }
  return offered;
}

std::vector<std::string> Invocation::values(const std::string& name) const {
  const std::string joined = option(name);
  const std::vector<std::string_view> lines = split(joined, '\n');
  return {lines.begin(), lines.end()};
}

std::optional<std::string> Invocation::only_operand() const {
  if (operands.size() > 1) throw UsageError("one argument too many: " + operands[1]);
  return operands.empty() ? std::nullopt : std::optional(operands.front());
}

std::optional<Nanos> Invocation::duration(const std::string& name) const {
  if (!has(name)) return std::nullopt;
  const std::optional<Nanos> span = parse_duration(option(name));
  if (span && *span >= 1ms) return span;
  throw UsageError(
      fmt::format(R"(--{} cannot be "{}"; it takes 1ms or more, with a unit, such as 10s)", name,
                  option(name)));
}

Settings Invocation::settings() const {
  Settings settings = load_settings(inputs);
  measure::check_source_filters(settings);
  return settings;
}

analysis::RunSummary Invocation::chosen_runs(const Settings& settings) const {
  std::vector<fs::path> folders;
  for (const std::string& place : operands.empty() ? std::vector{settings.out} : operands) {
    std::vector<fs::path> found;
    try {
      found = has("job") ? analysis::runs_of_job(place, option("job"))
                         : std::vector{recording::resolve_run(place, settings.out)};
    } catch (const Error&) {
      // Site mode may have measured it, unless another place was named.
      if (has("job") == operands.empty()) {
        found = has("job") ? site::site_runs_of_job(settings, option("job"))
                           : site::site_run_with_id(settings, place);
      }
      if (found.empty()) throw;
    }
    folders.insert(folders.end(), found.begin(), found.end());
  }
  analysis::RunSummary run = analysis::load_runs(folders, {.show_progress = true});
  find_other_attempts(run);
  return run;
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) {
    throw Error(cannot("write", "standard output"));
  }
}

void print_now(std::string_view text) {
  print(text);
  if (std::fflush(stdout) != 0) throw Error(cannot("write", "standard output"));
}

}  // namespace jobwatt::cli
