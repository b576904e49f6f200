#include "measure/sources/meter/meter_line.hpp"

#include <array>
#include <cmath>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"

namespace jobwatt::measure {
namespace {

struct MeterUnit {
  std::string_view spelling;
  double factor;
  std::string_view base;
};

/// Case matters only in the prefix, where m and M differ.
std::optional<MeterUnit> electrical_unit(std::string_view text) {
  constexpr auto units = std::to_array<MeterUnit>({{"w", 1, "W"},
                                                   {"watt", 1, "W"},
                                                   {"watts", 1, "W"},
                                                   {"j", 1, "J"},
                                                   {"joule", 1, "J"},
                                                   {"joules", 1, "J"},
                                                   {"ws", 1, "J"},
                                                   {"wh", 3600, "J"}});
  constexpr auto prefixes = std::to_array<MeterUnit>({{"", 1},
                                                      {"u", 1e-6},
                                                      {"µ", 1e-6},
                                                      {"μ", 1e-6},
                                                      {"m", 1e-3},
                                                      {"k", 1e3},
                                                      {"K", 1e3},
                                                      {"M", 1e6}});
  for (const MeterUnit& prefix : prefixes) {
    if (!text.starts_with(prefix.spelling)) continue;
    const std::string rest = lower_case(text.substr(prefix.spelling.size()));
    for (const MeterUnit& unit : units) {
      if (rest == unit.spelling) return MeterUnit{text, prefix.factor * unit.factor, unit.base};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<MeterLine> parse_meter_line(std::string_view line) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
  const auto wrong = [&](std::string_view why) {
    return Error(fmt::format("the meter command printed \"{}\": {}",
                             printable(trim(line).substr(0, 80)), why));
  };
  if (contains(line, std::string_view("\0", 1))) throw wrong("expected UTF-8 text, not UTF-16");

  std::string_view rest = line.substr(0, line.find('#'));
  const std::string_view name = take_word(rest);
  if (name.empty()) return std::nullopt;
  std::string_view number = take_word(rest);
  const std::string_view unit = take_word(rest);
  if (unit.empty() || !trim(rest).empty()) {
    throw wrong("expected a name, a value and a unit, as in \"node 231.5 W\"");
  }
  if (!is_identifier(name)) throw wrong("a name has only letters, digits, '.', '_' and '-'");
  if (number.starts_with('+')) number.remove_prefix(1);
  const auto value = parse_real(number);
  if (!value) throw wrong("the value must be a number such as 1234.5, with no comma");

  const auto electrical = electrical_unit(unit);
  if (electrical && *value < 0) throw wrong("power and energy cannot be negative");
  // Millijoules leave room for the lifetime count of any meter.
  const double scale = electrical ? 1e-3 : 1e-6;
  const double raw = *value * (electrical ? electrical->factor : 1) / scale;
  if (std::abs(raw) > 9e18) throw wrong("the value is too large");
  return MeterLine{.name = std::string(name),
                   .unit = printable(electrical ? electrical->base : unit.substr(0, 32)),
                   .scale = scale,
                   .raw = std::llround(raw)};
}

}  // namespace jobwatt::measure
