#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace jobwatt {

/// A run's labels, by name. An empty value takes back a tag that a weaker place has set.
using Tags = std::map<std::string, std::string>;

/// The tags that a run gets unasked.
namespace tag_name {
inline constexpr const char* array_index = "array_index";
inline constexpr const char* step = "step";
inline constexpr const char* commit = "commit";
}  // namespace tag_name

inline constexpr std::size_t most_tags = 200;
inline constexpr std::size_t longest_tag_name = 64;
inline constexpr std::size_t longest_tag_value = 256;

/// Adds a NAME=VALUE from each line. Throws UsageError with what was expected.
void add_tag_lines(Tags& tags, std::string_view lines);

/// NAME=VALUE for each.
std::vector<std::string> tag_assignments(const Tags& tags);

/// Makes lines of "size=64,layers=8,4". Only a comma that NAME= follows begins another tag.
std::string tag_lines_of_list(std::string_view list);

/// Sets each of `stronger` in `tags`, or removes it there if its value is empty.
void apply_tags(Tags& tags, const Tags& stronger);

}  // namespace jobwatt
