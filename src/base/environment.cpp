#include "base/environment.hpp"

#include <unistd.h>

#include "base/text.hpp"

namespace jobwatt {
namespace {

void add_entry(Environment& environment, std::string_view entry) {
  const auto equals = entry.find('=');
  if (equals == std::string_view::npos) return;
  environment.variables.emplace(entry.substr(0, equals), entry.substr(equals + 1));
}

}  // namespace

Environment Environment::current() {
  Environment environment;
  for (char** entry = environ; *entry; ++entry) add_entry(environment, *entry);
  return environment;
}

Environment Environment::parse(std::string_view block) {
  Environment environment;
  for (const std::string_view entry : split(block, '\0')) add_entry(environment, entry);
  return environment;
}

std::optional<std::string> Environment::find(std::string_view name) const {
  const auto entry = variables.find(name);
  if (entry == variables.end()) return std::nullopt;
  return entry->second;
}

std::optional<int> Environment::integer(std::string_view name) const {
  return parse_integer<int>(text(name));
}

}  // namespace jobwatt
