#include "run/tune/meter_limits.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"

namespace jobwatt::run::tune {
namespace {

/// Whether a shell finds $NAME in it.
bool expands(std::string_view word, const std::string& name) {
  const std::size_t start = word.rfind('$' + name);
  if (start == std::string_view::npos) return false;
  const std::string_view rest = word.substr(start + 1 + name.size());
  return rest.empty() ||
         (rest.front() != '_' && std::isalnum(static_cast<unsigned char>(rest.front())) == 0);
}

/// By its name, as in SLURM_CPU_FREQ_REQ, or by the flag that gets it, as in --cpu-freq={F}.
bool sets_clock_of(std::string_view hardware, const Knob& knob,
                   const std::vector<std::string>& command) {
  const auto names_clock = [&](std::string_view text) {
    std::string letters = lower_case(text);
    std::erase_if(letters, [](char letter) { return letter == '-' || letter == '_'; });
    return contains(letters, fmt::format("{}freq", hardware));
  };
  const std::string line = join(command, " ");
  std::string_view before;
  for (std::string_view rest = line; !trim(rest).empty();) {
    const std::string_view word = take_word(rest);
    const bool has_knob = contains(word, '{' + knob.name + '}') || expands(word, knob.name);
    if (has_knob && (names_clock(word) || (names_clock(before) && !contains(before, "="))))
      return true;
    before = word;
  }
  return names_clock(knob.name);
}

}  // namespace

std::vector<analysis::Warning> hold_unseen_knobs(std::vector<Knob>& knobs,
                                                 const std::vector<std::string>& command,
                                                 const analysis::RunSummary& run) {
  const bool sees_cpu = (run.share.covers & analysis::covers_cpu) != 0 && !run.share.estimated;
  const bool sees_gpu =
      run.split.gpu.measured || (run.share.covers == analysis::covers_node && !run.share.estimated);
  std::vector<analysis::Warning> warnings;
  for (Knob& knob : knobs) {
    std::string_view cause;
    if (!sees_cpu && sets_clock_of("cpu", knob, command))
      cause = run.share.estimated ? "an estimate from CPU time cannot see the CPU's frequency"
                                  : "no meter sees the CPU's frequency";
    if (!sees_gpu && sets_clock_of("gpu", knob, command))
      cause = "no meter sees the GPU's frequency";
    if (cause.empty() || knob.values.size() == 1) continue;
    knob.values.resize(1);
    warnings.push_back(
        {"knob-unseen"_warning, "",
         fmt::format(
             R"({}, so {} keeps its first value; see "jobwatt sensors", or use --goal time)", cause,
             knob.name)});
  }
  return warnings;
}

std::vector<analysis::Warning> meter_warnings(const analysis::RunSummary& run,
                                              const Settings& settings) {
  std::vector<analysis::Warning> warnings;
  if (run.share.estimated) {
    warnings.push_back({"energy-estimated"_warning, "",
                        "CPU energy is estimated from CPU time, so it cannot see frequency, or "
                        "anything else that changes what a busy core draws"});
  }
  if (run.share.covers != analysis::covers_node && settings.overhead_watts == 0) {
    warnings.push_back({"rest-of-node"_warning, "",
                        fmt::format("the energy covers only {}, and a slower run keeps the rest of "
                                    "the node on for longer; --overhead-watts counts that",
                                    join(analysis::coverage_names(run.share.covers), " + "))});
  }
  return warnings;
}

}  // namespace jobwatt::run::tune
