#include "site/accounting/account/calendar.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>

#include "base/text.hpp"

namespace jobwatt::site {
namespace {

/// Removes one of `separators` and `digits` digits from the front.
std::optional<int> take_field(std::string_view& text, std::string_view separators,
                              std::size_t digits) {
  const std::size_t skip = separators.empty() ? 0 : 1;
  if (text.size() < skip + digits || (skip > 0 && !contains(separators, text.substr(0, 1)))) {
    return std::nullopt;
  }
  const std::string_view field = text.substr(skip, digits);
  if (field.find_first_not_of("0123456789") != std::string_view::npos) return std::nullopt;
  text.remove_prefix(skip + digits);
  return parse_integer<int>(field);
}

/// Removes a date and time from the front, and takes it for UTC.
std::optional<Period> take_period(std::string_view& text) {
  namespace chrono = std::chrono;
  constexpr std::array<std::string_view, 6> separators{"", "-", "-", "T ", ":", ":"};
  std::array<int, 6> fields{0, 1, 1, 0, 0, 0};
  std::size_t count = 0;
  for (; count < fields.size(); ++count) {
    const auto field = take_field(text, separators.at(count), count == 0 ? 4 : 2);
    if (!field) break;
    fields.at(count) = *field;
  }
  const auto [year, month, day, hour, minute, second] = fields;
  const chrono::year_month_day date = chrono::year(year) / month / day;
  if (count == 0 || !date.ok() || hour > 23 || minute > 59 || second > 60) return std::nullopt;
  if (count == fields.size() && text.starts_with('.')) {
    text.remove_prefix(std::min(text.find_first_not_of("0123456789", 1), text.size()));
  }
  const auto midnight = [](chrono::year_month_day of) {
    return chrono::sys_seconds(chrono::sys_days(of)).time_since_epoch().count();
  };
  const std::int64_t begin = midnight(date) + (hour * 3600 + minute * 60 + second);
  const std::array<std::int64_t, 6> ends{midnight(date + chrono::years(1)),
                                         midnight(date + chrono::months(1)),
                                         begin + 86400,
                                         begin + 3600,
                                         begin + 60,
                                         begin + 1};
  return Period{begin, ends.at(count - 1)};
}

/// Seconds east of Greenwich.
std::optional<int> parse_offset(std::string_view text) {
  if (text == "Z" || text == "UTC" || text == "GMT") return 0;
  const int sign = text.starts_with('-') ? -1 : 1;
  const auto hours = take_field(text, "+-", 2);
  const auto minutes = text.empty() ? 0 : take_field(text, text.starts_with(':') ? ":" : "", 2);
  if (!hours || !minutes || !text.empty()) return std::nullopt;
  return sign * (*hours * 3600 + *minutes * 60);
}

}  // namespace

std::optional<Period> parse_period(std::string_view text) {
  text = trim(text);
  const auto period = take_period(text);
  if (!period || text.empty()) return period;
  const auto offset = parse_offset(text);
  // In "2026-03-05-07" the end is no offset.
  if (!offset || period->end - period->begin > 3600) return std::nullopt;
  return Period{period->begin - *offset, period->end - *offset};
}

std::optional<std::int64_t> parse_zoned_time(std::string_view text) {
  const auto as_utc = take_period(text);
  if (!as_utc) return std::nullopt;
  if (const auto offset = parse_offset(text)) return as_utc->begin - *offset;
  // The offsets of a day before and after include both of a night in which the clocks change.
  for (const std::time_t near : {as_utc->begin - 86400, as_utc->begin + 86400}) {
    std::tm local{};
    if (::localtime_r(&near, &local) && text == local.tm_zone)
      return as_utc->begin - local.tm_gmtoff;
  }
  return std::nullopt;
}

}  // namespace jobwatt::site
