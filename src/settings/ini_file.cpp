#include "settings/ini_file.hpp"

#include <algorithm>
#include <sstream>

#include <boost/property_tree/ini_parser.hpp>
#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"

namespace jobwatt {
namespace {

constexpr std::size_t largest_ini_bytes = 1U << 20;
constexpr int deepest_ini_reference = 10;
constexpr std::size_t most_ini_keys = 2048;
constexpr std::size_t longest_ini_heading = 255;
/// For a whole file, in bytes that are copied. A reference counts as so many, even to nothing.
constexpr std::size_t most_ini_expansion = 4 * largest_ini_bytes;
constexpr std::size_t ini_reference_cost = 1024;

/// Boost reads the plain dialect and keeps no line numbers, so it gets one line at a time, below
/// its heading and with "=" for a separator.
IniEntry parse_ini_line(std::string_view heading, std::string_view line, std::string place) {
  const std::size_t mark = std::min(line.find_first_of("=:"), line.size());
  const bool has_value = mark < line.size();
  std::istringstream plain(fmt::format("{}\n{}={}", heading, line.substr(0, mark),
                                       line.substr(has_value ? mark + 1 : mark)));
  boost::property_tree::ptree tree;
  boost::property_tree::read_ini(plain, tree);
  const auto& [section, keys] = tree.front();
  const auto& [key, value] = keys.front();
  return {section, lower_case(key), has_value ? std::optional(value.data()) : std::nullopt,
          std::move(place)};
}

std::vector<IniEntry> parse_ini(const fs::path& path, std::string_view text) {
  std::vector<IniEntry> entries;
  std::string_view heading;
  constexpr std::size_t never = std::string_view::npos;
  std::size_t value_indent = never;  // of the key whose value a line may continue
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view whole = take_line(text);
    const std::string_view line = trim(whole);
    const std::size_t indent = whole.find_first_not_of(" \t");
    const std::string place = fmt::format("{}:{}", path.native(), number);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    if (indent > value_indent) {
      entries.back().value->append("\n").append(line);
    } else if (line.starts_with('[') && contains(line, "]")) {
      heading = line.substr(0, line.find(']') + 1);
      if (heading.size() > longest_ini_heading) {
        throw UsageError(
            fmt::format("{}: the heading has over {} bytes", place, longest_ini_heading));
      }
      value_indent = never;
    } else if (heading.empty() || line.find_first_of("[=:") == 0) {
      throw UsageError(fmt::format(
          R"({}: cannot read "{}"; lines look like "[section]", and below it "key = value")", place,
          printable(line.substr(0, 80))));
    } else if (entries.size() == most_ini_keys) {
      throw UsageError(fmt::format("{}: the file has over {} keys", place, most_ini_keys));
    } else {
      entries.push_back(parse_ini_line(heading, line, place));
      value_indent = entries.back().value ? indent : never;
    }
  }
  return entries;
}

/// Any other percent sign stays, where configparser would refuse the value.
// NOLINTNEXTLINE(misc-no-recursion): the depth is limited
std::string interpolated(const IniFile& file, const IniEntry& entry, std::string_view rest,
                         int depth, std::size_t& expansion) {
  std::string text;
  while (!rest.empty()) {
    expansion += rest.starts_with("%(") ? ini_reference_cost : 1;
    if (expansion > most_ini_expansion) {
      throw UsageError(entry.place + ": the file's references expand too far");
    }
    const std::size_t end = rest.starts_with("%(") ? rest.find(")s") : std::string_view::npos;
    if (end == std::string_view::npos) {
      text += rest.front();
      rest.remove_prefix(rest.starts_with("%%") ? 2 : 1);
      continue;
    }
    const IniEntry* other = file.find(entry.section, rest.substr(2, end - 2));
    if (!other || depth == deepest_ini_reference) {
      throw UsageError(fmt::format(R"({}: {} {}; write "%%" for a percent sign)", entry.place,
                                   printable(rest.substr(0, end + 2)),
                                   other ? "never comes to an end" : "names no key"));
    }
    text += interpolated(file, entry, other->value.value_or(""), depth + 1, expansion);
    rest.remove_prefix(end + 2);
  }
  return text;
}

}  // namespace

bool IniEntry::is_in(std::string_view name) const {
  return lower_case(section) == lower_case(name);
}

const IniEntry* IniFile::find(std::string_view section, std::string_view key) const {
  const std::string wanted = lower_case(key);
  for (const std::string_view name : {section, std::string_view("DEFAULT")}) {
    const auto entry = std::ranges::find_if(
        entries, [&](const IniEntry& each) { return each.key == wanted && each.is_in(name); });
    if (entry != entries.end()) return &*entry;
  }
  return nullptr;
}

IniFile read_ini_file(const fs::path& path) {
  const IniFile raw{parse_ini(path, read_text_file(path, largest_ini_bytes))};
  IniFile file;
  std::size_t expansion = 0;
  for (const IniEntry& entry : raw.entries) {
    const IniEntry* first = raw.find(entry.section, entry.key);
    if (first->value != entry.value) {
      throw UsageError(fmt::format("{}: {} has another value at {}; remove one of them",
                                   entry.place, printable(entry.key), first->place));
    }
    if (first != &entry) continue;
    file.entries.push_back(entry);
    if (entry.value)
      file.entries.back().value = trim(interpolated(raw, entry, *entry.value, 0, expansion));
  }
  return file;
}

}  // namespace jobwatt
