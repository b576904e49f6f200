#include "cli/command.hpp"

#include <cstdio>

#include "base/error.hpp"
#include "sampler/plan.hpp"

namespace jobwatt {

std::optional<std::string> Invocation::only_operand() const {
  if (operands.size() > 1) throw UsageError("one argument too many: " + operands[1]);
  return operands.empty() ? std::nullopt : std::optional(operands.front());
}

Settings Invocation::settings() const {
  Settings settings = load_settings(inputs);
  check_source_filters(settings);
  return settings;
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

}  // namespace jobwatt
