#include "formats/paraver/labels.hpp"

#include <vector>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace jobwatt::formats::paraver {
namespace {

/// Types share their lists, so a small file can have many.
constexpr std::size_t most_value_labels = 2'000'000;
constexpr std::size_t most_value_label_bytes = 256U << 20;

std::string as_label(std::string_view name) {
  const std::string safe = printable(name);
  return trim(safe).empty() ? "(no name)" : std::string(trim(safe));
}

}  // namespace

EventLabels parse_labels(std::string_view pcf) {
  enum class Section { other, types, values };
  Section section = Section::other;
  EventLabels labels;
  std::size_t values = 0;
  std::size_t value_bytes = 0;
  std::vector<EventLabel*> group;  // the types that share the next list of values
  while (!pcf.empty()) {
    std::string_view line = trim(take_line(pcf));
    const std::string_view word = take_word(line);
    const auto number = parse_integer(word);
    if (word == "EVENT_TYPE") {
      section = Section::types;
      group.clear();
    } else if (word == "VALUES") {
      section = Section::values;
    } else if (!number && trim(line).empty() && !word.empty() && !word.starts_with('#')) {
      section = Section::other;
      group.clear();
    } else if (number && section == Section::values) {
      values += group.size();
      value_bytes += group.size() * line.size();
      if (values > most_value_labels || value_bytes > most_value_label_bytes) {
        throw Error(
            "the trace's .pcf has too many labels of values; remove those that are not used");
      }
      for (EventLabel* label : group) label->values[*number] = trim(line);
    } else if (number && section == Section::types) {
      const auto type = parse_integer<std::uint32_t>(take_word(line));
      if (type) group.emplace_back(&labels[*type])->name = trim(line);
    }
  }
  return labels;
}

std::string format_labels(const EventLabels& labels) {
  std::string text;
  for (const auto& [type, label] : labels) {
    text += fmt::format("\nEVENT_TYPE\n0    {}    {}\n", type, as_label(label.name));
    if (label.precision > 0) text += fmt::format("PRECISION {}\n", label.precision);
    if (!label.values.empty()) text += "VALUES\n";
    for (const auto& [value, name] : label.values) {
      text += fmt::format("{}    {}\n", value, as_label(name));
    }
  }
  return text;
}

}  // namespace jobwatt::formats::paraver
