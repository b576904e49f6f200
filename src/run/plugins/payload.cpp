#include "run/plugins/payload.hpp"

#include <cmath>

#include <fmt/format.h>

#include "base/text.hpp"

namespace jobwatt::run {

std::string Payload::quoted(std::string_view text) const {
  std::string safe(text);
  for (char& c : safe) {
    if (c <= ' ' || c > '~' || contains("\"'\\,[]{}", {&c, 1})) c = '_';
  }
  return fmt::format("{0}{1}{0}", is_dict() ? '"' : '\'', safe);
}

void Payload::add_formatted(std::string_view key, const std::string& value) {
  entries_.push_back(quoted(key) + (is_dict() ? ": " : ", ") + value);
}

void Payload::add(std::string_view key, std::int64_t number) {
  add_formatted(key, std::to_string(number));
}

void Payload::add_rounded(std::string_view key, double number) { add(key, std::llround(number)); }

void Payload::add_text(std::string_view key, std::string_view text) {
  add_formatted(key, quoted(text));
}

void Payload::add(std::string_view key, const std::vector<std::string>& texts) {
  std::vector<std::string> items;
  items.reserve(texts.size());
  for (const std::string& text : texts) items.push_back(quoted(text));
  add_formatted(key, '[' + join(items, ", ") + ']');
}

void Payload::add(std::string_view key, const Payload& inner) { add_formatted(key, inner.text()); }

void Payload::flag(std::string_view key, bool holds) {
  if (holds) add(key, 1);
}

std::string Payload::text() const {
  return (is_dict() ? '{' : '[') + join(entries_, ", ") + (is_dict() ? '}' : ']');
}

}  // namespace jobwatt::run
