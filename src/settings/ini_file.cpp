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

/// Boost reads only "key = value" on one line, and keeps no line numbers. So each heading and key
/// is given its number, a value begins with "=", and its further lines are joined on with CR.
std::string in_plain_dialect(const std::vector<std::string_view>& lines) {
  std::vector<std::string> plain(lines.size());
  std::size_t key_line = 0;
  std::size_t key_indent = std::string_view::npos;  // if a line may continue its value
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const std::string_view line = trim(lines[index]);
    const std::size_t indent = lines[index].find_first_not_of(" \t");
    const std::size_t mark = std::min(line.find_first_of("=:"), line.size());
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    if (indent > key_indent) {
      plain[key_line].append("\r").append(line);
      continue;
    }
    const bool has_value = mark < line.size() && !line.starts_with('[');
    key_line = index;
    key_indent = has_value ? indent : std::string_view::npos;
    plain[index] = line.starts_with('[')
                       ? fmt::format("[{} {}", index + 1, line.substr(1))
                       : fmt::format("{} {}={}{}", index + 1, line.substr(0, mark),
                                     has_value ? "=" : "", line.substr(mark + (has_value ? 1 : 0)));
  }
  return join(plain, "\n");
}

std::vector<IniEntry> parse_ini(const fs::path& path, std::string_view text) {
  const std::vector<std::string_view> lines = split(text, '\n');
  const auto place = [&](std::size_t number) {
    return fmt::format("{}:{}", path.native(), number);
  };
  const auto unreadable = [&](std::size_t number) {
    return UsageError(fmt::format(
        R"({}: cannot read "{}"; lines look like "[section]", and below it "key = value")",
        place(number), printable(trim(lines.at(number - 1)).substr(0, 80))));
  };
  const auto number_and_name = [](std::string_view numbered) {
    const std::size_t number = parse_integer<std::size_t>(take_word(numbered)).value_or(1);
    return std::pair(number, std::string(trim(numbered)));
  };
  boost::property_tree::ptree tree;
  try {
    std::istringstream plain(in_plain_dialect(lines));
    boost::property_tree::read_ini(plain, tree);
  } catch (const boost::property_tree::ini_parser_error& error) {
    throw unreadable(error.line());
  }
  std::vector<IniEntry> entries;
  for (const auto& [heading, keys] : tree) {
    const auto [heading_line, section] = number_and_name(heading);
    if (keys.empty()) throw unreadable(heading_line);  // a key above the first heading
    if (section.size() + 2 > longest_ini_heading) {
      throw UsageError(fmt::format("{}: the heading has over {} bytes", place(heading_line),
                                   longest_ini_heading));
    }
    for (const auto& [numbered_key, node] : keys) {
      const auto [number, key] = number_and_name(numbered_key);
      if (key.empty()) throw unreadable(number);
      if (entries.size() == most_ini_keys) {
        throw UsageError(
            fmt::format("{}: the file has over {} keys", place(number), most_ini_keys));
      }
      std::string value = node.data();
      std::ranges::replace(value, '\r', '\n');
      entries.push_back(
          {section, lower_case(key),
           value.empty() ? std::nullopt : std::optional(std::string(trim(value.substr(1)))),
           place(number)});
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
