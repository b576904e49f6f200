#include "base/units.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"

namespace jobwatt {
namespace {

constexpr std::array<std::pair<std::string_view, Nanos>, 6> time_units{
    {{"h", 1h}, {"min", 1min}, {"s", 1s}, {"ms", 1ms}, {"us", 1us}, {"ns", 1ns}}};

}  // namespace

std::optional<Nanos> parse_duration(std::string_view text) {
  text = trim(text);
  const auto unit_start = text.find_last_of("0123456789.") + 1;
  const auto number = parse_real(text.substr(0, unit_start));
  for (const auto& [name, unit] : time_units) {
    if (!number || trim(text.substr(unit_start)) != name) continue;
    const double nanoseconds = *number * static_cast<double>(unit.count());
    if (nanoseconds >= 0 && nanoseconds < 1e18) return Nanos(std::llround(nanoseconds));
  }
  return std::nullopt;
}

std::string format_duration(Nanos span) {
  const auto& [name, unit] = *std::ranges::find_if(
      time_units, [&](const auto& entry) { return span % entry.second == 0s; });
  return fmt::format("{}{}", span / unit, name);
}

std::string format_number(double value) {
  if (value == 0 || !std::isfinite(value)) return fmt::format("{}", value);
  if (std::abs(value) < 1e-4 || std::abs(value) >= 1e15) return fmt::format("{:.2e}", value);
  // The margin makes 9.996 count as 10.0.
  const int magnitude = static_cast<int>(std::floor(std::log10(std::abs(value) * 1.0005)));
  return fmt::format("{:.{}f}", value, std::clamp(2 - magnitude, 0, 12));
}

std::string format_si(double value, std::string_view unit) {
  constexpr std::array prefixes{"p", "n", "µ", "m", "", "k", "M", "G", "T", "P", "E"};
  constexpr std::size_t no_prefix = 4;
  // With no unit after it, "m" would read as metres or millions.
  const std::size_t least = unit.empty() ? no_prefix : 0;
  std::size_t step = no_prefix;
  double scaled = value;
  for (; std::abs(scaled) < 0.9995 && step > least; --step) scaled *= 1000;
  for (; std::abs(scaled) >= 999.5 && step + 1 < prefixes.size(); ++step) scaled /= 1000;
  if (!(std::abs(scaled) >= 0.9995 && std::abs(scaled) < 999.5)) {
    scaled = value;
    step = no_prefix;
  }
  return std::string(trim(fmt::format("{} {}{}", format_number(scaled), prefixes[step], unit)));
}

std::string format_bytes(double bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t step = 0;
  for (; bytes >= 1023.5 && step + 1 < units.size(); ++step) bytes /= 1024;
  if (step == 0) return fmt::format("{:.0f} B", bytes);
  return fmt::format("{} {}", format_number(bytes), units[step]);
}

std::string format_seconds(double seconds) {
  if (seconds < 99.95) return format_si(seconds, "s");
  if (!(seconds < 1e15)) return format_number(seconds) + " s";
  const auto whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  const auto hours = whole / 3600;
  if (hours < 100) return fmt::format("{} h {:02} min", hours, whole / 60 % 60);
  return fmt::format("{} d {:02} h", hours / 24, hours % 24);
}

}  // namespace jobwatt
