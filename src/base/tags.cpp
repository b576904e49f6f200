#include "base/tags.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"

namespace jobwatt {
namespace {

bool is_plain_text(std::string_view text) {
  return printable(text) == text && repaired_utf8(text) == text;
}

/// What it excludes has a meaning in --where, --sort and --columns.
bool is_tag_name(std::string_view name) {
  return !name.empty() && name.size() <= longest_tag_name && !name.starts_with('-') &&
         name.find_first_of(",=<>!") == std::string_view::npos && is_plain_text(name);
}

}  // namespace

void add_tag_lines(Tags& tags, std::string_view lines) {
  for (const std::string_view line : split(lines, '\n')) {
    const std::size_t equals = line.find('=');
    if (equals == std::string_view::npos)
      throw UsageError("NAME=VALUE on one line, such as size=64");
    const std::string_view name = trim(line.substr(0, equals));
    const std::string_view value = trim(line.substr(equals + 1));
    if (!is_tag_name(name)) {
      throw UsageError(fmt::format(
          R"(a name of 1 to {} bytes before the "=", with none of ",<>!" and no "-" at its start)",
          longest_tag_name));
    }
    if (value.size() > longest_tag_value || !is_plain_text(value)) {
      throw UsageError(fmt::format("a value of up to {} bytes of UTF-8, with no control character",
                                   longest_tag_value));
    }
    tags.insert_or_assign(std::string(name), value);
    if (tags.size() > most_tags) throw UsageError(fmt::format("up to {} tags", most_tags));
  }
}

std::vector<std::string> tag_assignments(const Tags& tags) {
  std::vector<std::string> assignments;
  for (const auto& [name, value] : tags) assignments.push_back(fmt::format("{}={}", name, value));
  return assignments;
}

std::string tag_lines_of_list(std::string_view list) {
  std::string lines;
  for (const std::string_view item : split(list, ',')) {
    if (!lines.empty()) lines += contains(item, "=") ? '\n' : ',';
    lines += item;
  }
  return lines;
}

void apply_tags(Tags& tags, const Tags& stronger) {
  for (const auto& [name, value] : stronger) {
    if (value.empty()) {
      tags.erase(name);
    } else {
      tags.insert_or_assign(name, value);
    }
  }
}

}  // namespace jobwatt
