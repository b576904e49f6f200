#pragma once

#include <charconv>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jobwatt {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Keeps empty fields; an empty text has none.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// Remove the first line, or the first word and the blanks before it, from `text`. No allocation.
std::string_view take_line(std::string_view& text);
std::string_view take_word(std::string_view& text);

/// The rest of the first line that starts with the word `key`; empty if there is none.
std::string_view keyed_line(std::string_view text, std::string_view key);

/// The whole text, blanks around it aside, as a number. Leading zeros do not mean octal.
template <std::integral Number = std::int64_t>
std::optional<Number> parse_integer(std::string_view text, int base = 10) {
  text = trim(text);
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// The usual case has its own overload, which is optimised for speed.
std::optional<std::int64_t> parse_integer(std::string_view text);

/// A finite number, whatever the locale.
std::optional<double> parse_real(std::string_view text);

/// "5%" as 0.05. Nothing if it lacks the sign or is negative.
std::optional<double> parse_percentage(std::string_view text);

/// How many letters must be added, removed, replaced or swapped.
std::size_t edit_distance(std::string_view from, std::string_view to);

/// The candidate that takes the fewest edits to reach.
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);

/// A command as one would type it to a POSIX shell.
std::string shell_words(const std::vector<std::string>& words);

/// Text from a file or a job, with control characters replaced so that it cannot drive a terminal.
std::string printable(std::string_view text);

/// "1 node", "2 nodes".
std::string count_of(std::size_t count, std::string_view noun);

}  // namespace jobwatt
