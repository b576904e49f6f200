#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace jobwatt::formats::paraver {

struct EventLabel {
  std::string name;
  int precision = 0;  ///< Paraver divides the values by ten to this power.
  std::map<std::int64_t, std::string> values;
};

/// By event type. Paraver shows labels only for types below 2^31.
using EventLabels = std::map<std::uint32_t, EventLabel>;

/// The event types in the text of a .pcf.
EventLabels parse_labels(std::string_view pcf);

/// Sections of a .pcf. No name can end its line or start a section.
std::string format_labels(const EventLabels& labels);

}  // namespace jobwatt::formats::paraver
