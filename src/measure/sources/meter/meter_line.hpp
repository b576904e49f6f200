#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace jobwatt::measure {

/// One "name value unit" line of a meter command. `raw` times `scale` is in `unit`.
struct MeterLine {
  std::string name;
  std::string unit;  ///< Every unit of power becomes W, and every unit of energy J.
  double scale = 1;
  std::int64_t raw = 0;
};

/// Nothing for a blank line or a comment. Throws Error, which quotes the line, for a wrong one.
std::optional<MeterLine> parse_meter_line(std::string_view line);

}  // namespace jobwatt::measure
