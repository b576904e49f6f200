#include "base/typed_time.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"

namespace jobwatt {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

std::string_view take_run_of(std::string_view& text, std::string_view letters) {
  const std::string_view run = text.substr(0, text.find_first_not_of(letters));
  text.remove_prefix(run.size());
  return run;
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// -1 if there are none, or too many.
int take_digits(std::string_view& text, std::size_t most) {
  const std::string_view digits = take_run_of(text, decimal_digits);
  return digits.size() > most ? -1 : parse_integer<int>(digits).value_or(-1);
}

/// Leaves the text as it is, and gives 0, unless it begins with a month's name.
int take_month_name(std::string_view& text) {
  constexpr std::array names{"jan", "feb", "mar", "apr", "may", "jun",
                             "jul", "aug", "sep", "oct", "nov", "dec"};
  const auto* name =
      std::ranges::find_if(names, [&](const char* each) { return text.starts_with(each); });
  if (name == names.end()) return 0;
  take_run_of(text, "abcdefghijklmnopqrstuvwxyz");
  return static_cast<int>(name - names.begin()) + 1;
}

std::optional<WallTime> midnight_of(int year, int month, int day) {
  if (year < 1980 || year > 2099 || month < 1 || month > 12 || day < 1 || day > 31)
    return std::nullopt;
  const std::chrono::year_month_day date = std::chrono::year(year) / month / day;
  return date.ok() ? std::optional<WallTime>(std::chrono::sys_days(date)) : std::nullopt;
}

TypedTime take_date(std::string_view& text) {
  std::array<int, 3> fields{};
  std::array<bool, 3> is_name{};
  bool has_dots = false;
  for (std::size_t index = 0; index < fields.size(); ++index) {
    if (index > 0) has_dots = take_run_of(text, "-/., ").starts_with('.');
    fields[index] = take_month_name(text);
    is_name[index] = fields[index] > 0;
    if (!is_name[index]) fields[index] = take_digits(text, 4);
  }
  const auto [first, second, third] = fields;
  if (first > 31) return {midnight_of(first, second, third), midnight_of(first, second, third)};
  const int year = third >= 0 && third < 100 ? 2000 + third : third;
  TypedTime date{midnight_of(year, second, first), midnight_of(year, first, second)};
  if (is_name[0]) date.day_first = date.month_first;
  if (is_name[1] || (has_dots && !is_name[0])) date.month_first = date.day_first;
  return date;
}

std::optional<Nanos> take_clock(std::string_view& text) {
  int hour = take_digits(text, 2);
  const int minute = take_prefix(text, ":") ? take_digits(text, 2) : -1;
  const int second = take_prefix(text, ":") ? take_digits(text, 2) : 0;
  double fraction = 0;
  if (take_prefix(text, ".") || take_prefix(text, ",")) {
    fraction =
        parse_real("0." + std::string(take_run_of(text, decimal_digits).substr(0, 9))).value_or(0);
  }
  text = trim(text);
  if (text.starts_with("am") || text.starts_with("pm")) {
    hour = hour >= 1 && hour <= 12 ? hour % 12 + (text.starts_with('p') ? 12 : 0) : -1;
    text.remove_prefix(2);
  }
  if (hour < 0 || hour > 24 || minute < 0 || minute > 59 || second < 0 || second > 60)
    return std::nullopt;
  return hour * 1h + minute * 1min + second * 1s + from_seconds(fraction);
}

}  // namespace

std::optional<Nanos> parse_utc_offset(std::string_view text) {
  const std::string lower = lower_case(trim(text));
  std::string_view rest = lower;
  if ((take_prefix(rest, "utc") || take_prefix(rest, "gmt") || take_prefix(rest, "z")) &&
      rest.empty())
    return 0s;
  const bool is_west = take_prefix(rest, "-");
  if (!is_west && !take_prefix(rest, "+")) return std::nullopt;
  const bool is_compact = rest.size() == 4 && !contains(rest, ":");
  const int number = take_digits(rest, is_compact ? 4 : 2);
  const int hours = is_compact ? number / 100 : number;
  int minutes = is_compact ? number % 100 : 0;
  if (!is_compact && take_prefix(rest, ":")) minutes = take_digits(rest, 2);
  if (!rest.empty() || hours < 0 || hours > 14 || minutes < 0 || minutes > 59) return std::nullopt;
  return (hours * 1h + minutes * 1min) * (is_west ? -1 : 1);
}

std::optional<TypedTime> parse_typed_time(std::string_view text) {
  if (text.size() > 64) return std::nullopt;
  std::string lower = lower_case(trim(text));
  if (std::ranges::count(lower, ',') == 1 &&
      lower.find_first_not_of("0123456789,") == std::string::npos) {
    std::ranges::replace(lower, ',', '.');
  }
  if (const std::optional<double> number = parse_real(lower)) {
    const double seconds = *number >= 1e12 ? *number / 1000 : *number;
    if (seconds < 1e9 || seconds > 4.1e9) return std::nullopt;
    const WallTime time(std::llround(seconds * 1e6) * 1us);
    return TypedTime{time, time, 0s, true};
  }
  std::string_view rest = lower;
  TypedTime time = take_date(rest);
  if (!time.day_first && !time.month_first) return std::nullopt;
  take_run_of(rest, "t_, ");
  if (rest.empty()) return time;
  const std::optional<Nanos> clock = take_clock(rest);
  time.offset = parse_utc_offset(rest);
  if (!clock || (!time.offset && !trim(rest).empty())) return std::nullopt;
  for (std::optional<WallTime>* reading : {&time.day_first, &time.month_first}) {
    if (*reading) **reading += *clock;
  }
  time.has_clock = true;
  return time;
}

}  // namespace jobwatt
